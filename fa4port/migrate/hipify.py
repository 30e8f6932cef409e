"""Ask the real hipify-perl what CUDA's names become: once for a project, and only about names."""

import json
import re
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from fa4port.errors import Missing
from fa4port.files import cache_dir, file_digest, write_atomically
from fa4port.processes import run
from fa4port.toolchain import find_hipify

CACHE_VERSION = 1
TIME_LIMIT_S = 120

_ANSWER = re.compile(r"^(\d+) (\w+);$", re.MULTILINE)


def ask(hipify: Path, names: Sequence[str]) -> dict[str, str]:
    """Its answer for each name, which is the name itself where it has none."""
    with tempfile.TemporaryDirectory() as folder:
        question = Path(folder, "names.cu")
        question.write_text("".join(f"{number} {name};\n" for number, name in enumerate(names)))
        finished = run(["perl", hipify, "-quiet-warnings", question], timeout=TIME_LIMIT_S)
    answers = dict(_ANSWER.findall(finished.stdout.decode(errors="replace")))
    if finished.returncode or not answers:
        raise Missing(f"{hipify} gave no answers: {finished.stderr.strip()}")
    return {name: answers.get(str(number), name) for number, name in enumerate(names)}


def hipify_answers(names: Collection[str]) -> dict[str, str] | None:
    """The names that it changes, or None if there is no hipify-perl that works."""
    hipify = find_hipify()
    if hipify is None:
        return None
    cache = cache_dir() / "hipify" / f"{CACHE_VERSION}-{file_digest(hipify)[:16]}.json"
    known: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        known = dict(json.loads(cache.read_bytes()))
    if new := sorted(name for name in names if name not in known and name.isascii()):
        try:
            known |= ask(hipify, new)
        except Missing:
            return None
        with suppress(OSError):
            write_atomically(cache, json.dumps(known).encode())
    return {name: known[name] for name in names if known.get(name, name) != name}
