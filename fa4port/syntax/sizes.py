"""The sizes of the types that C++ and CUDA provide, on 64-bit Linux."""

import re
from collections.abc import Sequence

POINTER_BYTES = 8

_SCALARS = {"char": 1, "short": 2, "int": 4, "long": 8, "longlong": 8, "float": 4, "double": 8}
_OTHERS = {"bool": 1, "unsigned": 4, "size_t": 8, "half": 2, "bfloat16": 2, "half2": 4}
_OTHERS |= {"bfloat162": 4, "fp8_e4m3": 1, "fp8_e5m2": 1, "fp8_storage_t": 1}
_VECTOR = re.compile(rf"u?({'|'.join(_SCALARS)})([1-4]?)")
_FIXED_WIDTH = re.compile(r"u?int(\d+)_t")


def size_of_builtin(words: Sequence[str]) -> int | None:
    """None if `words` do not spell such a type."""
    if words and words[-1] == "*":
        return POINTER_BYTES
    sizes = [_size_of(word) for word in words if word not in ("const", "signed", "std", "::")]
    if not sizes or None in sizes:
        return None
    # In `unsigned short int`, the word that decides is the one that does not mean int.
    return next((size for size in sizes if size != _SCALARS["int"]), _SCALARS["int"])


def _size_of(word: str) -> int | None:
    if match := _VECTOR.fullmatch(word):
        return _SCALARS[match[1]] * int(match[2] or 1)
    if match := _FIXED_WIDTH.fullmatch(word):
        return int(match[1]) // 8
    return _OTHERS.get(word.removeprefix("__").removeprefix("nv_"))
