"""Unwritten LDS is a fault once its value takes effect, and not before."""

import pytest
from emulator.building import line_of, run

SOURCE = "unwritten.hip"
FILLED = 40


def faults_of(kernel, length):
    result = run(SOURCE, kernel, str(length), sanitize=True)
    assert [launch.kernel.partition("(")[0] for launch in result.launches] == [kernel]
    return [(fault.kind, fault.source.line) for fault in result.faults]


@pytest.mark.parametrize("kernel", ["masked", "not_stored", "hoisted", "half_of_a_pair"])
def test_a_value_that_is_discarded_is_no_fault(kernel):
    assert faults_of(kernel, FILLED) == []


@pytest.mark.parametrize(
    ("kernel", "marker"),
    [("masked", "the read"), ("not_stored", "the read"), ("half_of_a_pair", "the pair")],
)
def test_a_mask_that_lets_one_value_through_is_a_fault(kernel, marker):
    assert faults_of(kernel, FILLED + 1) == [("lds-uninitialized", line_of(SOURCE, marker))]


@pytest.mark.parametrize(
    "kernel", ["compared", "selecting", "uniform", "shuffled", "addressing", "multiplied"]
)
def test_any_other_use_is_reported_at_the_read(kernel):
    assert faults_of(kernel, FILLED) == [("lds-uninitialized", line_of(SOURCE, "the read"))]
