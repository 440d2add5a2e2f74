"""What is put off to make a start quick must still be there for a program that wants it."""

import subprocess
import sys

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
