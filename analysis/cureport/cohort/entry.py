"""Delayed entry: when each patient came under observation, and from when the cohort's survival can be observed."""

import numpy as np
from numpy.typing import NDArray

from cureport.cohort.patients import Patients

ROUND_NUMBERS = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])
ENTERED = 10  # patients, before a product limit is stable
MOMENT = 0.02  # of the median follow-up


def rounded_up(value: float) -> float:
    options = (ROUND_NUMBERS * 10 ** np.floor(np.log10(value))).round(12)
    return float(options[options >= value * (1 - 1e-9)][0])


def when_entered(entries: NDArray[np.float64], count: int) -> float:
    """When so many had, or half of a smaller group."""
    return float(np.sort(entries)[min(count, -(-len(entries) // 2)) - 1]) if len(entries) else 0.0


def first_observed(patients: Patients, min_cell: int) -> float:
    """A round time by which enough had entered. If that took only a moment, with no event in it, it is the start."""
    if patients.entries is None or (enough := when_entered(patients.entries, max(ENTERED, min_cell))) <= patients.entry:
        return patients.entry
    start = float(np.ceil(enough)) if patients.time_is == "completed" else rounded_up(enough)
    uneventful = not (patients.event & (patients.time <= start)).any()
    return patients.entry if uneventful and start < MOMENT * np.median(patients.exits) else start
