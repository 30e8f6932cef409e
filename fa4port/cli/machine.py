"""The commands that prepare and describe this machine."""

from typing import Annotated

import typer

from fa4port.cli import options as shared
from fa4port.cli.reporting import reporting


def setup(
    ck: Annotated[
        bool, typer.Option("--ck", help="Also fetch Composable Kernel, for --route ck.")
    ] = False,
) -> None:
    """Install the HIP toolchain and build the emulator, in your cache."""
    from fa4port.emulator import runtime_library
    from fa4port.toolchain import ensure_toolchain
    from fa4port.toolchain.aiter import composable_kernel_flags

    toolchain = ensure_toolchain()
    runtime_library(toolchain)
    if ck:
        composable_kernel_flags(toolchain)
    major, minor = toolchain.hip_version
    print(f"Ready: HIP {major}.{minor} with {toolchain.clang}")


def doctor(json: shared.JsonFile = None) -> None:
    """Show what was found here, and how to get what is missing."""
    from fa4port.verify.doctor import examine

    with reporting("doctor", json=json) as report:
        report.parts = examine()
