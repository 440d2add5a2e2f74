"""Synthetic tumours as records in SEER's fixed-width layout."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.readers.fixed_width import LAYOUT

LENGTH = 331  # as in the November 2012 submission
MARK_AT = 310  # past every field that is read
DEAD, ALIVE = 4, 1


def mark(example: str) -> bytes:
    return f"SYNTHETIC-{example}".upper().encode()


def fixed_width(tumours: pd.DataFrame, example: str) -> NDArray[np.uint8]:
    """One row of bytes for each tumour. The columns are fields of LAYOUT, and hold SEER's numeric codes."""
    blank = ((b"0" * 10).ljust(MARK_AT) + mark(example)).ljust(LENGTH) + b"\n"
    lines = np.tile(np.frombuffer(blank, np.uint8), (len(tumours), 1))
    fields = [(LAYOUT[name][1:], codes.to_numpy(np.int32)) for name, codes in tumours.items()]
    for (first, last), codes in [((1, 8), np.arange(1, len(tumours) + 1, dtype=np.int32)), *fields]:
        powers = 10 ** np.arange(last - first, -1, -1, dtype=np.int32)
        lines[:, first - 1 : last] = codes[:, None] // powers % 10 + ord("0")
    lines[:, LAYOUT["primary_site"][1] - 1] = ord("C")
    return lines
