"""`fa4port.yaml`: a source tree's cases, attention entry points, waivers and thresholds.

`manifest.top_level` describes it and `manifest.reading` loads it. Both import pydantic, which is
slow, so this module holds only what is needed to look for one.
"""

from pathlib import Path

MANIFEST_NAME = "fa4port.yaml"
GOLDENS_FOLDER = "goldens"


def unread_manifest(root: Path) -> str | None:
    """Advice for one who ports a part of a tree, and so leaves its manifest behind."""
    folders = (root, *root.resolve().parents)
    nearest = next((folder for folder in folders if (folder / MANIFEST_NAME).is_file()), root)
    if nearest == root:
        return None
    return (
        f"{nearest / MANIFEST_NAME} lies above the sources, so it is not read; to use it, migrate "
        "its folder and list them under `only`"
    )
