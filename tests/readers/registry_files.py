"""One synthetic cohort, and writers for each registry format. They share no table with the readers."""

import csv
import io
from datetime import date, timedelta
from random import Random

# Each value's numeric code, and its label in a case listing.
SEX = {"Male": ("1", "Male"), "Female": ("2", "Female")}
RACE = {
    "White": ("01", "White"),
    "Black": ("02", "Black"),
    "Other": ("04", "Other (American Indian/AK Native, Asian/Pacific Islander)"),
    None: ("99", "Unknown"),
}
MARITAL = {
    "Single": ("1", "Single (never married)"),
    "Married": ("2", "Married (including common law)"),
    "Widowed": ("5", "Widowed"),
    "Domestic partner": ("6", "Unmarried or Domestic Partner"),
    None: ("9", "Unknown"),
}
STAGE = {
    "Localized": ("1", "Localized"),
    "Regional": ("4", "Regional"),
    "Distant": ("7", "Distant"),
    None: ("9", "Unknown/unstaged"),
}
GRADE = {
    "I": ("1", "Well differentiated; Grade I"),
    "II": ("2", "Moderately differentiated; Grade II"),
    "III": ("3", "Poorly differentiated; Grade III"),
    "IV": ("4", "Undifferentiated; anaplastic; Grade IV"),
    None: ("9", "Unknown"),
}
BEHAVIOUR = {"In situ": ("2", "In situ"), "Malignant": ("3", "Malignant")}
FIRST = {"Yes": ("00", "One primary only"), "No": ("02", "2nd of 2 or more primaries")}
AT_DEATH = {"No": ("1", "Hospital inpatient/outpatient or clinic"), "Yes": ("7", "Death certificate only")}
FLAGS = {
    "0": "Complete dates are available and there are 0 days of survival",
    "1": "Complete dates are available and there are more than 0 days of survival",
    "8": "Not calculated because a Death Certificate Only or Autopsy Only case",
}
CAUSES = {
    "0": "Alive or dead of other cause",
    "1": "Dead (attributable to this cancer dx)",
    "8": "Dead (missing/unknown COD)",
    "9": "N/A not seq 0-59",
}
SITES = [  # group, topography, histology, recode, listing's label
    ("Prostate", "C619", 8140, "28010", "Prostate"),
    ("Prostate", "C619", 8140, "28010", "Prostate"),
    ("Colon and Rectum", "C187", 8140, "21048", "Sigmoid Colon"),
    ("Melanoma of the Skin", "C445", 8720, "25010", "Melanoma of the Skin"),
    ("Non-Hodgkin Lymphoma", "C619", 9680, "33042", "NHL - Extranodal"),
    ("Oral Cavity and Pharynx", "C019", 8070, "20020", "Tongue"),
]
VARIABLES = [
    *("registry", "county", "year", "month", "age", "sex", "race", "marital_status", "primary_site", "histology"),
    *("site", "behaviour", "summary_stage", "grade", "complete_dates", "first_primary", "death_certificate_only"),
]


def cohort(size=300, seed=1):
    random = Random(seed)
    people = []
    for _ in range(size):
        diagnosed = date(2007, 1, 1) + timedelta(random.randrange(1400))
        days = random.randrange((date(2010, 12, 31) - diagnosed).days + 1)
        at_death = random.random() < 0.03
        dead = at_death or random.random() < 0.4
        site = random.choice(SITES)
        people.append(
            {
                "registry": "Louisiana",
                "county": random.choice(["22001", "22033", "22051", "22071", None]),
                "year": diagnosed.year,
                "month": diagnosed.month,
                "age": random.randrange(40, 85),
                "sex": random.choice(list(SEX)),
                "race": random.choices(list(RACE), [8, 5, 3, 1])[0],
                "marital_status": random.choices(list(MARITAL), [4, 8, 4, 3, 1])[0],
                "site": site[0],
                "primary_site": site[1],
                "histology": site[2],
                "behaviour": random.choices(list(BEHAVIOUR), [1, 19])[0],
                "summary_stage": random.choices(list(STAGE), [8, 5, 3, 1])[0],
                "grade": random.choices(list(GRADE), [4, 4, 4, 4, 1])[0],
                "complete_dates": "No" if at_death else "Yes",
                "first_primary": random.choices(list(FIRST), [9, 1])[0],
                "death_certificate_only": "Yes" if at_death else "No",
                "months": None if at_death else int(days * 12 / 365.24),
                "flag": "8" if at_death else "1" if days else "0",
                "dead": dead,
                "cause": random.choice("01189") if dead else random.choice("00009"),
                "recode": site[3:],
                "dates": (diagnosed, diagnosed + timedelta(days)),
            }
        )
    return people


def months(person):
    return "9999" if person["months"] is None else f"{person['months']:04}"


def fixed_width(people, dead="4", length=331, changes=None):
    lines = []
    for number, p in enumerate(people):
        fields = {
            1: f"{number:08}0000001543{MARITAL[p['marital_status']][0]}{RACE[p['race']][0]}",
            24: f"{SEX[p['sex']][0]}{p['age']:03}",
            35: f"{FIRST[p['first_primary']][0]}{p['month']:02}{p['year']}{p['primary_site']}",
            53: f"{p['histology']}{BEHAVIOUR[p['behaviour']][0]}{GRADE[p['grade']][0]}",
            60: AT_DEATH[p["death_certificate_only"]][0],
            199: p["recode"][0],
            233: {"White": "1", "Black": "2", "Other": "3", None: "9"}[p["race"]],
            246: p["county"] or "22999",
            265: dead if p["dead"] else "1",
            267: STAGE[p["summary_stage"]][0],
            272: p["cause"],
            301: months(p) + p["flag"],
        } | (changes or {}).get(number, {})
        line = [" "] * length
        for start, value in fields.items():
            line[start - 1 : start - 1 + len(value)] = value
        lines.append("".join(line))
    return "\n".join(lines) + "\n"


def listing_rows(people):
    return [
        {
            "Patient ID": f"{number:08}",
            "SEER registry": "Louisiana - 2000+",
            "State-county": f"LA: A Parish ({p['county']})" if p["county"] else "LA: Unknown (22999)",
            "Year of diagnosis": str(p["year"]),
            "Month of diagnosis": p["dates"][0].strftime("%B"),
            "Age recode with single ages and 85+": f"{p['age']} years",
            "Sex": p["sex"],
            "Race recode (White, Black, Other)": RACE[p["race"]][1],
            "Marital status at diagnosis": MARITAL[p["marital_status"]][1],
            "Primary Site - labeled": f"{p['primary_site'][:3]}.{p['primary_site'][3]}-Somewhere, NOS",
            "Histologic Type ICD-O-3": str(p["histology"]),
            "Site recode ICD-O-3/WHO 2008": "    " + p["recode"][1],
            "Behavior code ICD-O-3": p["behaviour"],
            "Combined Summary Stage (2004+)": STAGE[p["summary_stage"]][1],
            "Grade Recode (thru 2017)": GRADE[p["grade"]][1],
            "Sequence number": FIRST[p["first_primary"]][1],
            "Type of Reporting Source": AT_DEATH[p["death_certificate_only"]][1],
            "Survival months flag": FLAGS[p["flag"]],
            "Survival months": months(p).replace("9999", "Unknown"),
            "Vital status recode (study cutoff used)": "Dead" if p["dead"] else "Alive",
            "SEER cause-specific death classification": CAUSES[p["cause"]],
        }
        for number, p in enumerate(people)
    ]


def delimited(rows, header=True, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n", **dialect)
    if header:
        writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def dictionary(names, session="Case Listing", unformatted=()):
    variables = "".join(
        f"Var{n}Name={name}\nVar{n}DisplayType={'Unformatted' if name in unformatted else 'Formatted'}\n"
        for n, name in enumerate(names, 1)
    )
    return (
        "[System]\nOutput filename=C:\\Users\\someone\\original.txt\n"
        "Database name=Synthetic, 100% made up - Linked To County Attributes\n\n"
        f"[Session Options]\nType={session}\n\n[Variables]\n{variables}"
    )


def naaccr_patients(people):
    """Pairs of a patient's items and their tumours' items."""
    return [
        (
            {
                "patientIdNumber": f"{number:08}",
                "nameLast": "Confidential",
                "sex": SEX[p["sex"]][0],
                "race1": RACE[p["race"]][0],
                "dateOfLastContact": p["dates"][1].strftime("%Y%m%d"),
                "vitalStatus": "0" if p["dead"] else "1",
            },
            [
                {
                    "addrAtDxState": "LA",
                    "countyAtDxAnalysis": (p["county"] or "22999")[2:],
                    "maritalStatusAtDx": MARITAL[p["marital_status"]][0],
                    "ageAtDiagnosis": f"{p['age']:03}",
                    "sequenceNumberCentral": FIRST[p["first_primary"]][0],
                    "dateOfDiagnosis": p["dates"][0].strftime("%Y%m%d"),
                    "primarySite": p["primary_site"],
                    "histologicTypeIcdO3": str(p["histology"]),
                    "behaviorCodeIcdO3": BEHAVIOUR[p["behaviour"]][0],
                    "grade": GRADE[p["grade"]][0],
                    "typeOfReportingSource": AT_DEATH[p["death_certificate_only"]][0],
                    "seerSummaryStage2000": STAGE[p["summary_stage"]][0],
                    "seerCauseSpecificCod": p["cause"],
                }
            ],
        )
        for number, p in enumerate(people)
    ]


def naaccr_xml(patients):
    def items(values):
        return "".join(f'<Item naaccrId="{name}">{value}</Item>\n' for name, value in values.items())

    body = "".join(
        f"<Patient>\n{items(patient)}" + "".join(f"<Tumor>\n{items(t)}</Tumor>\n" for t in tumours) + "</Patient>\n"
        for patient, tumours in patients
    )
    return (
        '<?xml version="1.0"?>\n<NaaccrData xmlns="http://naaccr.org/naaccrxml" recordType="I">\n'
        f"{items({'registryId': '0000001543'})}{body}</NaaccrData>\n"
    )


def naaccr_flat(patients):
    return delimited([{"registryId": "0000001543"} | p | t for p, tumours in patients for t in tumours])


FORMATS = {
    "MALEGEN.TXT": fixed_width,
    "export.csv": lambda people: delimited(listing_rows(people)),
    "registry.xml": lambda people: naaccr_xml(naaccr_patients(people)),
    "flat.csv": lambda people: naaccr_flat(naaccr_patients(people)),
}
