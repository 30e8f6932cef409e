"""The types of a kernel's parameters and of device variables, from LLVM's debug information."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from fa4port.ir.module import Function, Module
from fa4port.lazy import cached_property

POINTER_BYTES = 8
MOST_LEAVES = 4096
POINTER_TAGS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
# Classes that hold the bits of one float or of a few.
FLOAT_CLASSES = {
    r"__half2?(_raw)?|half2?_raw|Half|half_t|_Float16|__fp16": "float16",
    r"(__hip_|hip_)?bfloat162?(_raw|_t)?|BFloat16|__bf16": "bfloat16",
    r"Narrow(X\d)?<.*E4M3 ?>|Float8_e4m3fn|float_e4m3_t": "float8_e4m3fn",
    r"Narrow(X\d)?<.*E5M2 ?>|Float8_e5m2|float_e5m2_t": "float8_e5m2",
}


@dataclass(frozen=True)
class _Node:
    nodes: Mapping[str, str]
    text: str

    def field(self, name: str) -> str:
        found = re.search(rf'[( ]{name}: ("[^"]*"|[^,)]+)', self.text)
        return found[1].strip('"') if found else ""

    def follow(self, name: str) -> "_Node":
        return _Node(self.nodes, self.nodes.get(self.field(name), ""))

    def listed(self, name: str) -> list["_Node"]:
        items = re.findall(r"!\d+|null", self.follow(name).text)
        return [_Node(self.nodes, self.nodes.get(item, "")) for item in items]


@dataclass(frozen=True)
class Leaf:
    """A number or a pointer inside a value. `path` is how C++ reaches it, such as `.out[2]`."""

    path: str
    offset: int
    type: "Type"


class Type:
    """Without its typedefs and qualifiers. `void` and incomplete types have no size."""

    def __init__(self, node: _Node) -> None:
        self.is_const = False
        while "!DIDerivedType(" in node.text and node.field("tag") not in POINTER_TAGS:
            self.is_const |= node.field("tag") == "DW_TAG_const_type"
            node = node.follow("baseType")
        self._node, self._tag = node, node.field("tag")
        self.size = int(node.field("size") or 0) // 8

    @cached_property
    def pointee(self) -> "Type | None":
        return Type(self._node.follow("baseType")) if self._tag in POINTER_TAGS else None

    @cached_property
    def dtype(self) -> str | None:
        """If it is one number, or a class of 16-bit or 8-bit floats."""
        name, encoding = self._node.field("name"), self._node.field("encoding")
        for pattern, dtype in FLOAT_CLASSES.items():
            if re.fullmatch(pattern, name):
                return dtype
        if encoding == "DW_ATE_float" and self.size in (4, 8):
            return f"float{8 * self.size}"
        is_integer = re.search("signed|boolean|UTF", encoding) or "enumeration" in self._tag
        if (is_integer or self.pointee) and self.size in (1, 2, 4, 8):
            return f"{'' if encoding.startswith('DW_ATE_signed') else 'u'}int{8 * self.size}"
        return None

    @cached_property
    def leaves(self) -> list[Leaf] | None:
        """All that it holds. None if that is not known, as in a union, or if it is too much."""
        element = self
        while element._tag == "DW_TAG_array_type":
            element = Type(element._node.follow("baseType"))
        leaves = list(islice(element._leaves("", 0), MOST_LEAVES + 1))
        is_known = 0 < len(leaves) <= MOST_LEAVES and all(leaf.type.dtype for leaf in leaves)
        return leaves if is_known else None

    @cached_property
    def stride(self) -> int:
        """The distance at which `leaves` repeat."""
        is_array = self._tag == "DW_TAG_array_type"
        return Type(self._node.follow("baseType")).stride if is_array else self.size

    def is_described(self, seen: set[str]) -> bool:
        """False if it holds or leads to a class that is only declared. `seen` ends cycles."""
        if (self.dtype and not self.pointee) or self._node.text in seen:
            return True
        seen.add(self._node.text)
        inner = [member.type for member in self._members]
        if self.pointee or self._tag == "DW_TAG_array_type":
            inner.append(Type(self._node.follow("baseType")))
        is_declared = "DIFlagFwdDecl" in self._node.text
        return not is_declared and all(each.is_described(seen) for each in inner)

    def leaf_at(self, offset: int) -> Leaf | None:
        """What starts `offset` bytes in. Of a union's members, a pointer is preferred."""
        if self.dtype or not self.size:
            return Leaf("", 0, self) if offset == 0 else None
        if self._tag == "DW_TAG_array_type":
            element = Type(self._node.follow("baseType"))
            index = offset // max(element.size, 1)
            parts = [Leaf(f"[{index}]", index * element.size, element)]
        else:
            parts = [m for m in self._members if m.offset <= offset < m.offset + m.type.size]
        inner = ((part, part.type.leaf_at(offset - part.offset)) for part in parts)
        found = [Leaf(part.path + leaf.path, offset, leaf.type) for part, leaf in inner if leaf]
        return max(found, key=lambda leaf: leaf.type.pointee is not None, default=None)

    @cached_property
    def _members(self) -> list[Leaf]:
        members = []
        for node in self._node.listed("elements"):
            is_stored = node.field("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
            if is_stored and "DIFlagStaticMember" not in node.text:
                path = f".{node.field('name')}".rstrip(".")
                members.append(Leaf(path, int(node.field("offset") or 0) // 8, Type(node)))
        return members

    def _leaves(self, path: str, offset: int) -> Iterator[Leaf]:
        has_bit_fields = any("DIFlagBitField" in n.text for n in self._node.listed("elements"))
        if self.dtype or not self.size or has_bit_fields or "union" in self._tag:
            yield Leaf(path, offset, self)
        elif self._tag == "DW_TAG_array_type":
            element = Type(self._node.follow("baseType"))
            for index in range(self.size // element.size if element.size else 0):
                yield from element._leaves(f"{path}[{index}]", offset + index * element.size)
        else:
            for member in self._members:
                yield from member.type._leaves(path + member.path, offset + member.offset)


def parameters_of(module: Module, kernel: Function) -> list[tuple[str, Type]] | None:
    """Each one's name and type. None if the unit was compiled without them."""
    nodes = module.declarations
    attached = re.search(r"!dbg (!\d+)", kernel.head)
    subprogram = _Node(nodes, nodes[attached[1]] if attached else "")
    types = subprogram.follow("type").listed("types")
    if not types:
        return None
    names = {node.field("arg"): node.field("name") for node in subprogram.listed("retainedNodes")}
    return [
        (names.get(str(number)) or f"argument{number}", Type(node))
        for number, node in enumerate(types[1:], 1)
    ]


def variables_of(module: Module) -> dict[str, Type]:
    """By symbol."""
    nodes = module.declarations
    described = (_Node(nodes, text) for text in nodes.values() if "!DIGlobalVariable(" in text)
    return {
        node.field("linkageName") or node.field("name"): Type(node.follow("type"))
        for node in described
    }
