"""fa4port works when installed outside its repository."""

import shutil
import subprocess
import sys

import pytest
from commands import REPOSITORY

pytestmark = pytest.mark.heavy


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_migrates_and_verifies(tmp_path, origin):
    requirement = f"git+{REPOSITORY.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", REPOSITORY, cwd=tmp_path)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", "--quiet", requirement, cwd=tmp_path)
    shutil.copytree(REPOSITORY / "kernels_src", tmp_path / "kernels_src")
    run("venv/bin/fa4port", "migrate", "kernels_src/", "--target", "gfx942", cwd=tmp_path)
    options = ["-k", "fp8", "-k", "example", "--html", "report.html"]
    assert "passed on" in run("venv/bin/fa4port", "verify", *options, cwd=tmp_path)
