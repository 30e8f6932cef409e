"""Kernels' names for people."""

import re

INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^<>()]*\)")


def short_name(demangled: str) -> str:
    """The name without its result, namespaces, template arguments and parameters."""
    name, removed = demangled, 1
    while removed:
        name, removed = INNERMOST_BRACKETS.subn("", name)
    return re.split(r"::|\s", name.strip())[-1] or demangled
