import pytest
from routes.harness import Library


@pytest.fixture(scope="session")
def build(toolchain, tmp_path_factory):
    return lambda kernels, *target: Library(
        toolchain, tmp_path_factory.mktemp(kernels.name), kernels, *target
    )
