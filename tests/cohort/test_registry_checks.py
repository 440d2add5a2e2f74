import pytest

from cureport.errors import InputError
from cureport.loading import assemble
from cureport.study import study_from
from readers import registry_files as made

PEOPLE = made.cohort(300)


@pytest.fixture
def run(tmp_path):
    def run(files, covariates=(), data=None, **sections):
        (tmp_path / "data").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "data" / name).write_text(text, encoding="utf-8")
        model = {"name": "M", "cure": {"covariates": list(covariates)}}
        return assemble(study_from({"data": {"path": "data"} | (data or {}), "model": model} | sections, tmp_path))

    return run


@pytest.mark.parametrize("name", made.FORMATS)
def test_a_folder_whose_files_overlap(run, name):
    files = {f"{count}-{name}": made.FORMATS[name](PEOPLE[:count]) for count in (100, 300)}
    with pytest.raises(InputError, match="records would count a patient again"):
        run(files)
    assert [step.remaining for step in run(files, data={"duplicates": "merge"}).flow[:2]] == [400, 300]


def test_a_patients_tumours_are_no_duplicates(run):
    patients = [
        (patient, [tumour | {"sequenceNumberCentral": number} for number in ("01", "02")])
        for patient, (tumour,) in made.naaccr_patients(PEOPLE)
    ]
    assert run({"a.xml": made.naaccr_xml(patients)}).flow[0].remaining == 600


def test_a_registrys_codes_are_categories_and_its_measurements_numbers(run):
    patients = made.naaccr_patients(PEOPLE)
    for k, (_, (tumour,)) in enumerate(patients):
        tumour |= {"rxSummSurgPrimSite": ("00", "30", "50")[k % 3], "regionalNodesPositive": f"{k % 20 or 98:02}"}
    files, names = {"a.xml": made.naaccr_xml(patients)}, ["rxSummSurgPrimSite", "regionalNodesPositive"]
    with pytest.raises(InputError, match=r"missing = \[98\] under \[variables.regionalNodesPositive\]"):
        run(files, names)
    variables = {"regionalNodesPositive": {"missing": 98}}
    found = run(files, names, variables=variables).cohorts[0].analysed
    assert (list(found[names[0]].cat.categories), found[names[1]].max()) == (["0", "30", "50"], 19)
    variables[names[0]] = {"levels": {"None": "00", "Some": [30, 50]}}
    assert set(run(files, names, variables=variables).cohorts[0].analysed[names[0]]) == {"None", "Some"}


def test_a_folder_hides_no_files(run, tmp_path):
    with pytest.raises(InputError, match="no data files"):
        run({"README.md": "Nothing yet."})
    (tmp_path / "data" / "2020").mkdir()
    with pytest.raises(InputError, match='holds the folder "2020"'):
        run({"a.txt": made.fixed_width(PEOPLE)})


def test_a_file_for_each_patient_would_publish_their_names(run):
    patients = made.naaccr_patients([each for each in PEOPLE if each["death_certificate_only"] == "No"][:40])
    files = {f"Patient {k}.xml": made.naaccr_xml([each]) for k, each in enumerate(patients)}
    with pytest.raises(InputError, match="Join the files"):
        run(files)
