"""Why a model was featured, why something failed, and why the verdict is what it is."""

from collections.abc import Iterable

from cureport.errors import InputError
from cureport.results.model_results import Ground, Rule
from cureport.study.schema import Endpoint

RULES: dict[Rule, str] = {
    "none converged": "No model converged, so none is chosen. One is shown for diagnosis only.",
    "named": "The study names this model as the one to feature.",
    "alone": "It is the study's only model.",
    "simplest": "It is the simplest converged model within one standard error of the best leave-one-out score.",
}
GROUNDS: dict[Ground, str] = {
    "plateau": "{Events} had all but stopped, well before follow-up ended.",
    "deaths go on": "{Events} were still going on towards the end of follow-up.",
    "no fall": "The rate of {events} had not clearly fallen from what it was earlier.",
    "few left": "Too few patients outlived the {events} to tell them from none.",
    "slow deaths": "{Events} had slowed, but had not stopped.",
    "uncertain": "Too few patients were followed long enough to rule out further {events}.",
    "late fit unconverged": "The fit that measures the late {events} did not converge.",
    "unconverged": "The featured model did not converge.",
    "misfit": "The featured model misses the observed survival.",
    "extrapolates": "The featured model’s survival goes on falling after follow-up ends.",
    "priors": "The cure fraction moves by five percentage points or more under other priors.",
}


def why_chosen(rule: Rule, named: str | None) -> str:
    passed_over = f"The study names {named}, which gave no converged fit. " if named and rule == "simplest" else ""
    return passed_over + RULES[rule]


def why_it_failed(error: BaseException) -> str:
    """An unforeseen error's own words could hold a path or a value, so they reach the terminal only."""
    return str(error) if isinstance(error, InputError) else f"It stopped with a {type(error).__name__}."


def reasons(grounds: Iterable[Ground], endpoint: Endpoint) -> tuple[str, ...]:
    events = "excess deaths" if endpoint == "relative" else "events"
    return tuple(GROUNDS[ground].format(events=events, Events=events.capitalize()) for ground in grounds)
