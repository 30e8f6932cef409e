"""Unwritten LDS is a fault once its value takes effect, and not before."""

import pytest
from emulator.building import line_of, run

SOURCE = "unwritten.hip"
FILLED = 40
EDGES = [f"{part}_of_{shape}" for part in ("rows", "columns") for shape in (16, 32, "blocks")]
MASKING = [
    "masked",
    "not_stored",
    "half_of_a_pair",
    "exchanged",
    "packed",
    "stacked",
    "passed_on",
    *EDGES,
]


def faults_of(kernel, length, target="gfx942"):
    result = run(SOURCE, kernel, str(length), target=target, sanitize=True)
    assert len(result.launches) == 1
    return [(fault.kind, fault.source.line) for fault in result.faults]


@pytest.mark.parametrize("kernel", ["hoisted", *MASKING])
def test_a_value_that_is_discarded_is_no_fault(kernel):
    assert faults_of(kernel, FILLED) == []


@pytest.mark.parametrize("kernel", MASKING)
def test_a_mask_that_lets_one_value_through_is_a_fault(kernel):
    marker = "the pair" if kernel == "half_of_a_pair" else "the read"
    assert faults_of(kernel, FILLED + 1) == [("lds-uninitialized", line_of(SOURCE, marker))]


@pytest.mark.parametrize(
    "kernel", ["compared", "selecting", "uniform", "shuffled", "addressing", "multiplied"]
)
def test_any_other_use_is_reported_at_the_read(kernel):
    assert faults_of(kernel, FILLED) == [("lds-uninitialized", line_of(SOURCE, "the read"))]


def test_a_stack_behind_buffer_instructions_is_followed_too():
    assert faults_of("stacked", FILLED, "gfx90a") == []
    assert len(faults_of("stacked", FILLED + 1, "gfx90a")) == 1
