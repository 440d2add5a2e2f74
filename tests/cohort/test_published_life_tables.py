"""Synthetic rates in each publisher's layout, which must all give the hazards that they were made from."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cureport.cohort.life_tables import read_life_table
from cureport.errors import InputError
from cureport.study.schema import Background

AGES, YEARS, SEXES = range(101), (2008, 2009, 2010), ("Males", "Females")


def mx(age, year, sex):
    return (2e-4 + 2e-5 * np.exp(age / 10.5)) * 0.98 ** (year - 2008) * (0.6 if sex == "Females" else 1)


def qx(*cell):
    return -np.expm1(-mx(*cell))


def lines(*rows, between=","):
    return "".join(between.join(map(str, row)) + "\n" for row in rows)


def hmd(folder):
    for sex in SEXES:
        title = (
            f"Erewhon, Life tables (period 1x1), {sex}\tLast modified: 03 May 2024;  Methods Protocol: v6 (2017)\n\n"
        )
        rows = [
            (y, "100+" if a == 100 else a, f"{mx(a, y, sex):.8f}", 0.5, 1000 - a, 9 + a) for y in YEARS for a in AGES
        ]
        body = "".join(
            "".join(f"{cell:>12}" for cell in row) + "\n" for row in [("Year", "Age", "mx", "ax", "lx", "Lx"), *rows]
        )
        (folder / f"{len(sex)}.txt").write_text(title + body)


def hmd_death_rates(folder):
    rows = [(y, a, *(f"{mx(a, y, sex):.8f}" for sex in SEXES[::-1]), ".") for y in YEARS for a in AGES]
    text = lines(("Year", "Age", "Female", "Male", "Total"), *rows, between="    ")
    (folder / "Mx_1x1.txt").write_text("Erewhon, Death rates (period 1x1), \tLast modified: 03 May 2024\n\n" + text)


def ssa(folder):
    for sex in SEXES:
        title = [["United States life table functions, by year and age"], [sex], ["", "", "", "", "o"]]
        rows = [(y, a, qx(a, y, sex), 9e4 - a, 8e4 - a, 5e3 + a) for y in YEARS for a in AGES]
        (folder / f"{len(sex)}.csv").write_text(lines(*title, ("Year", "x", "q(x)", "l(x)", "L(x)", "M(x)"), *rows))


def ssa_by_age(folder):
    for sex in SEXES:
        rows = [(y, *(qx(a, y, sex) for a in AGES)) for y in YEARS]
        (folder / f"DeathProbsE_{sex[0]}_Hist.csv").write_text(lines(["Death probabilities"], ("Year", *AGES), *rows))


def ons(folder):
    book = openpyxl.Workbook()
    book.active.title = "Notation"
    for row in (("Term", "Meaning"), ("mx", "the central rate"), ("qx", "the probability")):
        book.active.append(row)
    for year in YEARS[::-1]:
        sheet = book.create_sheet(f"{year - 1}-{year + 1}")
        sheet.append(["National life tables for males and females"])
        sheet.append(["Males", *[None] * 4, "Females"])
        sheet.append(["age", "mx", "qx", "ex", None] * 2)
        for age in AGES:
            sheet.append(
                [cell for sex in SEXES for cell in (age, mx(age, year, sex), qx(age, year, sex), 101 - age, None)]
            )
        sheet.append(["Source: invented"])
    book.save(folder / "national.xlsx")


def seer_export(folder):
    races = {"White": 2, "Other (American Indian/AK Native)": 3, "Other unspecified (1991+)": 1, "Unknown": 1}
    header = ("Age", "Year", "Race recode (White, Black, Other)", "Sex", "Expected rate")
    rows = [
        (a, y, f'"{race}"', sex[:-1], round(1e6 * np.exp(-times * mx(a, y, sex))))
        for a in AGES for y in YEARS for race, times in races.items() for sex in SEXES
    ]  # fmt: skip
    (folder / "expected.txt").write_text(lines(header, *rows, between="\t"))


def seer_fixed_width(folder):
    rows = [
        [f"{a:03}{code}{race:02}{y}{'':12}{round(1e6 * np.exp(-times * mx(a, y, sex))):07}"]
        for a in AGES for y in YEARS for race, times in {1: 2, 7: 1, 9: 1}.items() for code, sex in enumerate(SEXES, 1)
    ]  # fmt: skip
    (folder / "expected.txt").write_text(lines(*rows))


def coded_with_extras(folder):
    rows = [
        (f"row {a}{y}{k}", k, y, f"year {y}", a, mx(a, y, sex), a == 100, 500 - a)
        for a in AGES for y in YEARS for k, sex in enumerate(SEXES, 1)
    ]  # fmt: skip
    (folder / "t.csv").write_text(lines(("note", "sex", "year", "period", "age", "mx", "open", "deaths"), *rows))


@pytest.mark.parametrize(
    "write", [hmd, hmd_death_rates, ssa, ssa_by_age, ons, seer_export, seer_fixed_width, coded_with_extras]
)
@pytest.mark.parametrize("sexes", [("Male", "Female"), (1, 2)])
def test_each_layout(run, frame, tmp_path, write, sexes):
    (folder := tmp_path / "tables").mkdir()
    write(folder)
    frame = frame.assign(year=2008, months=frame.months % 24 + 0.5)
    given = frame.assign(sex=frame.sex.map(dict(zip(("Male", "Female"), sexes, strict=True))))
    background = {"table": [f"tables/{path.name}" for path in folder.iterdir()]}
    cohort = run(given, background=background, report={"describe": "sex"}).cohorts[0]
    years = frame.months / 12 + 0.5 + 1e-9
    truth = [mx(*cell) for cell in zip((frame.age + years) // 1, 2008 + years // 1, frame.sex + "s", strict=True)]
    assert sorted(12 * cohort.patients.background_hazard) == pytest.approx(sorted(truth), abs=1e-6)
    assert set(cohort.analysed.sex) == set(map(str, sexes))


def test_seers_races(run, frame, tmp_path):
    seer_export(tmp_path)
    frame = frame.assign(age=70, year=2009, sex="M", months=1, race=np.resize(["White", "Other", None], 600))
    hazards = run(frame, background={"table": "expected.txt"}).cohorts[0].patients.background_hazard
    assert np.unique(12 * hazards) == pytest.approx(mx(70, 2009, "Males") * np.array([1, 2, 3]), abs=1e-6)


def test_one_sexs_table_is_not_for_the_other(run, frame, tmp_path):
    hmd(tmp_path)
    with pytest.raises(InputError, match=r'"Female", which the life table lacks.*other sex'):
        run(frame, background={"table": "5.txt"})
    assert "takes the life table for males" in "".join(
        run(frame.drop(columns="sex"), background={"table": "5.txt"}).notes
    )


def test_a_probability_for_a_band_of_ages_is_spread_over_it():
    frame = pd.DataFrame({"age": ["0", "1-4", "5-59", "60+"], "qx": -np.expm1(-0.01 * np.array([1, 4, 55, 1]))})
    assert read_life_table(Background(table="a"), frame).hazard.ravel() == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("period", "cohort"), "year of birth"),
        (lambda text: text.replace("Females", "Total"), "which sex"),
        (
            lambda text: text.replace(f"{mx(50, 2009, 'Females'):.8f}", "."),
            "empty cells among its rates, first at age 50",
        ),
    ],
)
def test_what_cannot_be_used_is_refused(tmp_path, change, message):
    hmd(tmp_path)
    (tmp_path / "7.txt").write_text(change((tmp_path / "7.txt").read_text()))
    with pytest.raises(InputError, match=message):
        read_life_table(Background(table=tuple(tmp_path.iterdir())))
