"""Can the data show cure? docs/validation.md gives the error rates of the rule."""

from dataclasses import dataclass

import numpy as np

from cureport.results.fitted.late_hazard import Interval, LateHazard
from cureport.results.model_results import Ground, Verdict

# Hazards a year. EUROCARE calls a group cured once five-year conditional survival passes 95%, which is about 1%.
NEGLIGIBLE, RARE, GOING_ON, COMMON = 0.003, 0.012, 0.02, 0.03
FALL = 1 / 3  # a plateau's hazard is under this share of the earlier one
LEAST_CURE = 0.025
STABLE = 0.05  # the most that a supported cure fraction may rest on extrapolation, or on the priors
FURTHER_YEARS = 10


@dataclass(frozen=True)
class Claim:
    """What one fitted model says of all the patients."""

    converged: bool
    misfit: bool
    survival: Interval  # at the end of follow-up
    cure: tuple[Interval, ...]  # under its own priors and then under others; empty if it has no cure


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    grounds: tuple[Ground, ...]
    cure_range: tuple[float, float]


def holding(conditions: dict[Ground, bool]) -> tuple[Ground, ...]:
    return tuple(ground for ground, holds in conditions.items() if holds)


def flaws(claim: Claim) -> tuple[Ground, ...]:
    if not claim.converged or claim.misfit:
        return ("misfit",) if claim.converged else ("unconverged",)
    means = [each.mean for each in claim.cure] or [claim.survival.mean]
    return holding(
        {"extrapolates": claim.survival.mean - means[0] >= STABLE, "priors": max(means) - min(means) >= STABLE}
    )


def judge(late: LateHazard, claim: Claim | None = None) -> Judgement:
    """A fitted model can only lower the late hazard's verdict.

    The range runs down from survival at the end of follow-up to what would be left of it after FURTHER_YEARS more at
    the late hazard's upper limit, and takes in the model's own intervals. With no plateau it runs down to nobody.
    """
    rate, sound = late.rate, claim if claim and claim.converged else None
    at_end, cure = [late.survival, *([sound.survival] if sound else [])], sound.cure if sound else ()
    highest = max(each.upper for each in (*at_end, *cure))
    left = np.exp(-FURTHER_YEARS * rate.upper) * min(each.lower for each in at_end)
    lowest = float(min([left, *(each.lower for each in cure)]))
    if rate.lower >= GOING_ON or rate.mean >= COMMON:
        return Judgement("not supported", ("deaths go on",), (0.0, highest))
    if against := holding({"no fall": rate.mean > FALL * late.earlier, "few left": late.survival.mean <= LEAST_CURE}):
        return Judgement("not supported", against, (0.0, highest))
    slow = rate.lower > NEGLIGIBLE
    uncertain = not slow and rate.upper >= RARE
    doubts = holding({"slow deaths": slow, "uncertain": uncertain, "late fit unconverged": not late.converged})
    grounds = (*(doubts or ("plateau",)), *(flaws(claim) if claim else ()))
    return Judgement("supported" if grounds == ("plateau",) else "model-dependent", grounds, (lowest, highest))
