"""Compare results under fa4port's own tolerance rule."""

from fa4port.verify.compare import Tolerance, compare


def assert_matches(results, expected, lse_tolerance=1e-5):
    """Both are (out, lse). An expected LSE of None is not compared."""
    for got, wanted, tol in zip(results, expected, (1e-5, lse_tolerance), strict=True):
        if wanted is not None:
            found = compare("result", got, wanted.astype(got.dtype), Tolerance(tol))
            assert found.passed, (found.dtype, found.differing, found.worst_index, found.max_error)


def ran(device, kernel):
    return sum(count for name, count in device.emulated_kernels().items() if kernel in name)
