"""Small synthetic cohorts, drawn without cureport's own simulator."""

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.examples.catalogue import BREAST
from cureport.geography.atlas import Atlas
from cureport.models.submodels import submodels_of
from cureport.study.schema import Model

# A chain of six areas, a pair, and an island.
ATLAS = Atlas(
    tuple("abcdefghi"), tuple("ABCDEFGHI"), np.array([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (1, 3), (6, 7)])
)


def mixture_frame(count=400, seed=1, cure=0.4, follow_up=120):
    """Weibull mixture in months: shape 1.4, log hazard -4 + 0.6 (stage is late) + 0.02 (age - 60)."""
    rng = np.random.default_rng(seed)
    age, late = rng.normal(60, 10, count).round(), rng.random(count) < 0.4
    onset = (rng.exponential(size=count) / np.exp(-4 + 0.6 * late + 0.02 * (age - 60))) ** (1 / 1.4)
    onset[rng.random(count) < cure] = np.inf
    end = rng.uniform(0.3, 1, count) * follow_up
    return pd.DataFrame(
        {
            "months": np.minimum(onset, end).round(4),
            "died": (onset <= end).astype(int),
            "age": age,
            "stage": pd.Categorical(np.where(late, "late", "early")),
            "district": rng.choice(ATLAS.areas[:-2] + ATLAS.areas[-1:], count),  # one area has nobody
        }
    )


def breast_frame():
    """The bundled trial, with the entry times and examinations that benchmarks/peers/flexible.R makes up for it."""
    trial = pd.read_csv(BREAST)
    years, offset = trial.days / 365.25, trial.nodes % 3 / 6
    before = np.floor((years - offset) / 0.5) * 0.5 + offset
    columns = {"years": years, "hormone": 1.0 * (trial.hormone_therapy == "yes"), "entry": trial.age % 5 / 4}
    return trial.assign(**columns, left=before.clip(lower=0), right=(before + 0.5).where(trial.event == 1))


def patients_of(frame, time_is="exact", background=None, entry=0.0):
    time = frame["months"].to_numpy(float)
    time = np.floor(time) if time_is == "completed" else time
    kept = time >= entry
    return Patients(
        time[kept],
        frame["died"].to_numpy(bool)[kept],
        frame.loc[kept, ["age", "stage"]].reset_index(drop=True),
        "months",
        time_is,
        "relative" if background else "all-cause",
        pd.Categorical(frame.loc[kept, "district"], ATLAS.areas),
        background * np.exp((frame["age"].to_numpy()[kept] - 60) / 12) if background else None,
        entry,
    )


def submodel_for(patients, priors="default", submodel="survival", **model):
    return submodels_of(Model(name="test", **model), priors, patients, ATLAS)[submodel]
