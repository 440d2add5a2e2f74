import os
from pathlib import Path

import pytest
from hypothesis import settings

# The tests' own cache, kept between runs so that they compile once. Processes that they start inherit it.
os.environ.setdefault("CUREPORT_CACHE", str(Path(__file__).resolve().parents[1] / ".test_cache"))
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Outside data with published answers, which cannot be redistributed with cureport."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside reference data are not beside this clone")
    return folder
