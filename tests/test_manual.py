"""The manual's commands work, and its links lead somewhere.

A block marked `sh` must succeed, and the last command of one marked `sh fails` must exit with 1.
Other marks say why a block cannot run here.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import REPOSITORY

PAGES = [
    REPOSITORY / "README.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
    *sorted(REPOSITORY.glob("examples/**/README.md")),
]


def script_of(page):
    lines = []
    for mark, block in re.findall(r"^```sh ?(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        commands = block.splitlines()
        if mark == "fails":
            commands[-1] = f"status=0; {commands[-1]} || status=$?; test $status = 1"
        if mark in ("", "fails"):
            lines += commands
    return lines


@pytest.mark.parametrize(
    "page",
    [
        # Its gate builds Composable Kernel, as the baseline for speed.
        pytest.param("README.md", marks=pytest.mark.heavy),
        "docs/tutorial.md",
        "examples/wave64_bug/README.md",
    ],
)
def test_the_commands_work(tmp_path, page):
    for folder in ("examples", "kernels_src", "kernels_out"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    script = script_of(REPOSITORY / page)
    assert any(line.startswith("fa4port") for line in script)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-exc", "\n".join(script)],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
