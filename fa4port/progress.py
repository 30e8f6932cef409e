"""Tell the user about long work. All of it goes to stderr, which keeps stdout for results."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_spinner_in_use = threading.Lock()


def note(message: str) -> None:
    print(f"fa4port: {message}", file=sys.stderr, flush=True)


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show a spinner while the block runs, or one line where a spinner cannot be drawn."""
    if not (sys.stderr.isatty() and _spinner_in_use.acquire(blocking=False)):
        note(description)
        yield
        return
    from rich.console import Console
    from rich.text import Text

    try:
        with Console(stderr=True).status(Text(description)):
            yield
    finally:
        _spinner_in_use.release()
