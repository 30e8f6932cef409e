"""The parameters of templates and functions, and putting arguments in their place."""

from collections.abc import Mapping, Sequence

from fa4port.syntax.outline import Function, skip_angles
from fa4port.syntax.sizes import size_of_builtin
from fa4port.syntax.source import SourceFile

Words = list[str]
Binding = Mapping[str, Words]
"""Each parameter's argument. Before any is given, that is its default or "?"."""


def template_of(file: SourceFile, first: int) -> Binding:
    """The template parameters of the declaration that starts at the token."""
    end = skip_angles(file, first + 1) if file.words[first] == "template" else None
    return _named(file, file.split(first + 2, end)) if end else {}


def parameters_of(function: Function) -> Binding:
    return _named(function.file, function.file.arguments(function.parameters) or [])


def _named(file: SourceFile, parameters: list[range]) -> Binding:
    named: dict[str, Words] = {}
    for number, parameter in enumerate(parameters):
        declarator, *default = file.split(parameter.start, parameter.stop, "=")
        is_named = len(declarator) > 1 and file.is_name(declarator[-1])
        name = file.words[declarator[-1]] if is_named else f"unnamed {number}"
        named[name] = file.words_of(default[0]) if default else ["?"]
    return named


def bind(parameters: Binding, arguments: Sequence[Words]) -> Binding:
    bound: dict[str, Words] = {}
    for number, (name, default) in enumerate(parameters.items()):
        words = arguments[number] if number < len(arguments) else put_in(bound, default)
        is_whole = len(words) <= 1 or words[-1] == ">" or size_of_builtin(words)
        bound[name] = words if is_whole else ["(", *words, ")"]
    return bound


def put_in(binding: Binding, words: Words) -> Words:
    result: Words = []
    for word in words:
        is_member = result[-1:] in (["::"], ["."], ["->"])
        result += [word] if is_member else binding.get(word, [word])
    return result
