"""The stand-in for libamdhip64: its API, its scheduling and what kernels print."""

import re
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile
from emulator.building import EMULATED, build, run

from fa4port import processes
from fa4port.emulator import runtime_library, session
from fa4port.errors import BadInput
from fa4port.targets import get_target


def test_calls_give_the_right_results_and_error_codes():
    result = run("runtime.hip")
    too_many_threads, too_much_lds = result.stderr.splitlines()
    assert "129 threads, and its limit on gfx942 is 128" in too_many_threads
    assert "65537 bytes of LDS, and its limit on gfx942 is 65536" in too_much_lds
    replace(result, stderr="").expect_clean()


@pytest.mark.parametrize("target", EMULATED)
@pytest.mark.parametrize("schedule", [None, 1, 2])
def test_waiting_waves_make_progress_and_raise_no_alarm(target, schedule):
    run("waiting.hip", target=target, sanitize=True, schedule=schedule).expect_clean()


def test_kernels_print_as_c_does_once_the_host_waits():
    assert run("printing.hip").stdout.splitlines()[:3] == [
        "the host comes first",
        "-1 2 -3000000000 0xff z|   ab|7   |+1.50 1.000000e+10 0.25   9 %",
        "a text that is longer than the fifty-six bytes of one packet, by some way",
    ]


def test_any_number_of_threads_gives_the_output_of_one():
    alone = run("printing.hip", threads=1).stdout
    assert " ".join(f"{block}.0:{block}" for block in range(100)) in alone
    assert [run("printing.hip", threads=count).stdout for count in (2, 3, 8)] == [alone] * 3


def test_peak_memory_counts_what_was_allocated_at_once():
    assert run("faults.hip", "use-after-free").peak_memory == 4000
    assert run("printing.hip").peak_memory == 8


def test_a_program_asks_for_the_real_library_and_its_symbol_versions(toolchain):
    with build("runtime.hip").open("rb") as file:
        needs = ELFFile(file).get_section_by_name(".gnu.version_r").iter_versions()
        versions = {library.name: {need.name for need in names} for library, names in needs}
    asked = versions[runtime_library(toolchain).name]
    assert asked >= {"hip_4.2", "hip_4.3", "hip_6.0"}
    assert all(re.fullmatch(r"hip_\d\.\d", name) for name in asked)


def test_code_for_another_gpu_is_refused(toolchain):
    with session(toolchain, get_target("gfx950")) as emulated:
        finished = processes.run([build("printing.hip", "gfx942")], env=emulated.env)
        (fault,) = emulated.faults()
    assert (finished.returncode, fault.kind) == (134, "load-failed")
    assert "gfx950" in fault.message


def test_outside_a_session_the_library_says_what_it_is(toolchain):
    env = {"LD_LIBRARY_PATH": str(runtime_library(toolchain).parent)}
    finished = processes.run([build("printing.hip")], env=env)
    assert finished.returncode == 3
    assert "fa4port run" in finished.stderr


def test_a_target_that_is_not_emulated_is_refused(toolchain):
    with pytest.raises(BadInput, match="gfx1100"), session(toolchain, get_target("gfx1100")):
        pass
