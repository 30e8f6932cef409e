"""The Jinja2 templates and helper headers that a port's own files are made from."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fa4port.syntax.graphs import closure

if TYPE_CHECKING:
    import jinja2

FOLDER = Path(__file__).parent
HELPER_FOLDER = "fa4port"
"""Where helper headers go, under the output folder."""

_LOCAL_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]+"([^"]+)"', re.MULTILINE)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(name: str, /, **values: object) -> str:
    """Render the template `name`, a path under this folder."""
    return _environment().get_template(name).render(values)


def _source_of(name: str) -> Path | None:
    """A helper is `include/NAME`, which is copied, or `include/NAME.j2`, which is rendered."""
    paths = (FOLDER / "include" / file for file in (name, f"{name}.j2"))
    return next((path for path in paths if path.is_file()), None)


def is_helper(name: str) -> bool:
    return ".." not in name.split("/") and _source_of(name) is not None


def _includes_in(name: str, text: str) -> list[str]:
    folder = posixpath.dirname(name)
    return [posixpath.normpath(posixpath.join(folder, at)) for at in _LOCAL_INCLUDE.findall(text)]


@cache
def _direct_includes(name: str) -> list[str]:
    source = _source_of(name)
    return _includes_in(name, source.read_text(encoding="utf-8")) if source else []


def included_helpers(name: str) -> set[str]:
    """The helper `name` and all that it always includes."""
    return closure([name], _direct_includes)


def helper_headers(names: Iterable[str], /, **values: object) -> dict[str, str]:
    """The text of the helpers `names` and of all that they include, rendered with `values`."""
    texts: dict[str, str] = {}

    def read(name: str) -> list[str]:
        plain = FOLDER / "include" / name
        is_plain = plain.is_file()
        texts[name] = (
            plain.read_text("utf-8") if is_plain else render(f"include/{name}.j2", **values)
        )
        return _includes_in(name, texts[name])

    closure(names, read)
    return dict(sorted(texts.items()))
