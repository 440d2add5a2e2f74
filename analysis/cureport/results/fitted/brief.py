"""All that one stratum's findings depend on. A change to anything else, such as the title, refits nothing."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cureport.cohort import icss
from cureport.cohort.expected import Expected
from cureport.cohort.patients import Patients
from cureport.cohort.selection import Cohort, Selection
from cureport.geography.atlas import Atlas
from cureport.models.rows import Floats
from cureport.results.groups import groups
from cureport.results.timeline import timeline
from cureport.study.schema import Model, Priors, Sampler


@dataclass(frozen=True)
class Brief:
    stratum: str
    alone: bool  # whether it is the whole study, and not one of its strata
    patients: Patients
    atlas: Atlas | None
    models: tuple[Model, ...]
    priors: Priors
    sampler: Sampler
    seed: int
    featured: str | None
    sensitivity: tuple[Priors, ...] | None
    groups: dict[str, pd.Categorical]
    age_weights: Floats | None
    expected: Expected | None
    follow_up_end: float  # a round time, and no patient's own

    def priors_of(self, model: Model) -> Priors:
        return model.priors or self.priors

    def other_priors(self, model: Model) -> tuple[Priors, ...]:
        own = self.priors_of(model)
        usual: tuple[Priors, ...] = ("wide", "narrow") if own == "default" else ("default", "wide")
        return tuple(dict.fromkeys(p for p in (usual if self.sensitivity is None else self.sensitivity) if p != own))

    def curve_times(self) -> Floats:
        """Closest together at first, where survival falls fastest, and running on past the end of follow-up."""
        return 1.5 * self.follow_up_end * np.linspace(0, 1, 41) ** 1.5


def brief_of(cohort: Cohort, selection: Selection) -> Brief:
    study, patients = cohort.study, cohort.patients
    standardised = cohort.age is not None and cohort.icss is not None
    return Brief(
        stratum=cohort.stratum,
        alone=selection.study.strata is None,
        patients=patients,
        atlas=selection.atlas and replace(selection.atlas, shapes=None),
        models=study.model,
        priors=study.priors,
        sampler=study.sampler,
        seed=study.seed,
        featured=study.report.model,
        sensitivity=study.report.sensitivity,
        groups=groups(cohort),
        age_weights=icss.patient_weights(cohort.age, cohort.icss) if standardised else None,  # type: ignore[arg-type]
        expected=cohort.expected,
        follow_up_end=timeline(patients, selection.min_cell).end or 1.0,
    )
