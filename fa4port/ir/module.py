"""Read and write LLVM's textual IR. Only function bodies are parsed; all else stays as it is.

Text is the one form that every LLVM release writes alike, and that needs none of its libraries.
A value is its spelling: `%name`, `@global`, a number or a constant expression.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fa4port.lazy import cached_property

NAME = r'(?:[-\w.$]+|"[^"]*")'
LOCAL = re.compile(rf"%{NAME}")
GLOBAL = re.compile(rf"@{NAME}")
CASTS = frozenset(
    {"trunc", "zext", "sext", "bitcast", "addrspacecast", "ptrtoint", "inttoptr"}
    | {"fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"}
)
BINARY = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem"}
)

_UNUSED_NUMBERS = 100_000_000
_DEFINITION = re.compile(r"^(define [^\n]*) \{\n(.*?)^\}\n", re.MULTILINE | re.DOTALL)
_INSTRUCTION = re.compile(
    rf"(?:(%{NAME}) = )?(?:(?:must|no)?tail )?(\w+) ?(.*?)((?:, ![\w.]+ !\d+)*)$"
)
_LABEL = re.compile(rf"({NAME}):")
_PUNCTUATION = re.compile(r'"[^"]*"|[(\[{<>}\]),]')
_TYPE = re.compile(rf"ptr(?: addrspace\(\d+\))?|i\d+\b|half|bfloat|float|double|void|label|%{NAME}")
_TYPE_START = re.compile(r"(?:^| )(?=[<\[{%]|(?:ptr|i\d+|half|bfloat|float|double|void|label)\b)")
_CONSTANT_START = re.compile(r"[<\[{]|\b[a-z]+ (?:[a-z]+ )*\(")
_ORDERING = re.compile(
    r'(?: syncscope\("[^"]*"\))?(?: (?:unordered|monotonic|acquire|release|acq_rel|seq_cst))+$'
)
_CALLEE = re.compile(rf'([@%]{NAME}|asm [a-z ]*"[^"]*", "[^"]*")\(')
_PHI_SOURCE = re.compile(rf"\[ (.*), (%{NAME}) \]")


class Operand(NamedTuple):
    type: str
    value: str

    def __str__(self) -> str:
        return f"{self.type} {self.value}"


@dataclass(eq=False)
class Instruction:
    name: str
    opcode: str
    text: str
    """All between the opcode and the metadata."""
    metadata: str = ""
    block: "Block" = field(init=False, repr=False)

    @classmethod
    def parse(cls, line: str) -> "Instruction":
        match = _INSTRUCTION.match(line)
        if not match:
            raise ValueError(f"not an LLVM instruction: {line}")
        return cls(match[1] or "", match[2], match[3], match[4])

    def __str__(self) -> str:
        result = f"{self.name} = " if self.name else ""
        return f"{result}{self.opcode} {self.text}{self.metadata}"

    def rewrite(self, text: str) -> None:
        self.text = text
        for known in ("operands", "callee", "incoming", "type", "locals"):
            self.__dict__.pop(known, None)

    @cached_property
    def locals(self) -> list[str]:
        """All that it names with a %: values, but also blocks and types."""
        return LOCAL.findall(self.text)

    @cached_property
    def callee(self) -> str:
        match = _CALLEE.search(self.text) if self.opcode == "call" else None
        return match[1] if match else ""

    @cached_property
    def incoming(self) -> list[tuple[str, str]]:
        """A phi's values, each with its block."""
        sources = split(self.text[self.text.index(self.type) + len(self.type) :])
        return [(m[1], m[2]) for source in sources if (m := _PHI_SOURCE.fullmatch(source))]

    @cached_property
    def operands(self) -> list[Operand]:
        """For a call, its arguments."""
        if self.opcode == "phi":
            return [Operand(self.type, value) for value, _ in self.incoming]
        if self.opcode == "call":
            opener = self.text.index(f"{self.callee}(") + len(self.callee)
            parts = split(self.text[opener + 1 : _closer(self.text, opener)])
            return [_operand(part) for part in parts if not part.startswith("metadata")]
        if self.opcode in CASTS:
            return [_operand(self.text.rpartition(" to ")[0])]
        parts = split(self.text.partition(" [ ")[0] if self.opcode == "switch" else self.text)
        if self.opcode in BINARY or self.opcode in ("icmp", "fcmp"):
            left = _operand(parts[0])
            return [left, Operand(left.type, parts[1])]
        parts = parts[self.opcode in ("load", "getelementptr", "alloca") :]
        return [_operand(_ORDERING.sub("", part)) for part in parts if _TYPE_START.search(part)]

    @cached_property
    def type(self) -> str:
        """Of the result. That of an instruction on aggregates is only the first type it names."""
        if self.opcode in CASTS:
            return self.text.rpartition(" to ")[2]
        if self.opcode in ("icmp", "fcmp"):
            return "i1"
        if self.opcode in ("select", "atomicrmw", "getelementptr"):
            return self.operands[self.opcode != "getelementptr"].type
        return leading_type(self.text)

    @property
    def words(self) -> list[str]:
        """The flags before the first type, such as `volatile`, `nuw` or a predicate."""
        start = _TYPE_START.search(self.text)
        return self.text[: start.start() if start else 0].split()

    @property
    def pointer(self) -> Operand | None:
        """The address, if this is a load, a store or an atomic."""
        if self.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
            return self.operands[self.opcode == "store"]
        return None

    @property
    def targets(self) -> list[str]:
        """The blocks that a terminator may go to."""
        return re.findall(rf"label (%{NAME})", self.text)

    @property
    def condition(self) -> str | None:
        """What a branch or a switch decides by."""
        is_choice = self.opcode in ("br", "switch") and not self.text.startswith("label")
        return self.operands[0].value if is_choice else None

    def attachment(self, kind: str) -> str | None:
        match = re.search(rf"!{re.escape(kind)} (!\d+)", self.metadata)
        return match[1] if match else None


@dataclass(eq=False)
class Block:
    label: str
    instructions: list[Instruction] = field(default_factory=list, repr=False)

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    def insert(self, index: int, instructions: list[Instruction]) -> None:
        self.instructions[index:index] = instructions
        for instruction in instructions:
            instruction.block = self


class Function:
    def __init__(self, head: str, body: str) -> None:
        self.head = head
        self._body = body
        self.symbol: str = GLOBAL.findall(head)[0]

    @property
    def is_kernel(self) -> bool:
        return " amdgpu_kernel " in self.head

    @cached_property
    def parameters(self) -> list[Operand]:
        opener = self.head.index(self.symbol) + len(self.symbol)
        parts = split(self.head[opener + 1 : _closer(self.head, opener)])
        return [_operand(part) for part in parts if part != "..."]

    @cached_property
    def blocks(self) -> list[Block]:
        """The function must have been through LLVM's `instnamer`, which labels the entry."""
        blocks: list[Block] = []
        # A switch has a line for each case.
        for line in re.sub(r"\n(?:    (?!#)|  (?=\]))", " ", self._body).splitlines():
            if line.startswith("  ") and not line.startswith("    #"):
                blocks[-1].insert(len(blocks[-1].instructions), [Instruction.parse(line[2:])])
            elif label := _LABEL.match(line):
                blocks.append(Block(f"%{label[1]}"))
        return blocks

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def definitions(self) -> dict[str, Instruction]:
        return {each.name: each for each in self.instructions() if each.name}

    def copy(self, symbol: str) -> "Function":
        """The same under another name. Two functions cannot share debug information."""
        text = re.sub(r",? !(?:dbg|llvm\.loop) !\d+| comdat(?:\([^)]*\))?", "", str(self))
        head, _, body = text.replace(self.symbol, symbol, 1).partition(" {\n")
        return Function(head, body.removesuffix("}\n"))

    def globals(self) -> set[str]:
        """The functions and variables that it named when it was read."""
        return set(GLOBAL.findall(self._body))

    def __str__(self) -> str:
        body = self._body
        if "blocks" in self.__dict__:
            body = "".join(
                f"{block.label[1:]}:\n" + "".join(f"  {each}\n" for each in block.instructions)
                for block in self.blocks
            )
        return f"{self.head} {{\n{body}}}\n"


class Module:
    def __init__(self, text: str) -> None:
        pieces = _DEFINITION.split(text)
        self._between = pieces[::3]
        functions = map(Function, pieces[1::3], pieces[2::3])
        self.functions = {function.symbol: function for function in functions}

    @cached_property
    def declarations(self) -> dict[str, str]:
        """What follows the = of each variable, named type, attribute group and metadata node."""
        pattern = rf"^(?:attributes )?([@%#!]{NAME}) = (.*)$"
        return dict(re.findall(pattern, "".join(self._between), re.MULTILINE))

    def attributes(self, function: Function) -> str:
        groups = re.findall(r" (#\d+)", function.head)
        return function.head + "".join(self.declarations[group] for group in groups)

    def add(self, text: str) -> None:
        """Add declarations, or functions that need no parsing."""
        if f"{text}\n" not in self._between:
            self._between.append(f"{text}\n")

    def set_attribute(self, function: Function, name: str, value: str) -> None:
        """Other functions may share its group of attributes, so it gets a new one."""
        old = re.findall(r" (#\d+)", function.head)[0]
        kept = re.sub(rf' "{name}"="[^"]*"', "", self.declarations[old])
        new = self.declare("#", kept.replace("{", f'{{ "{name}"="{value}"', 1))
        function.head = function.head.replace(f" {old}", f" {new}", 1)

    def declare(self, sigil: str, text: str) -> str:
        """Add a group of attributes (#) or a metadata node (!), and return its name."""
        name = f"{sigil}{_UNUSED_NUMBERS + len(self.declarations)}"
        self.declarations[name] = text
        self.add(f"{'attributes ' * (sigil == '#')}{name} = {text}")
        return name

    def __str__(self) -> str:
        functions = "\n".join(map(str, self.functions.values()))
        return f"{''.join(self._between)}\n{functions}"


def split(text: str) -> list[str]:
    """Cut at each comma that no bracket encloses."""
    parts, depth, start = [], 0, 0
    for match in _PUNCTUATION.finditer(text):
        mark = match[0]
        depth += (mark in "([{<") - (mark in ")]}>")
        if mark == "," and depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [*parts, text[start:].strip()] if text.strip() else []


def leading_type(text: str) -> str:
    """The first type in `text`, past any flags and attributes."""
    text = re.sub(r"\b(?:range|nofpclass|dereferenceable\w*)\([^)]*\) ", "", text, count=2)
    start = _TYPE_START.search(text)
    if not start:
        return ""
    simple = _TYPE.match(text, start.end())
    return simple[0] if simple else text[start.end() : _closer(text, start.end()) + 1]


def constant(value: str) -> int | None:
    """The number that `value` spells, if it is an integer."""
    if value in ("true", "false"):
        return int(value == "true")
    return int(value) if value.removeprefix("-").isdigit() else None


def width_of(type_: str) -> int | None:
    """The bits of an integer type."""
    return int(type_[1:]) if type_[:1] == "i" else None


def _closer(text: str, opener: int) -> int:
    depth = 0
    for match in _PUNCTUATION.finditer(text, opener):
        depth += (match[0] in "([{<") - (match[0] in ")]}>")
        if depth == 0:
            return match.start()
    raise ValueError(f"unbalanced brackets in {text}")


def _operand(part: str) -> Operand:
    type_ = leading_type(part)
    rest = part[part.index(type_) + len(type_) :]
    if rest[-1:] in (")", ">", "]", "}") and (start := _CONSTANT_START.search(rest)):
        return Operand(type_, re.sub(r"^(?:noundef |nonnull )+", "", rest[start.start() :]))
    return Operand(type_, rest.rpartition(" ")[2])
