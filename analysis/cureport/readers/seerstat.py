"""SEER*Stat case listings."""

import re
from collections.abc import Collection, Sequence

from cureport.errors import InputError
from cureport.readers.codes import squeezed
from cureport.readers.dictionary import Dictionary
from cureport.readers.log import Log
from cureport.readers.registry import Records
from cureport.readers.sheet import Sheet
from cureport.readers.text import as_text, hashed, without
from cureport.readers.variables import typed
from cureport.study.schema import Data

# Each field's columns, best first, without the years that end their names and change between releases.
COLUMNS = {
    "registry": ("SEER registry", "SEER registry (with CA and GA as whole states)"),
    "county": ("State-county", "State-county recode", "County"),
    "year": ("Year of diagnosis",),
    "month": ("Month of diagnosis", "Month of diagnosis recode"),
    "age": ("Age at diagnosis", "Age recode with single ages and"),
    "age_band": ("Age recode with <1 year olds and", "Age recode with <1 year olds"),
    "sex": ("Sex",),
    "race_recode": ("Race recode (White, Black, Other)", "Race recode (W, B, AI, API)"),
    "race_detail": ("Race/ethnicity",),
    "race_origin": (
        "Race and origin recode (NHW, NHB, NHAIAN, NHAPI, Hispanic)",
        "Race and origin (recommended by SEER)",
    ),
    "marital_status": ("Marital status at diagnosis",),
    "primary_site": ("Primary Site", "Primary Site - labeled"),
    "histology": ("Histologic Type ICD-O-3", "ICD-O-3 Hist/behav", "ICD-O-3 Hist/behav, malignant"),
    "site_recode": ("Site recode ICD-O-3/WHO 2008", "Site rec ICD-O-3/WHO 2008 (individual sites only)"),
    "site_2023": ("Site recode ICD-O-3 2023 Revision",),
    "behaviour": ("Behavior code ICD-O-3", "Behavior recode for analysis"),
    "historic_stage": ("SEER historic stage A",),
    "summary_stage": (
        "Combined Summary Stage",
        "Combined Summary Stage with Expanded Regional Codes",
        "SEER Combined Summary Stage 2000",
        "Summary stage 2000",
    ),
    "grade": ("Grade", "Grade (thru", "Grade Recode (thru"),
    "grade_2018": ("Derived Summary Grade 2018", "Grade Pathological", "Grade Clinical"),
    "months": ("Survival months", "Survival time recode (total # of months)"),
    "flag": ("Survival months flag",),
    "vital_status": ("Vital status recode (study cutoff used)", "Vital status recode"),
    "cause": ("SEER cause-specific death classification",),
    "sequence": ("Sequence number",),
    "reporting_source": ("Type of Reporting Source",),
}
SUMMARY_COLUMNS = (
    "count",
    "population",
    "rate",
    "cruderate",
    "ageadjustedrate",
    "interval",
    "aliveatstart",
    "pagetype",
)
PATIENT = "Patient ID"
CUT_AT = 25  # SAS and Stata cut names short, but not this short
ONE_DIGIT = ("historic_stage", "summary_stage", "grade", "marital_status")  # unformatted, their blank is 14


def is_named(heading: str, name: str) -> bool:
    """Whether a heading is this name, perhaps after R, SAS or Stata changed its punctuation or cut it short."""
    heading, name = squeezed(heading), squeezed(name)
    return bool(re.fullmatch(rf"{name}(\d{{2,}})?", heading)) or (len(heading) >= CUT_AT and name.startswith(heading))


def recognise(header: Sequence[str]) -> dict[str, list[str]]:
    """The headings that can give each field."""
    found = {
        field: [heading for name in names for heading in header if is_named(heading, name)]
        for field, names in COLUMNS.items()
    }
    return {field: list(dict.fromkeys(headings)) for field, headings in found.items() if headings}


def is_listing(header: Sequence[str]) -> bool:
    """Whether a header has a name that only SEER*Stat would give."""
    found = recognise(header)
    return any(
        "recode" in heading.lower() or "seer" in heading.lower() for names in found.values() for heading in names
    )


def refuse_summary(header: Sequence[str], log: Log) -> None:
    statistics = [heading for heading in header if squeezed(heading) in SUMMARY_COLUMNS]
    found = recognise(header)
    tabulated = "months" not in found and found.keys() & {"year", "primary_site"}
    if len(statistics) > 2 or (statistics and (tabulated or is_listing(header))):
        raise InputError(
            f'{log.file} is a summary table, not a case listing: it has a column "{statistics[0]}", and its rows are '
            "not patients. In SEER*Stat, export the matrix of a Case Listing session."
        )


def read_listing(sheet: Sheet, dictionary: Dictionary | None, data: Data, others: Collection[str], log: Log) -> Records:
    found = recognise(sheet.header)
    columns = sheet.columns([heading for headings in found.values() for heading in headings], [*others, PATIENT], log)
    coded = {squeezed(name) for name in dictionary.unformatted} if dictionary else set()
    fields = {
        field: [
            without(as_text(columns[heading]), ["14"] if field in ONE_DIGIT and squeezed(heading) in coded else [])
            for heading in headings
            if heading in columns
        ]
        for field, headings in found.items()
    }
    if dictionary and dictionary.database:
        log.notes.append(f"The SEER*Stat database is “{dictionary.database}”.")
    return Records(
        "SEER*Stat case listing",
        fields,
        typed({name: columns[name] for name in others if name in columns}, sheet, data, log),
        labelled=[heading for heading in sheet.header if squeezed(heading) not in coded],
        patient=hashed([as_text(columns[PATIENT])]) if PATIENT in columns else None,
    )
