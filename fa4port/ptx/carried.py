"""Find the PTX registers that one asm statement declares and another one uses."""

import re
from collections.abc import Iterable

_STRING = r'"(?:\\.|[^"\\\n])*"'
_STATEMENT = re.compile(rf'\b_*asm[\w\s]*\(((?:{_STRING}|[^;":])*)')
_DECLARATION = re.compile(r"\.reg\s*\.(\w+)\s+([^;]+);")
_NAME = re.compile(r"(?<![.\w])[%$\w]+")


def carried_registers(texts: Iterable[str]) -> dict[str, str]:
    """The type of each. A register that this misses is reported as undeclared where it is used."""
    declared: dict[str, str] = {}
    borrowed: set[str] = set()
    for statement in (found for text in texts for found in _STATEMENT.findall(text)):
        template = "".join(literal[1:-1] for literal in re.findall(_STRING, statement))
        template = re.sub(r"\\[nt]", " ", template).replace("%%", "%")
        own = {
            re.sub(r"<.*", "<", name.strip()): scalar
            for scalar, names in _DECLARATION.findall(template)
            for name in names.split(",")
        }
        declared |= own
        uses = _NAME.findall(_DECLARATION.sub("", template))
        borrowed.update(name for name in uses if not _type_in(own, name))
    return {name: scalar for name in borrowed if (scalar := _type_in(declared, name))}


def _type_in(declared: dict[str, str], name: str) -> str | None:
    """`t<4>`, kept as `t<`, declares `t0` to `t3`."""
    return declared.get(name) or declared.get(f"{name.rstrip('0123456789')}<")
