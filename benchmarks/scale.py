"""Ten times the patients, and the whole nation. The data are synthetic, and areas are as uneven in size as counties."""

import numpy as np
import pandas as pd

from benchmarks.measure import cureport
from cureport.geography import county_atlas
from cureport.models.areas import Neighbours, icar
from cureport.models.simulate import event_times

STUDY = """\
title = "Synthetic benchmark"
[data]
path = "cases.csv"
synthetic = true
time = "months"
time_unit = "months"
time_is = "completed"
event = "died"
area = "county"
[[model]]
name = "Spatial mixture"
survival = { covariates = ["age", "stage", "sex"], area = "bym" }
cure = { covariates = ["stage"] }
"""


def build(folder, count, states):
    atlas, rng = county_atlas(states), np.random.default_rng(1)
    areas = len(atlas.areas)
    (spatial,) = icar(Neighbours(areas, tuple(map(tuple, atlas.pairs)))).draws(1, rng)
    effects = 0.2 * spatial + 0.1 * rng.normal(size=areas)
    sizes = rng.lognormal(0, 1.5, areas)
    area, age = rng.choice(areas, count, p=sizes / sizes.sum()), rng.normal(66, 10, count).round()
    stage, sex = rng.choice(3, count, p=[0.5, 0.3, 0.2]), rng.integers(2, size=count)
    eta = -4.5 + 0.02 * (age - 66) + 0.5 * stage + 0.1 * sex + effects[area]
    onset, end = (
        event_times("mixture", "weibull", rng, survival=eta, cure=1 - stage, shape=1.2),
        rng.uniform(1, 180, count),
    )
    pd.DataFrame({
        "months": np.floor(np.minimum(onset, end)),
        "died": (onset <= end).astype(int),
        "age": age,
        "stage": np.array(["I", "II", "III"])[stage],
        "sex": np.array(["Female", "Male"])[sex],
        "county": np.array(atlas.areas)[area],
    }).to_csv(folder / "cases.csv", index=False)  # fmt: skip
    (folder / "study.toml").write_text(STUDY, "utf-8")
    return cureport("build", "study.toml", "--no-cache", cwd=folder)


def run(folder):
    build(folder, 2_000, ["13"])  # compiles
    small, large = (build(folder, count, ["13"]) for count in (12_000, 120_000))
    print(f"Georgia's 159 counties: 12,000 patients {small}; 120,000 patients {large}")
    ratios = large.seconds / small.seconds, large.gigabytes / small.gigabytes
    print(
        "Ten times the patients: {:.1f} times the time, {:.1f} times the memory (target 10)".format(*ratios), flush=True
    )
    states = [f"{code:02}" for code in range(1, 57) if code not in (3, 7, 14, 43, 52)]
    print(f"500,000 patients in all US counties: {build(folder, 500_000, states)} (target 900 s, 4 GB)")
