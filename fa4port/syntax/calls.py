"""Who may call whom, by name. It never misses a call that is written out, and may add some."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from fa4port.syntax.declarations import statement_start
from fa4port.syntax.graphs import closure
from fa4port.syntax.macros import Macro
from fa4port.syntax.outline import CLASS_KEYS, Function, skip_angles
from fa4port.syntax.preprocessor import Preprocessed
from fa4port.syntax.source import SourceFile
from fa4port.syntax.statements import statement_at

_SPACES = frozenset({"__host__", "__device__", "__global__"})


class CallGraph:
    """Only compiled code counts, and macros count as if they were expanded where they are used."""

    def __init__(self, preprocessed: Preprocessed) -> None:
        self.preprocessed = preprocessed
        self.project = project = preprocessed.project
        self.functions = [
            function
            for outline in project.outlines.values()
            for function in outline.functions
            if preprocessed.is_compiled(function.file, function.body.start)
        ]
        self._by_name: dict[str, dict[str, list[Function]]] = {}
        for function in self.functions:
            by_path = self._by_name.setdefault(function.name, {})
            by_path.setdefault(function.file.path, []).append(function)
        self._macro_words: dict[tuple[str, str], set[str]] = {}
        self._named: dict[tuple[str, str], list[Function]] = {}
        self.words = {f: self._words_in(f.file, f.extent) for f in self.functions}
        self.declared_spaces = self._read_declared_spaces()
        """For a definition with no __device__ or __global__, those that its prototype has."""
        self._qualifiers = {
            function: self._read_qualifiers(function) for function in self.functions
        }
        self._callers: dict[tuple[str, str], list[Function]] = {}
        self.called_names = {function: self._called_names(function) for function in self.functions}

    # Words

    def expanded(self, words: Iterable[str], path: str) -> set[str]:
        """`words`, with every word that the macros among them may expand to."""
        result = set(words)
        for name in self.preprocessed.definitions.keys() & result:
            if (name, path) not in self._macro_words:
                self._macro_words[name, path] = closure([name], lambda n: self._body(n, path))
            result |= self._macro_words[name, path]
        return result

    def _body(self, name: str, path: str) -> Iterator[str]:
        for macro in self.preprocessed.macros(name, path):
            yield from set(macro.words).difference(macro.parameters or ())

    def _words_in(self, file: SourceFile, tokens: range) -> set[str]:
        words: set[str] = set()
        for part in self.preprocessed.compiled(file, tokens):
            words.update(file.words_of(part))
        return self.expanded(words, file.path)

    @cached_property
    def outside_words(self) -> dict[str, set[str]]:
        """For each file, the words used outside its functions and macro definitions."""
        return {
            path: self.expanded((file.words[at] for at in self._outside(file)), path)
            for path, file in self.project.files.items()
        }

    def _outside(self, file: SourceFile) -> Iterator[int]:
        outline = self.project.outlines[file.path]
        extents = [f.extent for f in outline.functions if not outline.macro_at(f.first)]
        starts = [0, *(extent.stop for extent in extents)]
        stops = [*(extent.start for extent in extents), len(file.words)]
        for start, stop in zip(starts, stops, strict=True):
            for at in file.code(start, stop):
                is_used = file.words[at] not in self._by_name or not is_prototype(file, at)
                is_class_head = file.word(at - 1) in CLASS_KEYS and file.word(at + 1) in ("{", ":")
                if is_used and not is_class_head and self.preprocessed.is_compiled(file, at):
                    yield at

    # Functions

    def _read_declared_spaces(self) -> dict[Function, list[str]]:
        spaces = {}
        for file, at in self.project.find("__device__", "__global__"):
            if self.project.outlines[file.path].function_at(at) or file.directive_at(at):
                continue
            head = file.words[statement_start(file, at) : statement_at(file, at).stop]
            name = head[head.index("(") - 1] if "(" in head else ""
            near = self.project.neighbours(file.path)
            functions = [f for f in self.named(name, file.path) if f.file.path in near]
            if len(functions) == 1 and _SPACES.isdisjoint(self._head_words(functions[0])):
                spaces[functions[0]] = sorted(_SPACES.intersection(head), reverse=True)
        return spaces

    def _head_words(self, function: Function) -> set[str]:
        # A macro that makes whole declarations needs no semicolon, and is not part of the next.
        parts = (self.expanded([word], function.file.path) for word in function.head)
        return set().union(*(part for part in parts if part.isdisjoint(("{", ";"))))

    def _read_qualifiers(self, function: Function) -> set[str]:
        words = self._head_words(function).union(self.declared_spaces.get(function, ()))
        # Macros such as C10_HOST_DEVICE come from headers that are not read.
        unread = (word for word in words if word.isupper() and word not in self.project.macros)
        return words | {"__device__" for word in unread if "DEVICE" in word}

    def is_kernel(self, function: Function) -> bool:
        return "__global__" in self._qualifiers[function]

    def is_device_code(self, function: Function) -> bool:
        return not self._qualifiers[function].isdisjoint(("__global__", "__device__"))

    def is_host_code(self, function: Function) -> bool:
        return "__host__" in self._qualifiers[function] or not self.is_device_code(function)

    def is_nameless(self, function: Function) -> bool:
        """True if it can be called without its name being written."""
        macro = self.macro_around(function)
        parameters = macro.parameters or () if macro else ()
        is_generated = function.name in parameters or function.name in self.project.macros
        is_pasted = function.file.word(function.name_at - 1) == "##"
        is_implicit = function.name in ("operator", "begin", "end")
        is_constructor = function.scope is not None and function.scope.name == function.name
        return is_generated or is_pasted or is_implicit or is_constructor

    def macro_around(self, function: Function) -> Macro | None:
        return self.project.outlines[function.file.path].macro_at(function.first)

    def named(self, name: str, path: str) -> list[Function]:
        """The functions that `name` may mean in the file `path`."""
        if (name, path) not in self._named:
            by_path = self._by_name.get(name, {})
            paths = sorted(by_path.keys() & self.project.neighbours(path)) or by_path
            self._named[name, path] = [function for at in paths for function in by_path[at]]
        return self._named[name, path]

    def named_by(self, words: set[str], path: str) -> list[Function]:
        names = sorted(words & self._by_name.keys())
        return [function for name in names for function in self.named(name, path)]

    def _called_names(self, function: Function) -> set[str]:
        names = (self.words[function] & self._by_name.keys()) - {"operator"}
        # Every function spells its own name once; only a second time is a call to an overload.
        if function.name not in function.file.words_of(function.body):
            names.discard(function.name)
        return names

    def callees(self, function: Function) -> list[Function]:
        return self.named_by(self.called_names[function], function.file.path)

    @cached_property
    def _naming(self) -> dict[str, dict[str, list[Function]]]:
        """For each function's name, the functions that mention it, by file."""
        naming: dict[str, dict[str, list[Function]]] = {}
        for function, names in self.called_names.items():
            for name in names:
                naming.setdefault(name, {}).setdefault(function.file.path, []).append(function)
        return naming

    def callers(self, function: Function) -> list[Function]:
        key = function.name, function.file.path
        if key not in self._callers:
            defined, near = self._by_name[function.name].keys(), self.project.neighbours
            self._callers[key] = [
                caller
                for path, callers in self._naming.get(function.name, {}).items()
                if function.file.path in near(path) or defined.isdisjoint(near(path))
                for caller in callers
            ]
        return self._callers[key]

    # Places

    @cached_property
    def _macro_users(self) -> dict[str, list[Function]]:
        users = defaultdict(list)
        for function, words in self.words.items():
            for name in words & self.project.macros.keys():
                users[name].append(function)
        return users

    def owners(self, file: SourceFile, at: int) -> list[Function]:
        """The functions that the token is compiled into."""
        outline = self.project.outlines[file.path]
        if not self.preprocessed.is_compiled(file, at):
            return []
        if function := outline.function_at(at):
            return [function] if function in self.words else []
        if macro := outline.macro_at(at):
            near = self.project.neighbours(file.path)
            return [f for f in self._macro_users.get(macro.name, ()) if f.file.path in near]
        return []

    def is_outside(self, file: SourceFile, at: int) -> bool:
        """True if the token is compiled, and not as part of a function."""
        outline = self.project.outlines[file.path]
        if not self.preprocessed.is_compiled(file, at) or outline.function_at(at):
            return False
        macro = outline.macro_at(at)
        return macro is None or self.is_used_outside(macro)

    def is_used_outside(self, macro: Macro) -> bool:
        path = macro.file.path
        return path in self.project.loose_headers or any(
            macro.name in self.outside_words[near] for near in self.project.neighbours(path)
        )

    def mentions(self, name: str, path: str) -> Iterator[tuple[SourceFile, int]]:
        """The compiled uses of a function or macro that is defined in `path`."""
        for near in sorted(self.project.neighbours(path)):
            yield from ((self.project.files[near], at) for at in self.uses_in(name, near))

    def uses_in(self, name: str, path: str) -> Iterator[int]:
        file, outline = self.project.files[path], self.project.outlines[path]
        for at in file.places.get(name, ()):
            function, directive = outline.function_at(at), file.directive_at(at)
            if function:
                is_use = at != function.name_at
            elif directive:
                is_use = directive.name == "define" and at > directive.first + 2
            else:
                is_use = name in self.project.macros or not is_prototype(file, at)
            if is_use and self.preprocessed.is_compiled(file, at):
                yield at


def is_prototype(file: SourceFile, at: int) -> bool:
    """Whether a name outside any function is being declared, not used or instantiated."""
    if file.word(at + 1) != "(" or file.word(at - 1) in ("=", "(", ",", "{", "?", ":", "+"):
        return False
    while at > 0 and file.words[at] not in (";", "{", "}", "=", "template"):
        at = min(at, file.partners.get(at, at)) - 1
    word = file.word(at)
    return word != "=" and (word != "template" or file.word(at + 1) == "<")


def split_expressions(file: SourceFile, first: int, stop: int) -> list[range]:
    """Like `SourceFile.split`, but commas in template arguments such as `f<a, b>()` stay."""
    parts: list[range] = []
    angles_end = -1
    for part in file.split(first, stop):
        if part.start <= angles_end:
            parts[-1] = range(parts[-1].start, part.stop)
        else:
            parts.append(part)
        for at in part:
            if file.words[at] == "<" and file.is_name(at - 1):
                end = skip_angles(file, at)
                if end and end < stop and file.word(end + 1) in ("(", "::", "{", ",", ")", ">>"):
                    angles_end = max(angles_end, end)
    return parts
