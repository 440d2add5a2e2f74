"""Large synthetic registry files, and how long they take to read."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path

MILLION = 1_000_000
VARIABLES = ("year", "age", "sex", "race", "marital_status", "site", "summary_stage", "grade", "first_primary")
SITES = (("C619", "Prostate"), ("C509", "Breast"), ("C341", "Lung and Bronchus"), ("C187", "Sigmoid Colon"))


def histories(count: int) -> Iterator[tuple[random.Random, date, date]]:
    """A source of chance for each tumour, with its dates of diagnosis and last contact."""
    chance = random.Random(1)
    for _ in range(count):
        diagnosed = date(2004, 1, 1) + timedelta(chance.randrange(5000))
        yield chance, diagnosed, diagnosed + timedelta(chance.randrange(2000))


def items(**values: object) -> str:
    return "".join(f'<Item naaccrId="{name}">{value}</Item>\n' for name, value in values.items())


def write_naaccr(folder: Path, tumours: int = MILLION) -> Path:
    """XML with 20 items a tumour and no stored survival. One date of diagnosis in 20 lacks its day."""
    path = folder / "synthetic-naaccr.xml"
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0"?>\n<NaaccrData xmlns="http://naaccr.org/naaccrxml" recordType="I">\n')
        for number, (chance, diagnosed, seen) in enumerate(histories(tumours)):
            age = chance.randrange(30, 95)
            patient = items(
                patientIdNumber=f"{number:08}",
                sex=chance.choice("12"),
                race1=chance.choice(("01", "02", "04")),
                spanishHispanicOrigin=0,
                vitalStatus=chance.choice("01"),
                dateOfBirth=f"{diagnosed - timedelta(age * 366):%Y%m%d}",
                dateOfLastContact=f"{seen:%Y%m%d}",
            )
            tumour = items(
                addrAtDxState="LA",
                countyAtDxAnalysis=f"{chance.randrange(1, 128, 2):03}",
                maritalStatusAtDx=chance.choice("12345"),
                ageAtDiagnosis=f"{age:03}",
                sequenceNumberCentral="00",
                dateOfDiagnosis=f"{diagnosed:%Y%m%d}"[: 8 if number % 20 else 6],
                primarySite=chance.choice(SITES)[0],
                histologicTypeIcdO3=8140,
                behaviorCodeIcdO3=3,
                laterality=0,
                grade=chance.choice("12349"),
                typeOfReportingSource=1,
                seerSummaryStage2000=chance.choice("1279"),
            )
            file.write(f"<Patient>\n{patient}<Tumor>\n{tumour}</Tumor>\n</Patient>\n")
        file.write("</NaaccrData>\n")
    return path


def write_listing(folder: Path, rows: int = MILLION) -> Path:
    """A SEER*Stat case listing of 14 columns, with tabs and quoted labels."""
    path = folder / "synthetic-listing.txt"
    with path.open("w", encoding="utf-8", newline="\r\n") as file:
        for number, (chance, diagnosed, seen) in enumerate(histories(rows)):
            row = {
                "Patient ID": f"{number:08}",
                "State-county": f"LA: A Parish (22{chance.randrange(1, 128, 2):03})",
                "Year of diagnosis": diagnosed.year,
                "Age recode with single ages and 90+": f"{chance.randrange(30, 90)} years",
                "Sex": chance.choice(("Male", "Female")),
                "Race recode (White, Black, Other)": chance.choice(("White", "Black", "Unknown")),
                "Marital status at diagnosis": chance.choice(("Married (including common law)", "Widowed")),
                "Site recode ICD-O-3/WHO 2008": chance.choice(SITES)[1],
                "Combined Summary Stage (2004+)": chance.choice(("Localized", "Regional", "Distant")),
                "Grade Recode (thru 2017)": chance.choice(("Well differentiated; Grade I", "Unknown")),
                "Sequence number": "One primary only",
                "Survival months": f"{(seen - diagnosed).days // 31:04}",
                "Survival months flag": "Complete dates are available and there are more than 0 days of survival",
                "Vital status recode (study cutoff used)": chance.choice(("Alive", "Dead")),
            }
            for line in (row, row.values())[bool(number) :]:
                file.write("\t".join(f'"{cell}"' for cell in line) + "\n")
    return path


def read(path: Path) -> tuple[int, float, float]:
    """Records, seconds (imports included) and the process's peak megabytes. Linux only."""
    import resource

    start = time.perf_counter()
    from cureport.readers import read_cases
    from cureport.study.schema import Data

    records = len(read_cases(Data(path=(path,)), VARIABLES).time)
    return records, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def run(folder: Path) -> None:
    for write, target in ((write_listing, "15 s"), (write_naaccr, "1,000 MB")):
        path = write(folder)
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            records, seconds, megabytes = fresh.submit(read, path).result()
        print(f"{path.name}: {records:,} records in {seconds:.1f} s and {megabytes:,.0f} MB (target {target})")
