"""A first study of a registry's file."""

from collections.abc import Sequence
from pathlib import Path

from cureport.readers import read_cases
from cureport.readers.registry import VARIABLES
from cureport.starter.covariates import choose_covariates, is_on_county_map, keep_commonest_site
from cureport.starter.draft import Draft
from cureport.study.schema import Data

COVARIATES = ("age", "summary_stage", "historic_stage", "sex", "race", "marital_status")
STEPS = (
    ("Malignant tumours", "behaviour_recode", "Malignant"),
    ("First primary cancers", "first_primary", "Yes"),
    ("Diagnosed before death", "death_certificate_only", "No"),
)


def draft_registry(draft: Draft, paths: Sequence[Path]) -> None:
    cases = read_cases(Data(path=tuple(paths)), (), VARIABLES)
    columns = cases.variables[cases.time.notna() & cases.event.notna()]
    draft.lines.append(f"# {cases.format}: follow-up, vital status and county need no naming.")
    draft.lines.append('# endpoint = "cause-specific"  # to censor deaths from other causes')
    for label, name, keep in STEPS:
        if name in columns and (kept := columns[name] == keep).any():
            draft.step(label, name, keep=[keep])
            columns = columns[kept]
    several_sites = "site" in columns and columns["site"].nunique() > 1
    if several_sites:
        columns = columns[keep_commonest_site(draft, "site", columns["site"])]
    names = [name for name in COVARIATES if name in columns]
    if "summary_stage" in names and columns["summary_stage"].notna().mean() >= 0.8:
        names = [name for name in names if name != "historic_stage"]
    choose_covariates(draft, columns[names], cases.event[columns.index])
    draft.spare = [name for name in columns if name not in draft.covariates]
    draft.mapped = cases.area is not None and is_on_county_map(cases.area[columns.index])
    draft.offer("Relative survival, against the US life table or your own:", "background", table="us")
    draft.offer("A chapter for each group:", "strata", by=["site", "sex"] if several_sites else ["sex"])
