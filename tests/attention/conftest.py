import pytest

from fa4port import attention, emulator
from fa4port.profile import baseline


@pytest.fixture(autouse=True)
def no_stored_speed(monkeypatch, tmp_path):
    """What `fa4port profile` has stored on this machine must not choose the tests' backend."""
    monkeypatch.setattr(baseline, "cache_dir", lambda: tmp_path)


@pytest.fixture
def device():
    with attention.use_device("gfx942", "emulator") as opened:
        yield opened


@pytest.fixture
def sanitized():
    with attention.use_device("gfx942", "emulator", emulator.Options(sanitize=True)) as opened:
        yield opened


@pytest.fixture(params=["native", pytest.param("triton", marks=pytest.mark.heavy)])
def backend(request):
    if request.param == "triton":
        pytest.importorskip("triton")
    return request.param
