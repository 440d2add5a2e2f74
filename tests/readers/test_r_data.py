import bz2
from pathlib import Path

import numpy as np
import pytest

from cureport.errors import InputError
from cureport.readers import limits, read_cases
from cureport.study.schema import Data

FOLDER = Path(__file__).parent / "r_files"  # written by R itself
KEYS = {"time": "months", "time_unit": "months", "event": "died"}


@pytest.mark.parametrize("name", ["gzip.rds", "tibble.rds", "version_2.rds", "several.rda"])
def test_every_kind_of_column(name):
    names = ["stage", "nodes", "clinic", "diagnosed", "seen", "arm", "outcome.time"]
    cases = read_cases(Data(path=[FOLDER / name], sheet="cases" if "rda" in name else None, **KEYS), names)
    found = cases.variables
    np.testing.assert_array_equal(cases.time, [12.5, 3, 40, np.nan])
    np.testing.assert_array_equal(found["outcome.time"], cases.time)
    np.testing.assert_array_equal(cases.event, [1, 0, 1, np.nan])
    np.testing.assert_array_equal(found["nodes"], [0, np.nan, 3, 12])
    assert (list(found["stage"].cat.categories), list(found["stage"].cat.codes)) == (
        ["Tardif", "Précoce"],
        [0, 1, -1, 0],
    )
    assert found["clinic"].dropna().to_dict() == {0: "Århus", 2: "Oslo", 3: "Oslo"}
    assert found["diagnosed"].dropna().astype(str).tolist() == ["2007-03-25", "2008-01-02", "2010-06-01"]
    assert str(found["seen"][0]) == "2011-01-01 00:30:00"
    assert found["arm"].tolist() == ["Control", "Treated", "Treated", "Control"]


def test_one_of_several_data_frames_must_be_named():
    with pytest.raises(InputError, match="several data frames: cases, others"):
        read_cases(Data(path=[FOLDER / "several.rda"], **KEYS), [])


def test_damage_and_size(refusal, monkeypatch):
    whole = (FOLDER / "version_2.rds").read_bytes()
    for content in (whole[:200], b"months,died\n1,1\n", bz2.compress(bz2.compress(whole))):
        assert "cannot be read as R's data" in refusal("a.rds", content, **KEYS)
    monkeypatch.setattr(limits, "R_BYTES", 500)
    assert "limit" in refusal("a.rds", bz2.compress(whole), **KEYS)
