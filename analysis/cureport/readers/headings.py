"""What a column's name says of it."""

import re
from collections.abc import Iterable

NUMBERED = r"(id|identifier|no|nr|num|number|id number)"
# A patient's identifier, surest first.
ID = (
    rf"usubjid|pubcsnum|mrn|ssn|lopnr|pnr|personnummer|(nhs|chi) ?{NUMBERED}|(cases? )?submitter id|.*patient barcode",
    rf"(p|pt|pat|patient|subj|subject|person|participant) ?{NUMBERED}|patient|subject",
    r"id",
    rf"(cases )?(case|record) ?{NUMBERED}|study id",
)
TUMOUR_NUMBER = rf"(tumou?r|cancer|primary) ?({NUMBERED}|seq.*|order)|seq(uence)?( ?{NUMBERED})?( central)?"
TUMOUR = rf"{TUMOUR_NUMBER}|tumou?r|(primary |cancer |tumou?r )?site|topo.*|icd.*|laterality|.*(diagnosis|dx)( .*)?"
# What tells apart the rows of a file that has several for each patient.
KIND = r"paramcd|etype|endpoint|redcap event name|redcap repeat instrument|a?visit|trans|enum|(event|outcome) type"
COUNT = r"counts?|freq(uency)?|n|((n|no|num|number)( of)? ?)?(patients|cases|persons|people)"
AGE = r"(\w+ )?age( ?(at )?(dx|diag\w*|index|entry|baseline|rand\w*|surgery|initial .*))?( (in )?(years|yrs))?"
UNITS = {"days": r"days?\b", "months": r"months?\b|\bmos?\b", "years": r"(year|yr)s?\b"}


def words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()


def named(pattern: str, header: Iterable[str]) -> list[str]:
    return [name for name in header if re.fullmatch(pattern, words(name))]


def unit_named(name: str) -> str | None:
    units = [unit for unit, pattern in UNITS.items() if re.search(pattern, words(name))]
    return units[0] if len(units) == 1 else None
