"""Port a CUDA program, run it, and compare its output with what an NVIDIA GPU printed."""

import re

from commands import fa4port

from fa4port.verify.compare import Tolerance, compare


def programs_in(folder):
    return {path.stem: path for path in sorted(folder.glob("*.cu"))}


def check_port(source, folder, *options, run_options=()):
    fa4port("migrate", source, "--out", "out", *options, cwd=folder)
    printed = fa4port("run", f"out/{source.stem}.hip", *run_options, cwd=folder).stdout
    assert_prints_recording(source, printed)


def assert_prints_recording(source, printed):
    """The text must be equal, or within the tolerance that a `// tol:` line states."""
    expected = source.with_suffix(".expected").read_text()
    if stated := re.search(r"^// tol: (\S+)", source.read_text(), re.MULTILINE):
        comparison = compare("stdout", printed, expected, Tolerance(float(stated[1])))
        assert comparison.passed, comparison
    else:
        assert printed.splitlines() == expected.splitlines()


def check_build(source, folder, *options):
    fa4port("migrate", source, "--out", "out", *options, cwd=folder)
    fa4port("build", "out", cwd=folder)
