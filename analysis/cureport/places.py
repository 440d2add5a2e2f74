"""Where cureport keeps its bundled files and its cache."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the bundled files inside the package; a clone has them at its root.
BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


def cache_folder(name: str) -> Path:
    """A folder of the cache, which only its owner can read."""
    root = Path(os.environ.get("CUREPORT_CACHE") or platformdirs.user_cache_dir("cureport"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
