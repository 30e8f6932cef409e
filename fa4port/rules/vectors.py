"""HIP's float4 and its kin are classes with operators of their own; CUDA's are plain structs."""

import re
from collections.abc import Iterator

from fa4port.findings import Edit, Finding
from fa4port.syntax.analysis import Analysis
from fa4port.syntax.calls import split_expressions
from fa4port.syntax.declarations import TYPE_WORDS
from fa4port.syntax.source import SourceFile

_PREFERRED = "FA4PORT_PREFERRED"
_VECTOR = re.compile(r"u?(?:char|short|int|long|longlong|float|double)([1-4])")
_ATOMICS = tuple(
    f"atomic{name}"
    for name in ["Add", "Sub", "Min", "Max", "CAS", "Exch", "And", "Or", "Xor", "Inc", "Dec"]
)
_ZERO = re.compile(r"0\.?0*[fFuUlL]*|\.0+[fF]?")
_HELPERS = ("runtime.h",)
_BUILT_IN_VARIABLES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_MAX_OPERATOR_TOKENS = 3


def vector_findings(analysis: Analysis) -> Iterator[Finding]:
    for file in analysis.project.files.values():
        yield from _own_overloads(analysis, file)
        yield from _whole_indices(analysis, file)
        for word, places in file.places.items():
            if _VECTOR.fullmatch(word):
                for at in places:
                    if edits := tuple(_brace_edits(file, at)):
                        message = f"a brace list for HIP's {word} needs all its elements or none"
                        yield Finding(
                            "vector-type", file.span(at), message, edits=edits, helpers=_HELPERS
                        )


def _own_overloads(analysis: Analysis, file: SourceFile) -> Iterator[Finding]:
    """The project's overloads of what HIP has and CUDA lacks must win, and not redefine."""
    outline = analysis.project.outlines[file.path]
    for at in file.find("operator", *_ATOMICS):
        function = outline.function_at(at)
        is_member = any(scope.kind == "class" for scope in outline.scopes_at(at))
        follows_type = file.is_name(at - 1) or file.word(at - 1) in (*TYPE_WORDS, "&", "*", ">")
        is_declared = at == function.name_at if function else not file.directive_at(at)
        if is_member or not is_declared or not follows_type or file.word(at - 1) == _PREFERRED:
            continue
        nearby = range(at + 1, at + 1 + _MAX_OPERATOR_TOKENS)
        opener = next((token for token in nearby if file.word(token) == "("), at)
        parameters = file.words[opener : file.partners.get(opener, opener)]
        if file.words[at] in _ATOMICS or any(map(_VECTOR.fullmatch, parameters)):
            message = "HIP may have this overload too; the project's own is preferred"
            edits = (file.insert_before(at, f"{_PREFERRED} "),)
            yield Finding("own-overload", file.span(at), message, edits=edits, helpers=_HELPERS)


def _whole_indices(analysis: Analysis, file: SourceFile) -> Iterator[Finding]:
    """CUDA's threadIdx is a uint3; HIP's converts to dim3 only."""
    for at in file.find(*_BUILT_IN_VARIABLES):
        if file.word(at + 1) == "." or file.word(at - 1) in (".", "->", "::", "&"):
            continue
        function = analysis.project.outlines[file.path].function_at(at)
        if function is None or at not in function.body or file.word(at - 2) == "as_vector":
            continue
        is_device_code = function in analysis.graph.words and analysis.graph.is_device_code(
            function
        )
        if is_device_code and not analysis.declarations.meaning(file, at):
            edits = file.wrap(range(at, at + 1), "fa4port::as_vector")
            message = f"{file.words[at]} is used as a whole, which needs a conversion in HIP"
            yield Finding("vector-type", file.span(at), message, edits=edits, helpers=_HELPERS)


def _brace_edits(file: SourceFile, at: int) -> Iterator[Edit]:
    """For `float4 v = {1}`, `float4{1}` and `float4 a[2] = {0}`, where CUDA zeroes the rest."""
    vector = file.words[at]
    if file.word(at + 1) == "{" and file.word(at - 1) not in ("->", "struct", ":", "public"):
        yield from _complete(file, at + 1, vector, 0)
    at += 1
    while file.is_name(at):
        at, dimensions = at + 1, 0
        while file.word(at) == "[" and at in file.partners:
            at, dimensions = file.partners[at] + 1, dimensions + 1
        at += file.word(at) == "="
        if file.word(at) == "{" and at in file.partners:
            yield from _complete(file, at, vector, dimensions)
            at = file.partners[at] + 1
        if file.word(at) != ",":
            return
        at += 1


def _complete(file: SourceFile, opener: int, vector: str, dimensions: int) -> Iterator[Edit]:
    closer, width = file.partners.get(opener, opener), int(vector[-1])
    parts = [part for part in split_expressions(file, opener + 1, closer) if part]
    words = [word for word in file.words[opener + 1 : closer] if word not in ("{", "}", ",")]
    if not words or {";", "from_first", "...", "__VA_ARGS__"} & set(words) or words[0] == ".":
        return
    if all(map(_ZERO.fullmatch, words)) and (dimensions or len(parts) < width):
        yield file.replace(opener, "{}", closer)
    elif dimensions:
        for part in parts:
            if file.words[part.start] == "{":
                yield from _complete(file, part.start, vector, dimensions - 1)
    elif len(parts) == 1 < width and any(word.isidentifier() for word in words):
        # It is either the first element or a whole vector, and only its type tells.
        yield from file.wrap(parts[0], f"fa4port::from_first<{vector}>")
    elif len(parts) < width:
        yield file.insert_after(parts[-1][-1], ", 0" * (width - len(parts)))
