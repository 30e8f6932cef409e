"""Where each function runs: __host__, __device__ or __global__, through macros and prototypes."""

from functools import cache

from fa4port.lazy import cached_property
from fa4port.syntax.declarations import statement_start
from fa4port.syntax.graph import Graph
from fa4port.syntax.outline import Function
from fa4port.syntax.preprocessor import Preprocessed
from fa4port.syntax.statements import statement_at

_SPACES = frozenset({"__host__", "__device__", "__global__"})


class Spaces:
    def __init__(self, preprocessed: Preprocessed, graph: Graph) -> None:
        self.preprocessed = preprocessed
        self.project = preprocessed.project
        self.graph = graph
        self._of = cache(self._read)

    def is_kernel(self, function: Function) -> bool:
        return "__global__" in self._of(function)

    def is_device_code(self, function: Function) -> bool:
        return bool(self._of(function) - {"__host__"})

    def is_host_code(self, function: Function) -> bool:
        return "__host__" in self._of(function) or not self.is_device_code(function)

    @cached_property
    def declared(self) -> dict[Function, list[str]]:
        """For a definition with no __device__ or __global__, those that its prototype has."""
        spaces = {}
        for file, at in self.project.find("__device__", "__global__"):
            if self.graph.owner_at(file, at) or file.directive_at(at):
                continue
            head = file.words[statement_start(file, at) : statement_at(file, at).stop]
            name = head[head.index("(") - 1] if "(" in head else ""
            functions = self.graph.named(name, file.path)
            if len(functions) == 1 and _SPACES.isdisjoint(self._head_words(functions[0])):
                spaces[functions[0]] = sorted(_SPACES.intersection(head), reverse=True)
        return spaces

    def _read(self, function: Function) -> frozenset[str]:
        words = self._head_words(function).union(self.declared.get(function, ()))
        # Macros such as C10_HOST_DEVICE come from headers that are not read.
        unread = (word for word in words if word.isupper() and word not in self.project.macros)
        return _SPACES & (words | {"__device__" for word in unread if "DEVICE" in word})

    def _head_words(self, function: Function) -> set[str]:
        words = set(function.head)
        for name in words & self.preprocessed.definitions.keys():
            body = self.preprocessed.expanded([name], function.file.path)
            # A macro that makes whole declarations needs no semicolon, and is not part of the next.
            words = words | body if body.isdisjoint(("{", ";")) else words - {name}
        return words
