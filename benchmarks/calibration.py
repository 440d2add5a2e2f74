"""Simulation-based calibration in full. Every cohort is synthetic."""

import time

from cureport.execution.workers import Workers
from cureport.simulation.calibration import CASES, LEVEL, calibrate
from cureport.terminal import Terminal

REPLICATES = 100


def run(folder):
    start = time.perf_counter()
    with Workers() as workers:
        result = calibrate(CASES, REPLICATES, workers, progress=Terminal())
    tests, fits = result.tests, result.fits.set_index("case")
    by_case = tests.groupby("case", sort=False).agg(
        quantities=("p", "size"),
        coverage_50=("coverage_50", "mean"),
        coverage_95=("coverage_95", "mean"),
        least_p=("p", "min"),
        least_p_adjusted=("p_adjusted", "min"),
    )
    for table in (tests.set_index(["case", "quantity"]), fits.drop(columns="first_error").join(by_case)):
        print(table.to_string(float_format="{:.3g}".format), end="\n\n")
    for case, error in fits.loc[fits["failed"] > 0, "first_error"].items():
        print(f"First failure in {case}: {error}")
    print(
        f"{'Passed' if result.passed else 'FAILED'}: {fits['replicates'].sum():,} fits, {fits['failed'].sum()} failed; "
        f"{len(tests)} quantities, the least adjusted p {tests['p_adjusted'].min():.3g} against {LEVEL}; "
        f"95% intervals held {tests['coverage_95'].mean():.1%} of truths, and 50% intervals "
        f"{tests['coverage_50'].mean():.1%}; {time.perf_counter() - start:.0f} s in {workers.jobs} processes."
    )
