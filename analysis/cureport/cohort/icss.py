"""The International Cancer Survival Standards (Corazziari, Quinn and Capocaccia 2004, Eur J Cancer 40:2307)."""

import numpy as np
from numpy.typing import NDArray

AGE_GROUPS = ("15–44", "45–54", "55–64", "65–74", "75+")
FIRST_AGES = (15, 45, 55, 65, 75)
WEIGHTS = {
    1: (0.07, 0.12, 0.23, 0.29, 0.29),  # cancers that grow commoner with age
    2: (0.28, 0.17, 0.21, 0.20, 0.14),  # those about as common at every age
    3: (0.60, 0.10, 0.10, 0.10, 0.10),  # those of young adults
}
# SEER's site groups, by how their names begin. Every other site takes standard 1.
SITES = {
    2: ("nasopharynx", "soft tissue", "melanoma", "cervix", "brain", "thyroid", "bones"),
    3: ("testis", "hodgkin", "acute lymph"),
}


def age_group(age: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each age's position in AGE_GROUPS, or -1 for children, whom the standards leave out."""
    return np.searchsorted(FIRST_AGES, age, side="right") - 1


def standard_for(site: str) -> int:
    return next((standard for standard, sites in SITES.items() if site.casefold().startswith(sites)), 1)


def patient_weights(age: NDArray[np.float64], standard: int) -> NDArray[np.float64] | None:
    """Weights that sum to 1 and give each age group its standard share. None if a group has nobody."""
    group = age_group(age)
    sizes = np.bincount(group[group >= 0], minlength=len(AGE_GROUPS))
    return np.where(group >= 0, (np.array(WEIGHTS[standard]) / sizes)[group], 0.0) if sizes.all() else None
