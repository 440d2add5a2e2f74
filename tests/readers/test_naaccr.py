from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cureport.readers import read_cases
from cureport.readers.naaccr_xml import PATIENT, tumours
from cureport.readers.survival_months import Dates, Tumours, survival_months
from cureport.study.schema import Data
from readers import registry_files as made


def survival(diagnoses, contact, cutoff=None, birth="", alive=False, presumed=False):
    """Months and flag for each of one patient's tumours, which are given in sequence."""
    n = len(diagnoses)

    def dates(values):
        return Dates.from_digits(np.array([int(value.ljust(8, "0")) for value in values]))

    one = Tumours(
        np.zeros(n, int),
        np.arange(n),
        dates([birth] * n),
        dates(diagnoses),
        dates([contact] * n),
        np.full(n, alive),
        np.zeros(n, bool),
    )
    result = survival_months(one, cutoff and date(cutoff, 12, 31), presumed)
    return list(zip(result.months.tolist(), result.flag.tolist(), strict=True))


@pytest.mark.parametrize(
    ("diagnosis", "contact", "cutoff", "months", "flag"),
    [
        ("20070101", "20070101", 2010, 0, 0),
        ("20070101", "20070131", 2010, 0, 1),
        ("20070101", "20070201", 2010, 1, 1),
        ("20070201", "20070301", 2010, 0, 1),
        ("20070101", "20080101", 2010, 11, 1),
        ("20070101", "20120505", 2010, 47, 1),
        ("200803", "20090620", 2010, 15, 3),
        ("200803", "20080320", 2010, 0, 2),
        ("2007", "20100510", 2010, 34, 3),
        ("20110915", "20111017", 2011, 1, 1),
        ("20070101", "20120505", None, 64, 1),
        ("20080231", "20090620", 2010, 16, 3),  # no such day: the 15th
        ("20071301", "20100510", 2010, 34, 3),  # no such month
        ("2007", "20070802", 2010, 3, 2),  # halfway to last contact: 17 April
        ("20070101", "2007", 2010, 5, 2),  # 2 July, which is 182 days on
        ("20110101", "20120101", 2010, 9999, 9),
        ("20080101", "20070101", 2010, 9999, 9),
        ("", "20070101", 2010, 9999, 9),
        ("20070101", "", 2010, 9999, 9),
    ],
)
def test_worked_cases(diagnosis, contact, cutoff, months, flag):
    assert survival([diagnosis], contact, cutoff) == [(months, flag)]


def test_neighbouring_dates_narrow_a_missing_part():
    # Born on 1 November, so diagnosed on 1 December: 31 days.
    assert survival(["2007"], "20080101", birth="20071101") == [(1, 3)]
    # The second tumour falls halfway between the first and the year's end: 31 October, 62 days before.
    assert survival(["20070901", "2007"], "20080101") == [(4, 1), (2, 3)]
    # The first might have had no days of survival, but for the second.
    assert survival(["200803", "20080310"], "20080320") == [(0, 3), (0, 1)]


def test_presumed_alive_extends_only_the_living():
    assert survival(["20070101"], "20070601", 2010, alive=True, presumed=True) == [(47, 1)]
    assert survival(["20070101"], "20070601", 2010, alive=False, presumed=True) == [(4, 1)]


@given(st.dates(date(1950, 1, 1), date(2030, 1, 1)), st.integers(0, 9000), *[st.sampled_from([4, 6, 8])] * 2)
def test_partial_dates_stay_in_order_and_near_the_truth(start, days, kept, kept_of_end):
    end = start + timedelta(days)
    [(months, flag)] = survival([f"{start:%Y%m%d}"[:kept]], f"{end:%Y%m%d}"[:kept_of_end])
    slack = {4: 12, 6: 1, 8: 0}
    assert abs(months - int(days * 12 / 365.24)) <= slack[kept] + slack[kept_of_end]
    assert (flag < 2) == (kept == kept_of_end == 8)


def xml(patient=None, *tumour_items):
    patient = {"vitalStatus": "0", "dateOfLastContact": "20120505"} | (patient or {})
    return made.naaccr_xml([(patient, [{"dateOfDiagnosis": "20070101"} | items for items in tumour_items or [{}]])])


def outcome(cases):
    return list(zip(cases.time, cases.event, strict=True))


def test_a_death_after_the_cutoff_is_censored(read):
    assert outcome(read("a.xml", xml())) == [(64, 1)]
    assert outcome(read("a.xml", xml(), cutoff=2010)) == [(47, 0)]


def test_stored_months_are_used_unless_the_study_sets_a_cutoff(read):
    text = xml({"vitalStatusRecode": "1"}, {"survMosActiveFollowup": "0047"})
    assert outcome(read("a.xml", text)) == [(47, 0)]
    assert outcome(read("a.xml", text, cutoff=2012)) == [(64, 1)]


def test_a_death_long_after_the_stored_months_is_not_placed_at_their_end(read):
    text = xml({}, {"survMosActiveFollowup": "0047"}, {"survMosActiveFollowup": "0064"}, {})
    assert outcome(read("a.xml", text)) == [(47, 0), (64, 1), (64, 1)]


def test_a_cutoff_that_is_no_year_of_follow_up(refusal):
    assert "before every diagnosis" in refusal("a.xml", xml(), cutoff=10)


def test_presumed_alive_needs_a_cutoff(read, refusal):
    text = xml({"vitalStatus": "1", "dateOfLastContact": "20070101"})
    assert "Set cutoff" in refusal("a.xml", text, presumed_alive=True)
    assert outcome(read("a.xml", text, presumed_alive=True, cutoff=2010)) == [(47, 0)]


def test_items_that_changed_between_versions(read):
    text = xml(
        {"sexAssignedAtBirth": "2"},
        {
            "summaryStage2018": "7",
            "gradeClinical": "2",
            "gradePathological": "9",
            "addrAtDxState": "CT",
            "countyAtDx": "1",
        },
        {"derivedSs2000": "5", "derivedSummaryGrade2018": "H", "addrAtDxState": "ON", "countyAtDx": "998"},
    )
    cases = read("a.xml", text, ["sex", "summary_stage", "grade_2018"])
    assert cases.variables.to_numpy().tolist() == [["Female", "Distant", "2"], ["Female", "Regional", "H"]]
    assert cases.area.dropna().to_dict() == {0: "09001"}


def test_prefixes_cdata_and_other_namespaces(read):
    text = xml({}, {"primarySite": "<![CDATA[C619]]>"}).replace("xmlns=", "xmlns:o='other' xmlns:n=")
    for tag in ("NaaccrData", "Patient", "Tumor", "Item"):
        text = text.replace(f"<{tag}", f"<n:{tag}").replace(f"</{tag}", f"</n:{tag}")
    text = text.replace("</n:Tumor>", '<o:Item naaccrId="primarySite">C509</o:Item></n:Tumor><o:Tumor/>')
    assert read("a.xml", text.encode("utf-16"), ["site"]).variables["site"].tolist() == ["Prostate"]


def test_any_item_can_be_a_variable_unless_it_is_personal(read, refusal):
    text = xml({"nameLast": "Confidential"}, {"psaLabValue": "4.5"})
    assert read("a.xml", text, ["psalabvalue"]).variables["psalabvalue"].tolist() == [4.5]
    numbers = ("patientIdNumber", "dcStateFileNumber", "pathReportNumber1", "pathReportNumber5", "ehrReporting")
    for item in ("nameLast", "addrAtDxNoStreet", "date_of_birth", *numbers):
        assert "never read" in refusal("a.xml", text, [item])


def test_entities_are_never_expanded(refusal, write):
    entity = f'<!DOCTYPE NaaccrData [<!ENTITY site SYSTEM "{write("site.txt", "C619").as_uri()}">]>'
    text = xml({}, {"primarySite": "&site;"}).replace("?>", "?>" + entity)
    assert "DOCTYPE" in refusal("a.xml", text, ["site"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xml()[:-40], "truncated or malformed"),
        (made.naaccr_xml([]), "holds no tumours"),
        ('<?xml version="1.0"?><Workbook/>', "not NaaccrData"),
        (xml({"vitalStatus": "7"}), 'tumour 1: "vitalStatus" is "7"'),
        (xml({"dateOfLastContact": "05/05/2012"}), 'tumour 1: "dateOfLastContact" is not a NAACCR date'),
        (xml({"dateOfLastContact": ""}), 'no "dateOfLastContact"'),
    ],
    ids=range(6),
)
def test_refusals(refusal, text, message):
    assert message in refusal("a.xml", text)


def test_a_flat_file_that_lost_its_leading_zeros(read):
    header = "vitalStatus;dateOfDiagnosis;dateOfLastContact;addrAtDxState;countyAtDx;race1\n"
    cases = read("a.csv", header + "4;2007-01-01;20080101.0;la;71;2\n", ["race"])
    assert (outcome(cases), cases.area[0], cases.variables["race"][0]) == ([(11, 1)], "22071", "Black")


@pytest.mark.parametrize(("version", "patients", "count", "prostate"), [(250, 944, 1000, 128), (180, 94, 100, 11)])
def test_published_samples(shared, version, patients, count, prostate):
    path = shared / "naaccr" / f"naaccr-xml-sample-v{version}-incidence-{count}.xml.gz"
    cases = read_cases(Data(path=[path]), ["primary_site", "site", "sex", "race", "age"], made.VARIABLES)
    assert len({row[PATIENT] for row in tumours(path, [])}) == patients
    assert (len(cases.time), (cases.variables["primary_site"] == "C619").sum()) == (count, prostate)
    assert not any("does not know" in remark for remark in cases.remarks)


def test_conformance_files(shared):
    paths = list((shared / "naaccr" / "conformance-v250").iterdir())
    assert len(paths) == 10
    for path in paths:
        empty = path.stem[-6:] in ("file-3", "file-4", "file-5")
        expected = [] if empty else [{"registryId": "0000000001", "primarySite": "C123", PATIENT: 0}]
        assert list(tumours(path, ["registryId", "primarySite"])) == expected


def test_a_cutoff_can_be_any_day(read):
    assert outcome(read("a.xml", xml(), cutoff=date(2012, 5, 4))) == [(64, 0)]
    assert outcome(read("a.xml", xml(), cutoff=date(2012, 5, 5))) == [(64, 1)]


@pytest.mark.parametrize("cutoff", [None, 2015])
def test_a_last_contact_in_the_future_gives_no_survival(read, cutoff):
    cases = read(
        "a.xml",
        xml({"dateOfLastContact": "20981105"}, {}, {"survMosActiveFollowup": "0003"}).replace(
            "</NaaccrData>", xml().partition("<Patient>")[1] + xml().partition("<Patient>")[2]
        ),
        cutoff=cutoff,
    )
    assert np.isnan(cases.time[0])
    assert "in the future" in cases.remarks[0]


def test_the_retired_fixed_width_records_get_one_sentence(refusal):
    record = "I".ljust(16) + "160" + "0" * 30
    assert refusal("a.dat", (record.ljust(3339) + "\n") * 3).endswith("convert it to NAACCR XML, as File*Pro does.")
