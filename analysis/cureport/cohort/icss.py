"""The International Cancer Survival Standards (Corazziari, Quinn and Capocaccia 2004, Eur J Cancer 40:2307)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.readers.sites import span
from cureport.study.schema import Standard

MIN_PATIENTS = 10  # in every age group, or a few patients would carry up to 60% of the weight


@dataclass(frozen=True)
class AgeStandard:
    name: str
    weights: tuple[float, ...]
    first_ages: tuple[int, ...] = (15, 45, 55, 65, 75)

    def age_groups(self, age: NDArray[np.float64]) -> pd.Categorical:
        """Children have none: the standards leave them out."""
        return pd.Categorical.from_codes(np.searchsorted(self.first_ages, age, side="right") - 1, self.first_ages)

    def patient_weights(
        self, age: NDArray[np.float64], within: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64] | None:
        """Weights that sum to 1 and give each age group its standard share. None if a group is too small.

        Inside a group they are equal, or in proportion to `within`.
        """
        groups = self.age_groups(age)
        if groups.value_counts().min() < MIN_PATIENTS:
            return None
        within = (groups.codes >= 0) * (1.0 if within is None else within)
        group = groups.codes.clip(0)
        return within * (self.weights / np.bincount(group, within))[group]


STANDARDS: dict[Standard, AgeStandard] = {
    1: AgeStandard("ICSS 1", (0.07, 0.12, 0.23, 0.29, 0.29)),  # cancers that grow commoner with age
    2: AgeStandard("ICSS 2", (0.28, 0.17, 0.21, 0.20, 0.14)),  # those about as common at every age
    3: AgeStandard("ICSS 3", (0.60, 0.10, 0.10, 0.10, 0.10)),  # those of young adults
    "prostate": AgeStandard("ICSS prostate", (0.19, 0.23, 0.29, 0.23, 0.06), (15, 55, 65, 75, 85)),
}
# The first pattern found in a site's name decides, so names that hold another site's come first.
NAMES: tuple[tuple[Standard, str], ...] = (
    (1, r"non\W?(hodgkin|melanoma|epithelial)|choroid|uvea|ocular|\beye\b|o?esophag|parathyr|marrow|head|lymph node"),
    (1, r"\ball (cancer|site|malign|neoplasm|tumo)|\b(excluding|except|other than)\b.*melanoma"),
    ("prostate", r"prostat"),
    (3, r"\btest(is|es|ic)|hodgkin|acute lymph"),
    (2, r"nasophar|soft.tissue|connective|melanoma|cervi[xc]|brain|nervous system|\bcns\b|glio(ma|blast)|thyroid"),
    (2, r"\bbones?\b|osteosarc"),
    (
        1,
        r"\blip\b|tongue|saliva|\boral\b|mouth|tonsil|pharyn|stomach|gastri|intestin|bowel|colo[nr]|c(a)?ecum|appendi"
        r"|\brect(um|al|osig)|\ban(us|al)\b|liver|hepat|bil(e|iary)|bladder|pancrea|periton|digestive|\bnose\b|nasal"
        r"|laryn|lung|bronch|pleura|trachea|mesotheli|breast|corpus|uter(us|i)|endometri|womb|ovar|vagin|vulva|peni[sl]"
        r"|heart|mediastin|genital|urin|uret|kidney|renal|endocrine|thymus|lymphoma|\bnhl\b|myelo|leuk|kaposi|miscellaneous",
    ),
)
# ICD-10's categories, without their C. Any other takes standard 1.
CODES: dict[Standard, str] = {"prostate": "61", 3: "62 81", 2: "11 40-41 43 47 49 53 70-73"}
CODE = re.compile(r"\bC(\d\d)(?:\.?(\d))?(?:\s*[-–]\s*C?(\d\d))?", re.IGNORECASE)


def standard_for(site: str) -> Standard | None:
    """By the site's English name, or else by its ICD-10 codes. None if neither is recognised."""
    if named := next((standard for standard, pattern in NAMES if re.search(pattern, site, re.IGNORECASE)), None):
        return named
    found: list[Standard] = []
    for first, subcategory, last in CODE.findall(site):
        for category in span(f"{first}-{last}"):
            coded = [standard for standard, codes in CODES.items() if category in span(codes)]
            found += [3] if (category, subcategory) == (91, "0") else coded or [1]  # acute lymphoblastic leukaemia
    return in_common(found) if found else None


def in_common(standards: Iterable[Standard]) -> Standard:
    """A mixture of sites takes standard 1, as all cancers together do."""
    first, *others = set(standards)
    return 1 if others else first
