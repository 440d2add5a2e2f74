"""Notes and messages, which are written before the gate. The report's own sentences are written after it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from cureport.results.model_results import Analysis
from cureport.study.schema import Study

QUOTATION = r'"[^"]*"|“[^”]*”'  # of a name: a column's, a level's, a model's or a database's
NUMBER = r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?(?![^\W\d]|\d)"
YEAR = r"(18|19|20|21)\d\d"


@dataclass(frozen=True)
class Censor:
    """A text may hold a year, or a number that the study file gives. Any other could have come from the patients."""

    study: Study

    @cached_property
    def public(self) -> set[float]:
        return {
            as_number(found)
            for found in re.findall(NUMBER, self.study.model_dump_json(exclude_defaults=True).replace(",", " "))
        }

    def text(self, text: str) -> str:
        def checked(found: re.Match[str]) -> str:
            allowed = found["name"] or re.fullmatch(YEAR, found[0]) or as_number(found[0]) in self.public
            return found[0] if allowed else "[hidden]"

        return re.sub(f"(?P<name>{QUOTATION})|{NUMBER}", checked, text)

    def analysis(self, analysis: Analysis) -> Analysis:
        return replace(
            analysis,
            failures={what: self.text(why) for what, why in analysis.failures.items()},
            choice=self.text(analysis.choice),
            reasons=tuple(map(self.text, analysis.reasons)),
        )


def as_number(text: str) -> float:
    return float(text.replace(",", ""))
