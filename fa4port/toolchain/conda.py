"""Install conda-forge packages by name, through the mirror that the user's conda would use."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from fa4port.errors import Missing

CHANNEL = "conda-forge"
CONDA_SETTINGS = ("~/.mambarc", "~/.condarc", "~/.config/conda/.condarc", "/etc/conda/.condarc")


def install(specs: Sequence[str], prefix: Path, *, dependencies: bool = True) -> None:
    try:
        # Beside the prefix, so that files are linked into it and not copied.
        with tempfile.TemporaryDirectory(dir=prefix, prefix=".downloads") as downloads:
            asyncio.run(_install(specs, prefix, Path(downloads), dependencies))
    except Exception as error:  # rattler's errors share no base class
        raise Missing(
            f"could not install {', '.join(specs)} from {CHANNEL}: {error}. Check the network, "
            "set CONDA_CHANNEL_ALIAS to your mirror, or set ROCM_PATH to an installed ROCm"
        ) from error


def channel_alias() -> str | None:
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        return alias
    for name in (os.environ.get("CONDARC", ""), *CONDA_SETTINGS):
        path = Path(name).expanduser()
        settings = yaml.safe_load(path.read_bytes()) if path.is_file() else None
        if isinstance(settings, dict) and "channel_alias" in settings:
            return str(settings["channel_alias"])
    return None


async def _install(specs: Sequence[str], prefix: Path, downloads: Path, dependencies: bool) -> None:
    import rattler

    alias = channel_alias()
    config = rattler.ChannelConfig(f"{alias.rstrip('/')}/") if alias else None
    records = await rattler.solve(
        [rattler.Channel(CHANNEL, config)],
        specs,
        gateway=rattler.Gateway(downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    if not dependencies:
        names = {spec.split()[0] for spec in specs}
        records = [record for record in records if record.name.normalized in names]
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
