"""SEER's fixed-width research files, from the November 2012 to the November 2018 submission."""

import re

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from cureport.errors import InputError
from cureport.readers.log import Log
from cureport.readers.registry import Records
from cureport.readers.text import as_text, distinct, spread

# Each field's name in SEER's layout, and its first and last position, from 1. None is over eight bytes.
LAYOUT = {
    "registry": ("REG", 11, 18),
    "marital_status": ("MAR_STAT", 19, 19),
    "race_detail": ("RACE1V", 20, 21),
    "sex": ("SEX", 24, 24),
    "age": ("AGE_DX", 25, 27),
    "sequence": ("SEQ_NUM", 35, 36),
    "month": ("MDXRECMP", 37, 38),
    "year": ("YEAR_DX", 39, 42),
    "primary_site": ("PRIMSITE", 43, 46),
    "histology": ("HISTO3V", 53, 56),
    "behaviour": ("BEHO3V", 57, 57),
    "grade": ("GRADE", 58, 58),
    "reporting_source": ("REPT_SRC", 60, 60),
    "site_recode": ("SITERWHO", 199, 203),
    "race_recode": ("RAC_RECA", 233, 233),
    "historic_stage": ("HST_STGA", 236, 236),
    "county": ("ST_CNTY", 246, 250),
    "vital_status": ("STAT_REC", 265, 265),
    "summary_stage": ("SUMM2K", 267, 267),
    "cause": ("VSRTSADX", 272, 272),
    "months": ("SRV_TIME_MON", 301, 304),
    "flag": ("SRV_TIME_MON_FLAG", 305, 305),
}
SHORTEST = max(last for _, _, last in LAYOUT.values())
LONGEST = 2 * SHORTEST - 1  # anything longer is two records on one line
RECORD = re.compile(rb"(?m)(?:^|\r)\w{8}00000015\d\d")


def is_fixed_width(opening: bytes) -> bool:
    return bool(RECORD.search(opening))


def read_fixed_width(text: bytes, log: Log) -> Records:
    buffer = np.frombuffer(text, np.uint8)
    starts, lines = whole_records(text, log)
    fields = {}
    for field, (name, first, last) in LAYOUT.items():
        # Eight bytes make one integer, and integers are far quicker to tell apart than strings.
        packed = sliding_window_view(buffer, 8)[starts + last - 8].view("<u8").ravel()
        codes, values = pd.factorize(packed >> np.uint64(8 * (8 - (last - first + 1))))
        labels = [int(value).to_bytes(last - first + 1, "little").decode("latin-1") for value in values]
        fields[field] = as_text(pd.Series(pd.Categorical.from_codes(codes, labels), index=lines, name=name))
    shifted = ~(fits(fields["year"], r"\d{4}") & fits(fields["primary_site"], r"[Cc]\d{3}"))
    log.problem_at(
        lines[shifted], "the record has no year and site at positions 39 to 46. Restore the file as SEER released it."
    )
    if not fits(fields["months"], r"\d{1,4}").any():
        raise older_layout(log)
    patient = pd.Series(sliding_window_view(buffer, 8)[starts].view("<u8").ravel(), lines, "UInt64", "PUBCSNUM")
    fitting = {field: [column[~shifted]] for field, column in fields.items()}
    return Records("SEER fixed-width", fitting, patient=patient[~shifted])


def fits(column: pd.Series, pattern: str) -> np.ndarray:
    return spread(column, distinct(column).str.fullmatch(pattern), False).to_numpy()


def whole_records(text: bytes, log: Log) -> tuple[np.ndarray, np.ndarray]:
    """Where each record of the right length starts, and its line number."""
    buffer = np.frombuffer(text, np.uint8)
    ends = np.append(np.flatnonzero(buffer == ord("\n" if b"\n" in text else "\r")), len(text))
    starts = np.append(0, ends[:-1] + 1)
    lengths = np.maximum(ends - starts - (buffer[ends - 1] == ord("\r")) * (b"\n" in text), 0)
    usual = int(np.bincount(np.minimum(lengths[lengths > 17], LONGEST + 1)).argmax())
    if not SHORTEST <= usual <= LONGEST and (lengths == usual).sum() > 1:
        raise older_layout(log)
    # An editor that trims trailing blanks leaves records of many lengths.
    uniform = SHORTEST <= usual <= LONGEST and (lengths == usual).sum() >= 0.75 * (lengths > 17).sum()
    shortest, longest = (usual, usual) if uniform else (SHORTEST, LONGEST)
    whole = (lengths >= shortest) & (lengths <= longest)
    wrong = []
    for i in np.flatnonzero(~whole):
        used = len(text[starts[i] : ends[i]].rstrip(b" \t\r\x1a"))
        whole[i] = 0 < used <= longest < lengths[i]
        if used and not whole[i]:
            wrong.append(i)
    if wrong:
        length = lengths[wrong[0]]
        log.problem_at(
            np.add(wrong, 1),
            f"the record is {'truncated' if length < shortest else 'too long'}: it has {length} characters, "
            f"not {max(usual, SHORTEST)}. Copy or unpack the file again.",
        )
    if not whole.any():
        log.stop_on_problems()
    return starts[whole], np.flatnonzero(whole) + 1


def older_layout(log: Log) -> InputError:
    return InputError(
        f"{log.file} has no survival months at positions 301 to 304: its records are truncated, or older than SEER's "
        "November 2012 submission. Use a whole file of that submission or later, or a SEER*Stat case listing."
    )
