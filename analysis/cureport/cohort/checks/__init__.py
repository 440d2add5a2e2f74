"""What is implausible in a cohort. A doubt says where, the likely cause, and the line of the study that settles it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cureport.cohort.checks.background import given_hazard, no_excess, unit_doubts
from cureport.cohort.checks.dates import date_doubts, impossible
from cureport.cohort.checks.losses import losses
from cureport.cohort.checks.outcome import entry_doubts, reversed_status, time_doubts, unit_remarks
from cureport.cohort.checks.repeats import copies, mixed_endpoints, repeats
from cureport.cohort.checks.sentinels import variable_doubts
from cureport.cohort.variables import Variables
from cureport.errors import InputError

__all__ = ["Doubts", "given_hazard", "losses", "no_excess", "possible_records", "unit_doubts"]


@dataclass
class Doubts:
    strict: bool
    open: list[str]
    remarks: list[str] = field(default_factory=list)

    def settle(self, more: Iterable[str]) -> None:
        self.open += more
        if self.strict and self.open:
            raise InputError("\n".join(dict.fromkeys(self.open)))


def possible_records(variables: Variables, rows: np.ndarray, doubts: Doubts) -> np.ndarray:
    """Checks the records that the study selects. For each record read, whether it could be a patient's."""
    repeated, remarks = repeats(variables, rows)
    repeated = repeated or [*mixed_endpoints(variables, rows), *copies(variables, rows)]
    values = [*time_doubts(variables, rows), *date_doubts(variables, rows), *variable_doubts(variables, rows)]
    values += entry_doubts(variables, rows)
    wrong, too_many, few = impossible(variables, rows)
    doubts.remarks += [*remarks, *few, *unit_remarks(variables)]
    # A code for unknown also makes its record impossible, and is the better explanation.
    doubts.settle([*repeated, *reversed_status(variables, rows), *(values or too_many)])
    return ~wrong
