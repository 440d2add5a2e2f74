"""cureport itself, laid out as a clone, so that its own run.py sets it up."""

import re
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from cureport.places import BUNDLED, PACKAGE
from cureport.study import BUNDLED_STUDIES

PINS = "constraints.txt"
# Named one by one, since someone who works in a clone may well keep patients' files in its data folder.
FILES = (
    *("run.py", "pyproject.toml", "README.md", "LICENSE", "CITATION.cff", "_quarto.yml", PINS),
    *("data/README.md", "data/LICENSE.lifelines", "data/make.py", "data/german_breast_cancer.csv"),
    *("data/us_counties.parquet", "data/us_life_table.csv.gz"),
    *(f"reports/{name}.toml" for name in BUNDLED_STUDIES),
)
PATTERNS = (
    *("reports/simulation-*.toml", "templates/**/*.jinja", "templates/styles/*"),
    *("templates/word/**/*.xml", "templates/word/**/*.rels"),
)


def modules() -> dict[str, Path]:
    paths = (path for path in sorted(PACKAGE.rglob("*.py")) if not path.is_relative_to(PACKAGE / "bundled"))
    return {f"analysis/cureport/{path.relative_to(PACKAGE).as_posix()}": path for path in paths}


def code_files() -> dict[str, Path | bytes]:
    paths = [*(BUNDLED / name for name in FILES), *(path for each in PATTERNS for path in sorted(BUNDLED.glob(each)))]
    return {**modules(), **{path.relative_to(BUNDLED).as_posix(): path for path in paths}, PINS: pins().encode()}


def pins() -> str:
    """cureport's pins, except that the versions which really ran come first."""

    def installed(pin: re.Match[str]) -> str:
        try:
            return f"{pin[1]}=={version(pin[1])}"
        except PackageNotFoundError:
            return pin[0]

    return re.sub(r"(?m)^([\w.-]+)==[^\s;]+", installed, (BUNDLED / PINS).read_text(encoding="utf-8"))
