"""Each planted fault is caught, at its line."""

from dataclasses import replace

import pytest
from emulator.building import line_of, run

from fa4port.processes import Finished
from fa4port.runners.base import Execution

SOURCE = "faults.hip"


def only_fault(name, **options):
    result = run(SOURCE, name, **options)
    assert len(result.faults) == 1, list(map(str, result.faults))
    return result.faults[0], result


def place(marker):
    return f"{SOURCE}:{line_of(SOURCE, marker)}"


@pytest.mark.parametrize(
    ("name", "kind", "marker", "wave", "lane", "words"),
    [
        ("read-past-end", "global-out-of-bounds", "read past the end", 1, 6, "offset 4000 of"),
        ("write-before-start", "global-out-of-bounds", "write before the start", 0, 0, "offset -4"),
        ("host-pointer", "global-out-of-bounds", "increment", 0, 0, "host memory"),
        ("null-pointer", "global-out-of-bounds", "increment", 0, 0, "null pointer"),
        ("use-after-free", "use-after-free", "increment", 0, 0, "freed allocation of 4000"),
        ("lds-past-end", "lds-out-of-bounds", "LDS past the end", 0, 32, "offset 256"),
        ("lds-deadlock", "deadlock", "spin on LDS", 1, 0, f"barrier at {place('barrier')}"),
        ("global-deadlock", "deadlock", "spin on global memory", 0, 0, "waiting"),
        ("counting-deadlock", "deadlock", "spin on global memory", 0, 0, "waiting"),
        ("assert", "trap", "assert", 1, 3, "assert"),
        ("unknown-instruction", "unknown-instruction", "unknown", 0, None, "v_cubeid_f32"),
    ],
)
def test_a_fatal_fault_ends_the_program_and_names_its_place(name, kind, marker, wave, lane, words):
    fault, result = only_fault(name)
    assert (fault.kind, str(fault.source)) == (kind, place(marker))
    assert (fault.wave, fault.lane) == (wave, lane)
    assert words in fault.message
    assert (result.returncode, result.stdout) == (134, "started\n")


@pytest.mark.parametrize("threads", [1, 4])
def test_the_earliest_faulting_workgroup_is_reported_with_its_callers(threads):
    fault, _ = only_fault("read-past-end", threads=threads)
    assert (fault.kernel, fault.workgroup) == ("read_past_end(float*)", (5, 0, 0))
    assert f"called from {place('its caller')}" in str(fault)


def test_a_stack_overflow_leads_back_to_the_kernel():
    fault, _ = only_fault("stack-overflow")
    assert (fault.kind, str(fault.frames[-1])) == ("scratch-out-of-bounds", place("recursion"))


def test_a_failed_assert_prints_its_condition():
    assert "threadIdx.x != wrong" in only_fault("assert")[1].stderr


def test_a_call_that_the_emulator_lacks_is_named():
    fault, result = only_fault("missing-call")
    assert (fault.kind, result.returncode) == ("unsupported-call", 134)
    assert "hipIpcCloseMemHandle" in fault.message


@pytest.mark.parametrize(
    ("name", "kind", "marker", "lane", "words"),
    [
        (
            "unwritten",
            "lds-uninitialized",
            "unwritten",
            50,
            f"offset 308, which nothing has written; it takes effect at {place('unwritten')}",
        ),
        ("no-wait", "missing-wait", "early use", 0, place("unawaited load")),
        ("short-wait", "missing-wait", "use of the later load", 0, "s_waitcnt"),
    ],
)
def test_the_sanitizer_finds_what_a_plain_run_passes_over(name, kind, marker, lane, words):
    assert run(SOURCE, name).faults == []
    fault, *_ = run(SOURCE, name, sanitize=True).faults
    assert (fault.kind, str(fault.source), fault.lane) == (kind, place(marker), lane)
    assert words in fault.message


def test_a_fault_that_several_kernels_share_is_printed_once():
    (fault,) = run(SOURCE, "unwritten", sanitize=True).faults
    other_kind = replace(fault, kind="lds-race")
    faults = [fault, replace(fault, kernel="second"), other_kind, replace(fault, kernel="third")]
    said = Execution(Finished(0, b"", ""), faults).abnormal_end(None)
    assert said == f"{fault}\n  also in 2 more kernels\n{other_kind}"


def test_a_fault_shows_its_instruction():
    (fault,) = run(SOURCE, "unwritten", sanitize=True).faults
    assert fault.instruction.startswith("ds_read_b32 ")


@pytest.mark.parametrize("schedule", [None, 1, 2, 3])
def test_a_race_names_both_accesses_in_any_schedule(schedule):
    faults = run(SOURCE, "race", sanitize=True, schedule=schedule).faults
    assert {fault.kind for fault in faults} == {"lds-race"}
    for fault in faults:
        assert place("racing write") in str(fault)
        assert place("racing read") in str(fault)


def test_a_schedule_seed_changes_the_outcome_of_a_race_repeatably():
    outputs = [run(SOURCE, "race", schedule=seed).stdout for seed in [*range(8), *range(8)]]
    assert set(outputs) == {"started\nfirst is 0\n", "started\nfirst is 1\n"}
    assert outputs[:8] == outputs[8:]
