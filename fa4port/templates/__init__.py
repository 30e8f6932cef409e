"""The Jinja2 templates and helper headers that a port's own files are made from."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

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


def helper_headers(names: Iterable[str], /, **values: object) -> dict[str, str]:
    """The text of the helper headers `names` and of all those that they include.

    A header is `include/NAME`, copied, or `include/NAME.j2`, rendered with `values`.
    """
    texts: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in texts:
            continue
        plain = FOLDER / "include" / name
        if plain.is_file():
            texts[name] = plain.read_text(encoding="utf-8")
        else:
            texts[name] = render(f"include/{name}.j2", **values)
        for included in _LOCAL_INCLUDE.findall(texts[name]):
            waiting.append(posixpath.normpath(posixpath.join(posixpath.dirname(name), included)))
    return dict(sorted(texts.items()))
