"""A synthetic MALEGEN file with the first paper's counts at each step, and its estimates as the truth."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.examples.records import ALIVE, DEAD, fixed_width
from cureport.models.simulate import event_times

SEED = 2007
# The paper's survival estimates, per month. The shape and the areas' SD are our choice.
INTERCEPT, BLACK, MARRIED, DISTANT, HIGH_GRADE, AGE = -7.085, 0.44, -0.41, 2.074, 0.22, 0.76
CURED, SHAPE, AREA_SD = 0.11, 1.3, 0.2
MEAN_AGE, SD_AGE, LONGEST = 66.12, 9.41, 47
# The records left after each step: read, registry, years, site, in situ, zero survival, dates, covariates.
REMAINING = (336_795, 37_555, 15_135, 14_622, 14_621, 14_184, 13_835, 11_943)
# The paper's Table 1, as counts of SEER's codes. Its 1,761 formerly married men are split by our guess.
KNOWN = {
    "marital_status": {1: 1590, 2: 9097, 3: 101, 4: 880, 5: 780},
    "race_recode": {1: 9258, 2: 4494, 3: 66},
    "grade": {1: 116, 2: 5957, 3: 7229, 4: 40},
    "historic_stage": {8: 13101, 4: 554},
}
# Rough populations in thousands, in the order of the parishes' codes.
PARISH_SIZES = (
    *(62, 26, 107, 23, 42, 36, 14, 117, 255, 193, 10, 7, 10, 17, 21, 27, 440, 8, 20, 34, 21, 22, 73, 33, 16, 433),
    *(32, 222, 96, 15, 47, 128, 12, 28, 40, 344, 154, 23, 23, 132, 9, 21, 24, 36, 53, 11, 22, 46, 83, 52, 55, 234),
    *(121, 5, 112, 23, 58, 52, 47, 41, 24, 12, 16, 15),
)
OTHER_REGISTRIES = {1541: 6999, 1542: 21999, 1544: 34999, 1547: 13999}  # each with its state's unknown county


def eligible(rng: np.random.Generator) -> pd.DataFrame:
    """The men of Table 1. Values go missing after survival is drawn, and at random."""
    count, complete = REMAINING[-2:]
    men = pd.DataFrame({"age": np.clip(rng.normal(MEAN_AGE, SD_AGE, count).round(), 34, 98)})
    unknown, start = {"age": np.arange(2)}, 2
    for field, counts in KNOWN.items():
        known = np.repeat(list(counts), list(counts.values()))
        # The gaps run round the incomplete men in turn, so that each of them has at least one.
        unknown[field] = (start + np.arange(count - len(known))) % (count - complete)
        start += len(unknown[field])
        codes = rng.choice(known, count)
        codes[np.setdiff1d(np.arange(count), unknown[field])] = rng.permutation(known)
        men[field] = codes
    parish = rng.choice(len(PARISH_SIZES), count, p=np.divide(PARISH_SIZES, sum(PARISH_SIZES)))
    predictor = (
        INTERCEPT
        + BLACK * (men["race_recode"] == 2)
        + MARRIED * (men["marital_status"] == 2)
        + DISTANT * (men["historic_stage"] == 4)
        + HIGH_GRADE * (men["grade"] >= 3)
        + AGE * (men["age"] - MEAN_AGE) / SD_AGE
        + rng.normal(0, AREA_SD, len(PARISH_SIZES))[parish]
    )
    death = event_times(
        "mixture", "weibull", rng, survival=predictor.to_numpy(), cure=np.log(CURED / (1 - CURED)), shape=SHAPE
    )
    followed = rng.uniform(0, LONGEST, count)
    for field, rows in unknown.items():
        men.loc[rows, field] = 999 if field == "age" else 9
    months_before_2011 = np.maximum(followed.round(), 1).astype(int)
    return men.assign(
        county=22001 + 2 * parish,
        year=2010 - months_before_2011 // 12,
        month=12 - months_before_2011 % 12,
        # To the nearest month, because the paper takes months as exact.
        months=np.maximum(np.minimum(death, followed).round(), 1),
        vital_status=np.where(death <= followed, DEAD, ALIVE),
        cause=((death <= followed) & (rng.random(count) < 0.3)).astype(int),
    )


def records() -> NDArray[np.uint8]:
    rng = np.random.default_rng(SEED)
    men = eligible(rng).assign(
        registry=1543, sex=1, sequence=0, primary_site=619, site_recode=28010, histology=8140, behaviour=3
    )
    men = men.assign(
        reporting_source=1,
        flag=1,
        race_detail=men["race_recode"].replace({3: 96, 9: 99}),
        summary_stage=men["historic_stage"].replace({8: 1, 4: 7}),
    )
    # Those who leave are copies of the eligible, each changed so as to fail one step.
    elsewhere, earlier, testis, in_situ, no_time, vague = (
        men.sample(count, replace=True, random_state=rng) for count in -np.diff(REMAINING[:-1])
    )
    registry = rng.choice(list(OTHER_REGISTRIES), len(elsewhere))
    tumours = [
        elsewhere.assign(
            registry=registry,
            county=pd.Series(registry).map(OTHER_REGISTRIES).to_numpy(),
            year=rng.integers(2000, elsewhere["year"] + 1),
        ),
        earlier.assign(year=rng.integers(2000, 2007, len(earlier))),
        testis.assign(primary_site=629, site_recode=28020, histology=9061, historic_stage=1, summary_stage=1),
        in_situ.assign(behaviour=2, historic_stage=0, summary_stage=0),
        no_time.assign(months=0),
        vague.assign(flag=3),
        men,
    ]
    return fixed_width(pd.concat(tumours).sample(frac=1, random_state=rng), "prostate")
