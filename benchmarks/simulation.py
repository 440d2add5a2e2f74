"""The paper's simulation study and the generative one, in full, timed and judged. Every cohort is synthetic."""

import time

import cureport
from cureport.terminal import Terminal

COLUMNS = ["truth", "mean", "sd", "bias", "bias_mcse", "mse", "coverage", "dic", "pd"]


def study(design, folder, replicates):
    start = time.perf_counter()
    built = cureport.simulate(design, replicates=replicates, out=folder / design, cache=False, progress=Terminal())
    table = built.tables["simulation"]
    fits = table.drop_duplicates(["scenario", "model"])[["replicates", "failed", "unconverged"]].sum()
    print(table.set_index(["scenario", "model", "part", "term"])[COLUMNS].to_string(float_format="{:.3f}".format))
    print(built.tables["field"].to_string(index=False, float_format="{:.3f}".format))
    print(
        f"{design}: {fits['replicates']} fits, {fits['failed']} failed, {fits['unconverged']} unconverged; "
        f"{time.perf_counter() - start:.0f} s with the report."
    )
    return table, table[(table["part"] == "survival") & table["term"].isin(["x1", "x2"])]


def judge(finding, target, met):
    print(f"{finding} (target: {target}): {'met' if met else 'MISSED'}")


def run(folder, replicates=100):
    table, slopes = study("paper", folder, replicates)
    means, censoring = slopes["mean"], table.loc[table["part"] == "censoring", "bias"].abs()
    judge(f"Survival slopes {means.min():.3f} to {means.max():.3f}", "1.1 to 1.3", means.between(1.1, 1.3).all())
    judge(f"Censoring coefficients within {censoring.max():.3f} of the truth", "0.1", (censoring < 0.1).all())

    table, slopes = study("generative", folder, replicates)
    bias, errors, coverage = (
        slopes["bias"].abs(),
        (slopes["bias"] / slopes["bias_mcse"]).abs(),
        table["coverage"].mean(),
    )
    judge(
        f"Slopes biased by {bias.max():.4f} at most, and by {errors.max():.1f} Monte Carlo errors at most",
        "under 0.03, or under 4",
        ((bias < 0.03) | (errors < 4)).all(),
    )
    judge(f"Coverage of all terms {coverage:.1%}", "92% to 98%", 0.92 <= coverage <= 0.98)
    judge(
        f"Coverage of slopes {slopes['coverage'].mean():.1%}", "92% to 98%", 0.92 <= slopes["coverage"].mean() <= 0.98
    )
