"""A synthetic registry of nine cancers, with background deaths and known truth. Every figure in it is invented."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from cureport.cohort.expected import Expected
from cureport.cohort.icss import STANDARDS, standard_for
from cureport.cohort.life_tables import read_life_table
from cureport.examples.records import ALIVE, DEAD, fixed_width
from cureport.geography import county_atlas
from cureport.models.simulate import event_times
from cureport.study.schema import Background

SEED = 2020
REGISTRY, STATE = 1523, "35"
FIRST_YEAR, LAST_YEAR, END = 2000, 2014, 2020  # follow-up stops as END begins
SEXES, RACES = ("Male", "Female"), ("White", "Black", "All")  # the last is the life table for other races
# Localized, regional, distant and unstaged: SEER's codes, then effects on the log odds of cure and on the log hazard.
SUMMARY_STAGES, HISTORIC_STAGES = np.array([1, 3, 7, 9]), np.array([1, 2, 4, 9])
STAGE_ON_CURE, STAGE_ON_HAZARD = np.array([0, -1.0, -2.4, -1.1]), np.array([0, 0.2, 0.6, 0.25])
RACE_ON_CURE, PERIOD_ON_CURE = np.array([0, -0.35, -0.1]), np.array([0, 0.15, 0.3])
DECADE_ON_CURE, DECADE_ON_HAZARD, COUNTY_SD = -0.2, 0.1, 0.2


@dataclass(frozen=True)
class Site:
    name: str
    codes: tuple[int, int, int]  # site recode, topography, histology
    patients: tuple[int, int]  # men, women
    mean_age: float
    stages: tuple[float, float, float, float]
    cured: float  # of White patients aged 65 with localized disease in the first period
    median_months: float  # of the uncured among them
    shape: float


SITES = (
    Site("Colon and Rectum", (21041, 180, 8140), (13_000, 12_000), 66, (0.38, 0.36, 0.2, 0.06), 0.72, 24, 1.15),
    Site("Pancreas", (21100, 250, 8140), (4500, 4500), 68, (0.15, 0.3, 0.48, 0.07), 0.22, 10, 1.05),
    Site("Lung and Bronchus", (22030, 341, 8140), (13_000, 11_000), 68, (0.2, 0.25, 0.48, 0.07), 0.4, 13, 1.0),
    Site("Melanoma of the Skin", (25010, 445, 8720), (6000, 5000), 57, (0.7, 0.15, 0.09, 0.06), 0.8, 25, 1.3),
    Site("Breast", (26000, 504, 8500), (60, 21_000), 60, (0.58, 0.29, 0.08, 0.05), 0.8, 34, 1.35),
    Site("Cervix Uteri", (27010, 539, 8070), (0, 4500), 49, (0.45, 0.34, 0.15, 0.06), 0.72, 21, 1.2),
    Site("Ovary", (27040, 569, 8441), (0, 5000), 61, (0.2, 0.2, 0.54, 0.06), 0.65, 28, 1.25),
    Site("Testis", (28020, 629, 9061), (4000, 0), 35, (0.6, 0.2, 0.15, 0.05), 0.88, 16, 1.1),
    Site("Myeloma", (34000, 421, 9732), (4000, 3500), 67, (0, 0, 1, 0), 0.0, 110, 0.95),  # nobody is cured
)


def stratum(site: Site, sex: int, counties: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Patients with their true linear predictors."""
    count = site.patients[sex]
    age = np.where(rng.random(count) < 0.08, rng.uniform(15, 90, count), rng.normal(site.mean_age, 11, count))
    age = np.clip(age, 15, 99).astype(int)
    diagnosed = rng.uniform(FIRST_YEAR, LAST_YEAR + 1, count)
    stage, race = rng.choice(4, count, p=site.stages), rng.choice(3, count, p=(0.72, 0.19, 0.09))
    county = rng.choice(len(counties), count, p=counties / counties.sum())
    advantage = RACE_ON_CURE[race] + PERIOD_ON_CURE[(diagnosed - FIRST_YEAR).astype(int) // 5]
    advantage += rng.normal(0, COUNTY_SD, len(counties))[county]
    decades = (age - 65) / 10
    hazard = np.log(np.log(2) / site.median_months**site.shape) + STAGE_ON_HAZARD[stage] + DECADE_ON_HAZARD * decades
    columns = {"site": site.name, "sex": sex, "age": age, "diagnosed": diagnosed, "stage": stage, "race": race}
    return pd.DataFrame(columns).assign(
        county=counties.index[county],
        cure=logit(site.cured) + STAGE_ON_CURE[stage] + DECADE_ON_CURE * decades + advantage,
        survival=hazard if site.cured else hazard - advantage,  # with no cure, an advantage can only delay death
        shape=site.shape,
        **dict(zip(("site_recode", "primary_site", "histology"), site.codes, strict=True)),
    )


def patients(rng: np.random.Generator) -> pd.DataFrame:
    """Everyone, with the step at which each will leave, if any."""
    codes = [int(code) for code in county_atlas([STATE]).areas]
    counties = pd.Series(rng.lognormal(0, 0.8, len(codes)), codes)
    everyone = pd.concat([stratum(site, sex, counties, rng) for site in SITES for sex in (0, 1)], ignore_index=True)
    steps = {"": 0.92, "in situ": 0.02, "later primary": 0.04, "death certificate": 0.01, "county": 0.01}
    return everyone.assign(leaves=rng.choice(list(steps), len(everyone), p=list(steps.values())))


def months_to_other_death(people: pd.DataFrame, rng: np.random.Generator) -> NDArray[np.float64]:
    """The life table's cumulative hazard, inverted by bisection. Deaths after follow-up ends need no date."""
    table = read_life_table(Background(table="us"))
    sexes, races = (pd.Index(levels) for levels in table.levels)
    group = sexes.get_indexer(SEXES)[people["sex"]] * len(races) + races.get_indexer(RACES)[people["race"]]
    exact_age = people["age"].to_numpy() + rng.random(len(people))  # the records have completed years
    expected = Expected(table, group, exact_age, people["diagnosed"].to_numpy(), 12)
    target, months = rng.standard_exponential(len(people)), np.full(len(people), 128.0)
    for step in 64 / 2 ** np.arange(14):
        months += np.where(expected.cumulative_hazard(months) < target, step, -step)
    return months


def records(seed: int = SEED) -> NDArray[np.uint8]:
    rng = np.random.default_rng(seed)
    people = patients(rng)
    survival, cure, shape, diagnosed = people[["survival", "cure", "shape", "diagnosed"]].to_numpy().T
    cancer = event_times("mixture", "weibull", rng, survival=survival, cure=cure, shape=shape)
    death, followed = np.minimum(cancer, months_to_other_death(people, rng)), 12 * (END - diagnosed)
    in_situ, certificate = people["leaves"] == "in situ", people["leaves"] == "death certificate"
    tumours = people[["age", "site_recode", "primary_site", "histology"]].assign(
        registry=REGISTRY,
        sex=people["sex"] + 1,
        year=diagnosed // 1,
        month=diagnosed % 1 * 12 // 1 + 1,
        race_recode=people["race"] + 1,
        race_detail=np.array([1, 2, 96])[people["race"]],
        county=people["county"].mask(people["leaves"] == "county", int(STATE + "999")),
        behaviour=np.where(in_situ, 2, 3),
        summary_stage=np.where(in_situ, 0, SUMMARY_STAGES[people["stage"]]),
        historic_stage=np.where(in_situ, 0, HISTORIC_STAGES[people["stage"]]),
        sequence=np.where(people["leaves"] == "later primary", 2, 0),
        reporting_source=np.where(certificate, 7, 1),
        months=np.where(certificate, 9999, np.minimum(death, followed) // 1),
        flag=np.where(certificate, 8, 1),
        vital_status=np.where(certificate | (death < followed), DEAD, ALIVE),
        cause=((cancer == death) & (death < followed)).astype(int),
        marital_status=9,
        grade=9,
    )
    return fixed_width(tumours.sample(frac=1, random_state=rng), "annual")


def truth(seed: int = SEED) -> pd.DataFrame:
    """By stratum, the true cure fraction and five-year net survival: means over the patients analysed, crude and with
    ICSS weights. `seed` is that of `records`.
    """
    people, rows = patients(np.random.default_rng(seed)), []
    for (site, sex), group in people[people["leaves"] == ""].groupby(["site", "sex"], sort=False):
        cured = expit(group["cure"].to_numpy())
        alive = cured + (1 - cured) * np.exp(-np.exp(group["survival"]) * 60 ** group["shape"]).to_numpy()
        weights = STANDARDS[standard_for(site) or 1].patient_weights(group["age"].to_numpy(float))
        standardised = (np.nan, np.nan) if weights is None else (weights @ cured, weights @ alive)
        rows.append((f"{site}, {SEXES[sex]}", len(group), cured.mean(), alive.mean(), *standardised))
    columns = ["stratum", "patients", "cure_fraction", "net_survival", "cure_fraction_icss", "net_survival_icss"]
    return pd.DataFrame(rows, columns=columns)
