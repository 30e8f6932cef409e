import pytest
from hypothesis import settings

from fa4port.toolchain import ensure_toolchain

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toolchain():
    return ensure_toolchain()
