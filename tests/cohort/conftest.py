import numpy as np
import pandas as pd
import pytest

from cureport.loading import assemble
from cureport.study import study_from


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    count = 600
    return pd.DataFrame(
        {
            "months": rng.integers(1, 60, count).astype(float),
            "dead": rng.integers(0, 2, count).astype(float),
            "age": rng.integers(30, 90, count).astype(float),
            "sex": rng.choice(["Male", "Female"], count),
            "stage": rng.choice(["I", "II", "III"], count),
            "year": rng.integers(2000, 2012, count),
            "clinic": rng.choice(["North", "South", "East"], count),
        }
    )


@pytest.fixture
def run(tmp_path):
    """Selects from a frame, saved as CSV."""

    def run(frame, covariates=(), area="none", data=None, **sections):
        frame.to_csv(tmp_path / "cases.csv", index=False)
        mapping = {
            "data": {"path": "cases.csv", "time": "months", "time_unit": "months", "event": "dead"} | (data or {}),
            "model": {"name": "M", "survival": {"covariates": list(covariates), "area": area}},
        }
        return assemble(study_from(mapping | sections, tmp_path))

    return run
