"""NAACCR items, from XML or from its flat form, as registry fields."""

import re
from collections.abc import Collection, Mapping
from datetime import date

import numpy as np
import pandas as pd

from cureport.readers.areas import STATES
from cureport.readers.log import Log
from cureport.readers.naaccr_xml import PATIENT
from cureport.readers.registry import Records
from cureport.readers.sheet import Sheet, key
from cureport.readers.survival_months import Dates, Tumours, survival_months
from cureport.readers.text import as_text, distinct, hashed, plain_codes, relabel, spread
from cureport.readers.variables import known, typed
from cureport.study.schema import Data

FIELDS = {
    "registry": ("registryId",),
    "sex": ("sex", "sexAssignedAtBirth"),
    "race_detail": ("race1",),
    "marital_status": ("maritalStatusAtDx",),
    "age": ("ageAtDiagnosis",),
    "sequence": ("sequenceNumberCentral",),
    "primary_site": ("primarySite",),
    "histology": ("histologicTypeIcdO3",),
    "behaviour": ("behaviorCodeIcdO3",),
    "grade": ("grade",),
    "grade_2018": ("derivedSummaryGrade2018", "gradePathological", "gradeClinical"),
    "summary_stage": ("derivedSummaryStage2018", "summaryStage2018", "derivedSs2000", "seerSummaryStage2000"),
    "reporting_source": ("typeOfReportingSource",),
    "cause": ("seerCauseSpecificCod",),
}
COUNTIES = ("countyAtDxAnalysis", "countyAtDx", *(f"countyAtDxGeocode{year}" for year in (2020, 2010, 2000, 1990)))
IDENTIFIER = "patientIdNumber"
DATES = ("dateOfBirth", "dateOfDiagnosis", "dateOfLastContact")
ITEMS = (
    *(item for items in FIELDS.values() for item in items),
    *COUNTIES,
    *DATES,
    *(f"surv{what}{how}" for what in ("Mos", "Flag") for how in ("ActiveFollowup", "PresumedAlive")),
    "addrAtDxState",
    "vitalStatus",
    "vitalStatusRecode",
)
PERSONAL = re.compile(
    r"name.*|addr(?!AtDx(State|Country)).*|.*text.*|telephone|socialSecurity.*|medica(lRecord|reBeneficiary).*"
    r"|patientId.*|patientSystemId.*|accessionNumber.*|dateOfBirth|followUpContact.*|latitude|longitude"
    r"|dcStateFileNumber|pathReportNumber.*|ehrReporting",
    re.IGNORECASE,
)
DATE = r"^(1[89]\d\d|20\d\d|9999|0000)(?:[-/]?(\d\d)(?:[-/]?(\d\d))?)?(?: 00:00:00)?$"


def is_flat_naaccr(opening: bytes) -> bool:
    """Records of thousands of characters, with their type at position 1 and their version at 17 to 19."""
    return bool(re.match(rb"[ICAMU][^,;\t|\r\n]{15}1[0-8]\d[^\t\r\n]{1500}", opening))


def is_naaccr(sheet: Sheet) -> bool:
    return sum(bool(sheet.matches(item)) for item in ITEMS if item not in ("sex", "grade")) > 1 and any(
        sheet.matches(item) for item in ("dateOfDiagnosis", "survMosActiveFollowup", "survMosPresumedAlive")
    )


def refuse_personal(names: Collection[str], log: Log) -> None:
    for name in names:
        if PERSONAL.fullmatch(key(name)):
            log.problem(f'"{name}" can identify a patient, and is never read. Remove it from the study.')
    log.stop_on_problems()


def read_naaccr(sheet: Sheet, data: Data, others: Collection[str], log: Log) -> Records:
    refuse_personal(others, log)
    columns = sheet.columns((), [*ITEMS, IDENTIFIER, PATIENT, *others], log)
    items = {item: known(columns[item], data) for item in ITEMS if item in columns}
    rows = next(iter(columns.values())).index
    blank = pd.Series(pd.Categorical.from_codes(np.full(len(rows), -1), pd.Index([], dtype="str")), rows)
    items = {item: items.get(item, blank.rename(item)) for item in ITEMS}
    birth, diagnosis, contact = (read_dates(items[item], log) for item in DATES)
    identifier = as_text(columns[IDENTIFIER]) if IDENTIFIER in columns else blank
    tumours = Tumours(
        patient=patients(columns.get(PATIENT, identifier), birth, contact),
        sequence=number(items["sequenceNumberCentral"]),
        birth=birth,
        diagnosis=diagnosis,
        last_contact=contact,
        alive=number(either(items["vitalStatus"], items["vitalStatusRecode"])) == 1,
        found_at_death=np.isin(number(items["typeOfReportingSource"]), (6, 7)),
    )
    fields = {field: [items[item] for item in names] for field, names in FIELDS.items()}
    fields |= {field: [column] for field, column in follow_up(items, tumours, data, log).items()}
    for part in ("year", "month"):
        fields[part] = [
            as_text(pd.Series(getattr(diagnosis, part), rows, name="dateOfDiagnosis").where(lambda n: n > 0))
        ]
    fields["county"] = [county(items["addrAtDxState"], items[item]) for item in COUNTIES]
    if items["addrAtDxState"].isna().all() and any(items[item].notna().any() for item in COUNTIES):
        log.remarks.append(f"{log.file} has counties but no addrAtDxState, without which they cannot be placed.")
    extra = typed({name: columns[name] for name in others if name in columns}, sheet, data, log)
    return Records(
        "NAACCR XML" if sheet.format == "XML" else "NAACCR flat file", fields, extra, patient=hashed([identifier])
    )


def number(column: pd.Series) -> np.ndarray:
    return spread(column, pd.to_numeric(plain_codes(distinct(column)), errors="coerce").astype(float)).to_numpy()


def either(first: pd.Series, second: pd.Series) -> pd.Series:
    levels = first.cat.categories.union(second.cat.categories)
    return first.cat.set_categories(levels).fillna(second.cat.set_categories(levels))


def patients(identifier: pd.Series, birth: Dates, contact: Dates) -> np.ndarray:
    """A number for each patient. Registries reuse each other's ids, so the patient's dates must agree too."""
    codes = pd.factorize(identifier)[0]
    keys = [np.where(codes < 0, -1 - np.arange(len(codes)), codes)]
    keys += [dates.year * 10_000 + dates.month * 100 + dates.day for dates in (birth, contact)]
    return pd.Series(codes).groupby(keys, sort=False).ngroup().to_numpy()


def read_dates(column: pd.Series, log: Log) -> Dates:
    parts = plain_codes(distinct(column)).str.extract(DATE).astype(float)
    log.problem_at(
        column.index[spread(column, parts[0].isna(), False)],
        f'"{column.name}" is not a NAACCR date. Write it as YYYYMMDD, YYYYMM or YYYY, or leave it empty.',
    )
    digits = parts.fillna(0).to_numpy() @ [10_000, 100, 1] * (parts[0] < 9999)
    future = digits > int(f"{date.today():%Y%m%d}") + 1  # it is already tomorrow somewhere
    if (count := spread(column, future, False).sum()) > 0:
        log.remarks.append(f'{log.file}: records whose "{column.name}" is in the future, and so unknown: {count:,}.')
    return Dates.from_digits(spread(column, digits.mask(future, 0), 0).to_numpy(np.int32))


def county(state: pd.Series, code: pd.Series) -> pd.Series:
    """Five digits. A resident of another country has none."""
    state = relabel(state, distinct(state).str.upper().map(STATES | {fips: fips for fips in STATES.values()}))
    code = relabel(code, plain_codes(distinct(code)).str.zfill(3))
    return (state.astype("str") + code.astype("str")).astype("category").rename(code.name)


def follow_up(items: Mapping[str, pd.Series], tumours: Tumours, data: Data, log: Log) -> dict[str, pd.Series]:
    """Months, flag and vital status: the file's own where it has them and the study sets no cut-off."""
    how = "PresumedAlive" if data.presumed_alive else "ActiveFollowup"
    months, flag = items[f"survMos{how}"], items[f"survFlag{how}"]
    stored = months.notna().to_numpy() & (data.cutoff is None)
    if not stored.any():
        if data.presumed_alive and not data.cutoff:
            log.problem("presumed_alive needs the year in which follow-up ends. Set cutoff under [data].")
        for item in DATES[1:]:
            if items[item].isna().all():
                log.problem(f'there is no "{item}" to compute survival from. Export the data again with it.')
        years = tumours.diagnosis.year[tumours.diagnosis.year > 0]
        if data.closing_date and years.size and not years.min() <= data.closing_date.year <= date.today().year:
            log.problem(
                f"cutoff = {data.cutoff} is before every diagnosis, or in the future. Give the last year followed."
            )
        log.stop_on_problems()
    computed = survival_months(tumours, data.closing_date, data.presumed_alive)
    diagnosis, contact = tumours.diagnosis, tumours.last_contact
    if backwards := (~stored & (contact.year > 0) & (diagnosis.limits()[0] > contact.limits()[1])).sum():
        log.remarks.append(
            f"{log.file}: records with last contact before diagnosis, and so no survival: {backwards:,}."
        )
    status, recode = items["vitalStatus"], items["vitalStatusRecode"]
    # Stored months stop at the registry's own cut-off. Whoever was seen well after them was alive then.
    outlived = stored & (computed.flag == 1) & (computed.months > number(months) + 1)
    alive = text(np.ones(len(status), int), status).where(computed.alive_at_cutoff | outlived)
    usable = ~stored & bool(data.cutoff or not data.presumed_alive)
    if usable.any():
        presumed = ", and patients not known to have died were presumed alive until then" * data.presumed_alive
        log.notes.append(f"Survival months were computed from dates by SEER's rule, to {data.closing_words}{presumed}.")
    return {
        "months": either(months.where(stored), text(computed.months, months).where(usable)),
        "flag": either(flag.where(stored), text(computed.flag, flag).where(~stored | (computed.flag != 9))),
        "vital_status": either(either(recode.where(stored), alive), either(status, recode)).rename("vitalStatus"),
    }


def text(values: np.ndarray, like: pd.Series) -> pd.Series:
    return as_text(pd.Series(values, like.index, name=like.name))
