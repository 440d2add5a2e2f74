"""What is put off to make a start quick must still be there for a program that wants it."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import gc, sys
{before}
collecting, frozen = gc.isenabled(), gc.get_freeze_count() > 0
import cureport
cureport.fit
assert (gc.isenabled(), gc.get_freeze_count() > 0) == (collecting, frozen)
assert ("matplotlib" in sys.modules) == {plots}
import arviz, nutpie
assert sys.modules["nutpie.sample"].arviz.from_dict is arviz.from_dict
"""


@pytest.mark.parametrize(("before", "plots"), [("", False), ("import arviz; gc.disable(); gc.freeze()", True)])
def test_loading_the_sampler_leaves_the_collector_and_arviz_as_a_caller_expects(before, plots):
    subprocess.run([sys.executable, "-c", PROGRAM.format(before=before, plots=plots)], check=True)


FITS = """
import sys
from numba.core import event
import cureport
from cohorts import mixture_frame
count, covariates, counties = int(sys.argv[1]), sys.argv[2].split(), sys.argv[3].split()
frame = mixture_frame(count).assign(county=counties * (count // len(counties)))
with event.install_recorder("numba:compile") as compiles:
    for area in ("none", "bym"):
        cureport.fit(frame, time="months", event="died", time_unit="months", area="county", jobs=1, cache=False,
                     survival={"covariates": covariates, "area": area}, sampler={"draws": 100, "retries": 0})
print(len(compiles.buffer), "pymc" in sys.modules)
"""


def test_other_data_covariates_and_maps_compile_nothing():
    def compiled(*arguments):
        command = [sys.executable, "-c", FITS, *arguments]
        return subprocess.run(command, cwd=Path(__file__).parents[1], check=True, capture_output=True, text=True).stdout

    compiled("200", "age", "10001 10003")
    assert compiled("333", "age stage age:stage", "44001 44003 44007").split() == ["0", "False"]
