"""Steps that take patients away by their outcome, which biases the survival of the rest."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cureport.cohort.steps import ABOVE_ZERO, COVARIATES_KNOWN, POSSIBLE, STATUS_KNOWN, TIME_KNOWN, Flow, label_of
from cureport.cohort.variables import Variables

NOTABLE, FEWEST = 0.05, 3  # of the events, or of the censored: what a step must remove to matter
LEAVE_OUT = 'To leave them out, add a [[select]] step that has variable = "{}" and {}.'


def lopsided(left: np.ndarray, stayed: np.ndarray) -> float | None:
    """The share lost of those with one outcome, if it matters, they are most of the leavers, and that is not chance.

    The arguments say who has that outcome.
    """
    lost, everyone = left.sum(), left.sum() + stayed.sum()
    if lost < max(FEWEST, NOTABLE * everyone) or lost <= 2 / 3 * len(left):
        return None
    chance = bdtrc(lost - 1, len(left), everyone / (len(left) + len(stayed)))
    return float(lost / everyone) if chance < 0.01 else None


def losses(flow: Flow, variables: Variables) -> tuple[list[str], list[str]]:
    """Doubts about the steps that nobody asked for, and remarks on the rest."""
    cases, study = variables.cases, variables.study
    event, stayed = cases.event.to_numpy(), flow.rows
    asked = {label_of(step, study) for variant in study.variants for step in variant.select}
    doubts: list[str] = []
    remarks: list[str] = []
    for step, left in zip(reversed(flow.steps), reversed(flow.left), strict=False):
        if len(left) and not study.is_bundled and step.label != POSSIBLE:
            own = (
                [] if cases.registry or step.label in asked else list(step_doubts(step.label, left, stayed, variables))
            )
            if not own and (share := lopsided(event[left] == 1, event[stayed] == 1)):
                remarks.append(f'The step "{step.label}" removes mostly patients with the event: {share:.0%} of them.')
            elif not own and step.label == ABOVE_ZERO and (deaths := int(event[left].sum())):
                remarks.append(f"Events at time 0, which the models cannot take, leave at a counted step: {deaths:,}.")
            doubts += own
        stayed = np.concatenate([stayed, left])
    return doubts, remarks[::-1]


def step_doubts(label: str, left: np.ndarray, stayed: np.ndarray, variables: Variables) -> Iterator[str]:
    cases, study, data = variables.cases, variables.study, variables.study.data
    event = cases.event.to_numpy()
    dead, living = (lopsided(event[left] == outcome, event[stayed] == outcome) for outcome in (1, 0))

    def removal(outcome: int) -> str:
        lost, whom = left[event[left] == outcome], "events" if outcome else "censored patients"
        everyone = len(lost) + (event[stayed] == outcome).sum()
        return (
            f'{cases.place(pd.Index(lost))}: the step "{label}" would remove {len(lost):,} of the {everyone:,} {whom}'
        )

    if label == TIME_KNOWN and (dead or living):
        other = (
            "If their time or date is in another column, name it as event_time under [data]."
            if dead
            else f'If "{data.time or data.end}" is given only at the event, name it as event_time under [data], and '
            f"the others' column as {'time' if data.time else 'end'}. If they were followed to a closing date, set "
            "cutoff and presumed_alive = true."
        )
        yield f"{removal(1 if dead else 0)}. {other} {LEAVE_OUT.format('follow_up', 'known = true')}"
    if label == STATUS_KNOWN and len(left) >= max(FEWEST, NOTABLE * len(stayed)) and (event[stayed] == 1).all():
        yield (
            f'{cases.place(pd.Index(left))}: "{data.event}" is unknown, and nobody is censored. If an empty cell means '
            f'censored, set censored_values = [""] under [data]. {LEAVE_OUT.format(data.event, "known = true")}'
        )
    if label == ABOVE_ZERO and (deaths := (event[left] == 1).sum()):
        whole = bool(data.time) and not (cases.time.iloc[stayed] % 1).any()
        unsaid = whole and cases.time_unit != "days" and data.time_is is None
        if unsaid or deaths >= max(FEWEST, NOTABLE * (deaths + (event[stayed] == 1).sum())):
            rounded = f'If times are whole {cases.time_unit} rounded down, set time_is = "completed" under [data]. '
            rounded = rounded if whole else 'To keep them, give whole days, with time_is = "completed" under [data]. '
            yield f"{removal(1)}, whose time is 0. {rounded}{LEAVE_OUT.format('follow_up', 'above = 0')}"
    if label == COVARIATES_KNOWN and not study.strata and max(dead or 0, living or 0) > 0.5:
        name = max(study.covariates, key=lambda name: variables[name].iloc[left].isna().sum())
        yield (
            f'{removal(1 if dead else 0)}, so "{name}" seems to be recorded according to the outcome. Leave it out of '
            f"the models. {LEAVE_OUT.format(name, 'known = true')}"
        )
