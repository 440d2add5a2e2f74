"""Area identifiers, and US county codes in particular."""

import pandas as pd

from cureport.readers.text import distinct, in_natural_order, levels, plain_codes, relabel

STATES = dict(
    pair.split(":")
    for pair in """
    AL:01 AK:02 AZ:04 AR:05 CA:06 CO:08 CT:09 DE:10 DC:11 FL:12 GA:13 HI:15 ID:16 IL:17 IN:18 IA:19 KS:20 KY:21 LA:22
    ME:23 MD:24 MA:25 MI:26 MN:27 MS:28 MO:29 MT:30 NE:31 NV:32 NH:33 NJ:34 NM:35 NY:36 NC:37 ND:38 OH:39 OK:40 OR:41
    PA:42 RI:44 SC:45 SD:46 TN:47 TX:48 UT:49 VT:50 VA:51 WA:53 WV:54 WI:55 WY:56 AS:60 GU:66 MP:69 PR:72 VI:78
    """.split()  # noqa: SIM905
)


def county_code(label: str) -> str | None:
    """Five digits, or None for a state's unknown county."""
    return None if label.endswith(("998", "999")) else label.zfill(5)


def are_counties(labels: pd.Series | pd.Index) -> bool:
    in_a_state = labels.str.zfill(5).str[:2].isin([*STATES.values(), "99"])
    return bool((labels.str.fullmatch(r"\d{4,5}") & in_a_state).all())


def areas(column: pd.Series) -> pd.Series:
    """A text column as area ids. If all are US county codes, they regain a leading zero that was lost."""
    labels = plain_codes(distinct(column))
    # SEER*Stat's label, and a spreadsheet's thousands separator.
    codes = labels.str.replace(r"^[A-Z]{2}: .*\((\d{5})\).*$|^(\d\d?)[, ](\d{3})$", r"\1\2\3", regex=True)
    if are_counties(codes):
        labels = codes.map(county_code)
    return in_natural_order(levels(relabel(column, labels)))
