"""The sizes of types and declarations, on 64-bit Linux."""

import math
import re
from collections.abc import Sequence

from fa4port.syntax.constants import evaluate
from fa4port.syntax.declarations import QUALIFIERS
from fa4port.syntax.source import SourceFile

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


def size_words(file: SourceFile, declaration: range) -> list[str]:
    """An expression for the bytes that a declaration such as `float a[N][2], b;` takes."""
    words = []
    at = declaration.start
    while at < declaration.stop:
        if file.words[at] in ("__align__", "alignas", "__attribute__"):
            at = max(at, file.partners.get(at + 1, at))
        elif file.words[at] not in QUALIFIERS:
            words.append(file.words[at])
        at += 1
    takes_no_room = file.word(declaration.start) in ("static", "using") and "=" in words
    if not words or takes_no_room or file.word(declaration.start) in ("typedef", "static_assert"):
        return ["0"]
    after_type = len(words) - words[::-1].index(">") if ">" in words[: _index(words, "[")] else 0
    name = after_type + _index(words[after_type:], "[", ",", "=") - 1
    element = ["sizeof", "(", *words[:name], ")"]
    result = list(element)
    depth = 0
    for word in words[name + 1 :]:
        depth += (word == "[") - (word == "]")
        if depth or word == "]":
            result += {"[": ["*", "("], "]": [")"]}.get(word, [word])
        elif word == ",":
            result += ["+", *element]
    return result


def _index(words: list[str], *wanted: str) -> int:
    return next((number for number, word in enumerate(words) if word in wanted), len(words))


def simplify(words: Sequence[str]) -> list[str]:
    """Replace sizeof and dim3 by numbers and drop casts, innermost first."""
    result: list[str] = []
    openers: list[int] = []
    for word in words:
        if word in ("(", "{"):
            openers.append(len(result))
        result.append({"{": "(", "}": ")", "warpSize": "32"}.get(word, word))
        if word in (")", "}") and openers:
            _simplify_brackets(result, openers.pop())
        elif word == ">" and "static_cast" in result[-6:]:
            del result[len(result) - 1 - result[::-1].index("static_cast") :]
        elif result[-2:] == ["std", "::"]:
            del result[-2:]
    return result


def _simplify_brackets(words: list[str], opener: int) -> None:
    """Simplify the bracketed part that starts at `opener` and ends the list."""
    inside, before = words[opener + 1 : -1], "".join(words[opener - 1 : opener])
    value = None
    if before == "sizeof":
        value = size_of_builtin(inside)
    elif before == "dim3":
        parts = [evaluate(part.split()) for part in " ".join(inside).split(",")]
        value = math.prod(filter(None, parts)) if all(parts) else None
    elif size_of_builtin(inside):
        del words[opener:]
    elif _size_of(before):
        del words[opener - 1]
    if value is not None:
        words[opener - 1 :] = [str(value)]
