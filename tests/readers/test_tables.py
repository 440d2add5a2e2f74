import io
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cureport.errors import InputError
from cureport.readers import cases_from_frame, limits, read_cases, read_table
from cureport.study.schema import Data

CLEAN = """time,dead,county,stage,size,seen
12.5,1,06001,Précoce,1200.5,2007-03-25
3,0,22071,Late,,2008-01-02
0,1,22999,Late,0.125,2009-11-30
40.25,0,22071,Précoce,7,
8,1,06001,Late,15,2010-06-01
"""
KEYS = {"time": "time", "time_unit": "months", "event": "dead"}
VARIABLES = ["stage", "size", "seen"]
FRAME = pd.read_csv(io.StringIO(CLEAN), parse_dates=["seen"])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(cases):
    assert cases.time.tolist() == [12.5, 3, 0, 40.25, 8]
    assert cases.event.tolist() == [1, 0, 1, 0, 1]
    assert cases.area.dropna().to_dict() == {0: "06001", 1: "22071", 3: "22071", 4: "06001"}
    assert cases.variables["stage"].tolist() == FRAME["stage"].tolist()
    np.testing.assert_array_equal(cases.variables["size"], FRAME["size"])
    np.testing.assert_array_equal(cases.variables["seen"], FRAME["seen"])


def with_dates(spelling):
    return FRAME.to_csv(index=False, date_format=spelling)


VARIATIONS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows accents": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 1),
    "decimal commas": GERMAN,
    "thousands": GERMAN.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "separator line": "sep=;\n" + GERMAN,
    "spaces": CLEAN.replace(",", " , ").replace("Late", '"Late"'),
    "letter case": CLEAN.replace("time,dead", "TIME,Dead").replace("Late", "LATE", 1),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,,\n\n  \n"),
    "title": 'Cohort, "final"\n\nExported 2020,,,,,\n' + CLEAN,
    "title as wide as the table": "Cure,in,all,sites,2020,final\n" + CLEAN,
    "aligned with spaces": "A title\n\n" + FRAME.to_string(index=False),
    "comments": "#Time,Dead,County,Stage,Size,Seen\n#1,1,1,1,1,1\n" + CLEAN,
    "units": CLEAN.replace("seen\n", "seen\n(months),-,,,mm,yyyy-mm-dd\n"),
    "a full stop, and an exponent": CLEAN.replace("Late", "Late.", 1).replace("8,1,06001,Late", "8,1E+00,06001,Late"),
    "row names": FRAME.to_csv(),
    "trailing delimiters": CLEAN.replace("\n", ",\n").replace("seen,", "seen"),
    "line break in a value": FRAME.assign(comment="two\nlines").to_csv(index=False),
    "true and false": FRAME.astype({"dead": bool}).to_csv(index=False),
    "codes with separators": CLEAN.replace("22071", '"22,071"'),
    "codes as floats": FRAME.astype({"dead": float, "county": float}).to_csv(index=False),
    **{
        f"missing as {word}": CLEAN.replace(",,", f",{word},")
        for word in ("NA", "#N/A", ".", "null", "Unknown", "-", "'--", "[Not Available]")
    },
    **{
        f"dates as {spelling}": with_dates(spelling)
        for spelling in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d %H:%M:%S")
    },
}


@pytest.mark.parametrize("name", VARIATIONS)
def test_ordinary_variations_give_the_same_cases(read, name):
    assert_clean(read("cases.csv", VARIATIONS[name], VARIABLES, area="county", **KEYS))


WRITERS = {
    "xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": FRAME.to_parquet,
    "dta": lambda path: FRAME.to_stata(path, write_index=False, version=118, convert_dates={"seen": "td"}),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats(tmp_path, suffix):
    path = tmp_path / f"cases.{suffix}"
    WRITERS[suffix](path)
    data = Data(path=[path], area="county", **KEYS)
    assert_clean(read_cases(data, VARIABLES))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="cannot be read"):
        read_cases(data, VARIABLES)


def test_value_labels_name_levels_and_leave_an_event_its_codes(tmp_path):
    path = tmp_path / "cases.dta"
    labels = {"dead": {0: "Alive", 1: "Dead"}, "arm": {1: "Control", 2: "Treated"}}
    FRAME.assign(arm=[1, 2, 2, 1, 1]).to_stata(path, version=118, value_labels=labels)
    for event_values in ([], ["dead"]):
        cases = read_cases(Data(path=[path], event_values=event_values, **KEYS), ["arm"])
        assert cases.event.tolist() == [1, 0, 1, 0, 1]
        assert cases.variables["arm"].tolist()[:2] == ["Control", "Treated"]


def test_a_workbook_with_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on the data"])
    book.active.append(["Version", 2])
    for name, time in (("Old", 1), ("New", 2)):
        sheet = book.create_sheet(name)
        sheet.append(["time", "dead"])
        sheet.append([time, True])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="several sheets: Old, New"):
        read_cases(Data(path=[tmp_path / "a.xlsx"], **KEYS), [])
    assert read_cases(Data(path=[tmp_path / "a.xlsx"], sheet="new", **KEYS), []).time.tolist() == [2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stage", "stages", 'cases.csv: there is no column "stage". Did you mean "stages"?'),
        ("county", "stage", '2 columns are named "stage"'),
        ("\n3,", "\n\n3m,", 'cases.csv, line 4: "time" is "3m"'),
        ("\n3,0", "\n3,2", 'line 3: "dead" is "2". That is an unknown event code.'),
        (",15,2010-06-01\n", "", "line 6: expected 6 fields, but the record has 4"),
        (",7,", ",(7),", 'line 5: "size" is "(7)". The rest of the column is numbers.'),
        (",2008-01-02", ',"2008-01-02', "line 3: a quotation mark is not closed"),
        ("2008-01-02", "2008-02-30", 'line 3: "seen" is not a whole date'),
        (CLEAN, "", "holds no table"),
        (CLEAN[CLEAN.index("\n") :], "\n", "no records"),
        (CLEAN[: CLEAN.index("\n") + 1], "", "add a header row"),
    ],
    ids=range(11),
)
def test_a_mistake_is_named_with_its_place(refusal, old, new, message):
    assert message in refusal("cases.csv", CLEAN.replace(old, new), VARIABLES, **KEYS)


def test_every_problem_is_reported_at_once(refusal):
    message = refusal("cases.csv", CLEAN.replace("\n3,0", "\n3m,2"), ["grade"], **KEYS)
    assert len(message.splitlines()) == 3


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="Cannot read the data file"):
        read_cases(Data(path=[tmp_path / "absent.csv"], **KEYS), [])


def test_a_record_with_no_outcome_is_kept_to_be_counted(read):
    cases = read("a.csv", "id,time,dead\na,1,1\nb,,\n,,\n", **KEYS)
    assert cases.time.isna().tolist() == cases.event.isna().tolist() == [False, True]


def test_ambiguous_numbers_need_the_decimal_mark(read, refusal):
    text = "time;dead\n1.234;1\n12;0\n"
    assert 'line 2: "time" is "1.234". Its mark may set off' in refusal("a.csv", text, **KEYS)
    assert read("a.csv", text, decimal=",", **KEYS).time[0] == 1234
    assert read("a.csv", text, decimal=".", **KEYS).time[0] == 1.234
    assert read("a.csv", "time;dead;size\n1.234;1;0,5\n", **KEYS).time[0] == 1234


def test_follow_up_from_two_dates(read, refusal):
    keys = {"start": "from", "end": "to", "event": "dead"}
    text = "from,to,dead\n01/02/2007,01/03/2007,1\n"
    assert "Set date_order" in refusal("a.csv", text, **keys)
    assert read("a.csv", text, date_order="day-first", **keys).time[0] == 28
    assert read("a.csv", text, date_order="month-first", **keys).time[0] == 1
    assert read("a.csv", text + "01/02/2007,25/03/2007,0\n", **keys).time.tolist() == [28, 52]
    assert read("a.csv", "from,to,dead\n20070101,20110101,1\n", time_unit="years", **keys).time[0] == 4
    assert "century" in refusal("a.csv", "from,to,dead\n25-Mar-60,25-Mar-65,1\n", **keys)


def test_event_values(read, refusal):
    text = "time,dead\n" + "1,Dead\n2,alive\n3, DEAD\n" * 2 + "4,Lost\n5,Unknown\n"
    events = read("a.csv", text, event_values=["Dead"], **KEYS).event
    np.testing.assert_array_equal(events, [1, 0, 1, 1, 0, 1, 0, np.nan])
    assert "event_values" in refusal("a.csv", text, **KEYS)
    assert "no events" in refusal("a.csv", text, event_values=["Died"], **KEYS)
    assert '"Daed"' in refusal("a.csv", text + "6,Daed\n7,Daed\n", event_values=["Dead"], **KEYS)
    assert '"Lost"' in refusal("a.csv", text, event_values=["Dead"], censored_values=["Alive"], **KEYS)


def table(**columns):
    return pd.DataFrame(columns).assign(time=1, dead=1).to_csv(index=False)


def test_text_among_measurements_is_a_mistake_but_among_codes_a_level(read, refusal):
    text = table(age=[*range(60, 80), ">90"], stage=[10, 2, "4a"] * 7, therapy=["None", "-", "Unknown"] * 7)
    assert 'line 22: "age" is ">90"' in refusal("a.csv", text, ["age"], **KEYS)
    variables = read("a.csv", text, ["age", "stage", "therapy"], missing=[">90"], **KEYS).variables
    assert variables["age"].count() == 20
    assert list(variables["stage"].cat.categories) == ["2", "4a", "10"]
    assert variables["therapy"].nunique() == 3


@pytest.mark.parametrize(
    "column",
    [{"Patient ID": range(0, 4000, 97)}, {"code": [f"P{n}" for n in range(200)]}, {"n": range(1000, 1200)}],
)
def test_an_identifier_is_refused_and_not_shown(refusal, column):
    assert "like an identifier" in refusal("a.csv", table(**column), list(column), **KEYS)
    assert "different values" in refusal("a.csv", table(**column), **KEYS | {"event": next(iter(column))})


@pytest.mark.parametrize("limit", ["FILE_BYTES", "RECORDS", "LEVELS", "AREAS"])
def test_limits(refusal, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    assert "limit" in refusal("a.csv", CLEAN, VARIABLES, area="county", **KEYS)


def test_the_size_limit_holds_for_a_file_once_unpacked(refusal, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    assert "limit" in refusal("a.csv.gz", "time,dead\n" + "1,1\n" * 10_000, **KEYS)


def test_a_declared_category_may_mix_numbers_and_text(write):
    data = Data(path=[write("a.csv", table(hospital=[*range(20), "Other"] * 3))], **KEYS)
    assert read_cases(data, ["hospital"], categories=["hospital"]).variables["hospital"].nunique() == 21


def test_a_row_of_totals_is_refused(refusal, tmp_path):
    frame = pd.DataFrame({"id": [1, "Total"], "time": [3, 3], "dead": [1, 1], "sex": ["F", None]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert "line 3: this is a row of totals" in refusal("a.csv", frame.to_csv(index=False), **KEYS)
    assert "row 3: this is a row of totals" in refusal("b.xlsx", (tmp_path / "a.xlsx").read_bytes(), **KEYS)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook_that_mixes_number_cells_with_decimal_commas(tmp_path, decimal):
    pd.DataFrame({"time": [1.234, "2,5"], "dead": 1}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_cases(Data(path=[tmp_path / "a.xlsx"], decimal=decimal, **KEYS), []).time.tolist() == [1.234, 2.5]


def test_ranges_are_not_dates(read):
    assert read("a.csv", table(size=["5 to 10", "10 and 20"]), ["size"], **KEYS).variables["size"].nunique() == 2


def test_an_empty_area_column(refusal):
    assert "no record has a known area" in refusal("a.csv", table(district=[None]), area="district", **KEYS)


def test_a_named_encoding(read):
    text = table(stage=["Późny"]).encode("cp1250")
    assert "encoding" in read("a.csv", text, ["stage"], **KEYS).remarks[0]
    assert read("a.csv", text, ["stage"], encoding="windows-1250", **KEYS).variables["stage"][0] == "Późny"


def test_a_data_frame():
    data = Data(area="county", **KEYS)
    frame = FRAME.set_axis(list("edcba")).assign(arm=pd.Categorical([2, 1, 1, 2, 2], [2, 1]))
    before = frame.copy()
    cases = cases_from_frame(frame, data, [*VARIABLES, "arm"])
    assert_clean(cases)
    assert list(cases.variables["arm"].cat.categories) == ["2", "1"]
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(InputError, match='row 2: "time" is "inf"'):
        cases_from_frame(frame.replace({"time": {3: np.inf}}), data, [])


def test_read_table(write):
    assert [kind.kind for kind in read_table(write("a.csv", GERMAN)).dtypes] == list("fffOfM")


@given(
    st.lists(st.tuples(st.floats(0, 1400), st.dates(date(1900, 1, 1), date(2099, 1, 1))), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", "."), (",", ",")]),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"]),
)
def test_a_table_is_read_exactly_or_refused_as_ambiguous(tmp_path_factory, rows, marks, spelling):
    frame = pd.DataFrame(rows, columns=["time", "seen"]).astype({"seen": "datetime64[us]"}).assign(dead=1)
    path = tmp_path_factory.mktemp("table") / "a.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], date_format=spelling, index=False)
    try:
        cases = read_cases(Data(path=[path], **KEYS), ["seen"])
    except InputError as error:
        assert "Set decimal" in str(error) or "Set date_order" in str(error)
    else:
        assert cases.time.tolist() == frame["time"].tolist()
        assert cases.variables["seen"].tolist() == frame["seen"].tolist()
