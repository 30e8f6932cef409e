import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def test_what_only_nvcc_accepts_runs_with_cudas_meaning(tree, toolchain):
    tree.put({"k.cu": Path(__file__).with_name("leniency.cu").read_bytes()})
    assert tree.migrate().blockers == []
    command = [sys.executable, "-m", "fa4port", "run", tree.out / "k.hip"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout == "failures 0 0 0 0 threads 64\n", done.stderr


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
def test_cmake_passes_odd_paths_and_definitions_on_as_text(tree, tmp_path):
    program = "#include <cstdio>\n#include <v.h>\nint part();\nint main() { printf(TEXT, part()); }"
    tree.put(
        {"my app/máin.cpp": program, "part (1).cpp": "int part() { return 7; }", "in c/v.h": ""}
    )
    tree.migrate(defines=('TEXT="%d ${HOME} $<1:x>"',), include_dirs=(tree.src / "in c",))
    lists = tree.out / "CMakeLists.txt"
    # CMake's HIP language needs an installed ROCm; these sources need only C++.
    lists.write_text(lists.read_text().replace("CXX HIP", "CXX"))
    build = tmp_path / "build"
    subprocess.run(["cmake", "-S", tree.out, "-B", build], check=True, capture_output=True)
    subprocess.run(["cmake", "--build", build], check=True, capture_output=True)
    assert subprocess.check_output([build / "my_app_m_in"]) == b"7 ${HOME} $<1:x>"
