"""How a model's covariates are spelt: `age`, `stage:age`, `spline(age, 3)`."""

import re
import unicodedata
from dataclasses import dataclass

SPLINE = re.compile(r"spline\(\s*(.+?)\s*(?:,\s*(\d+)\s*)?\)", re.IGNORECASE)


@dataclass(frozen=True)
class Factor:
    variable: str
    spline_columns: int | None = None


def factors(covariate: str) -> tuple[Factor, ...]:
    """The factors whose product is this covariate."""
    pieces = [piece.strip() for piece in covariate.split(":")]
    return tuple(
        Factor(spline[1], int(spline[2] or 3)) if (spline := SPLINE.fullmatch(piece)) else Factor(piece)
        for piece in pieces
    )


def folded(name: str) -> str:
    """A variable's name without the differences of case and spacing that do not matter."""
    return re.sub(r"[\s_.-]+", "", level_key(name))


def level_key(text: str) -> str:
    """A code without the differences of case, spacing and Unicode form that do not matter."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
