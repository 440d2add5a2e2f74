import hashlib
import json
import shutil
import subprocess
import tomllib
from urllib.parse import unquote

import pytest
import yaml
from click.testing import CliRunner

import cureport
from cureport import InputError, archive
from cureport.archive import code
from cureport.archive.layout import Input, Manifest
from cureport.archive.packing import data_files
from cureport.cli import main
from cureport.places import BUNDLED
from readers.registry_files import cohort, delimited, dictionary, listing_rows


def test_a_default_package_holds_no_patient_row(built, without_data, members):
    files = members(without_data)
    everything = b"\n".join(files.values())
    records = built.data.read_bytes().splitlines()
    assert not [record for record in records if record[:60] in everything]
    assert not [name for name in files if "MALEGEN" in name]
    assert str(built.root).encode() not in everything
    assert hashlib.sha256(built.data.read_bytes()).hexdigest() in files["README.md"].decode()

    # Nor in another layout: the stand-in shares no more rows with the patients than with strangers like them.
    def shared(people):
        real = {f"{p['age']},{p['county']},{p['months']},{int(p['dead'])}" for p in people}
        rows = files["study/synthetic/stand-in.csv"].decode().splitlines()
        assert rows[0] == "synthetic,race,behaviour,age,county,survival_months,died"
        return sum(row.split(",", 3)[3] in real for row in rows[1:])

    assert shared(cohort(500, seed=6)) <= shared(cohort(500, seed=7)) + 15


def test_the_stand_in_does_not_depend_on_the_data(built, without_data, members, tmp_path):
    hidden = built.data.rename(tmp_path / "elsewhere")
    try:
        assert members(archive.package(built.out, tmp_path / "again.zip")) == members(without_data)
    finally:
        hidden.rename(built.data)


def test_it_holds_the_listed_outputs_and_the_other_inputs(built, without_data, members):
    files = members(without_data)
    manifest = json.loads(files["results/manifest.json"])
    assert without_data == built.out.with_suffix(".zip")
    assert {name[8:] for name in files if name.startswith("results/")} == {"manifest.json", *manifest["outputs"]}
    assert {name[6:] for name in files if name.startswith("study/")} == {
        *("study.toml", "stand-in.toml", "synthetic/stand-in.csv", "thanks.md", "own/references.md.jinja"),
        *(f"parishes.{suffix}" for suffix in ("shp", "shx", "dbf", "prj", "cpg")),
    }
    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def test_it_describes_itself(without_data, members):
    files = members(without_data)
    readme = files["README.md"].decode()
    assert readme.startswith("# A \\*small\\* \\<b\\>study\\</b\\>\n")
    assert "python3 code/run.py build study/stand-in.toml" in readme and "Apply to the registry." in readme
    assert "|  |" not in readme.partition("## Results")[2]  # every table is explained
    for module in (line.split("`")[-2] for line in readme.splitlines() if line.endswith(".py` |")):
        assert f"code/analysis/cureport/{module}" in files
    assert yaml.safe_load(files["CITATION.cff"])["authors"][0]["name"] == "The study's authors"
    graph = {each["@id"]: each for each in json.loads(files["ro-crate-metadata.json"])["@graph"]}
    assert graph["ro-crate-metadata.json"]["about"] == {"@id": "./"}
    assert {"name", "description", "datePublished", "license"} <= graph["./"].keys()
    parts = {unquote(part["@id"]) for part in graph["./"]["hasPart"]}
    assert parts == {name for name in files if not name.startswith(("code/", "ro-crate"))} | {"code/"}


def test_the_code_is_all_that_cureport_needs_and_all_in_its_wheel():
    project = tomllib.loads((BUNDLED / "pyproject.toml").read_text(encoding="utf-8"))
    carried = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    names = set(code.code_files())
    assert {name.partition("/")[0] for name in names} == {"analysis", *carried}
    tracked = subprocess.run(["git", "ls-files", "analysis", *carried], cwd=BUNDLED, capture_output=True, text=True)
    assert set(tracked.stdout.splitlines()) <= names


def test_files_that_a_user_keeps_in_a_clone_stay_out(tmp_path, monkeypatch):
    for name in ("data/cases.csv", "reports/mine.toml", "templates/cases.xml", "constraints.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("numpy==0.1\nabsent-library==2.0\n", encoding="utf-8")
    monkeypatch.setattr(code, "BUNDLED", tmp_path)
    assert not [name for name in code.code_files() if "cases.csv" in name or "mine.t" in name or "cases.xml" in name]
    assert code.pins() == f"numpy=={cureport.output.software()['numpy']}\nabsent-library==2.0\n"


def test_the_command_finds_the_data_from_another_folder(built, members, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["package", str(built.out), "--include-data", "--output", "p.zip"])
    assert result.exit_code == 0 and "holds the data themselves" in result.output
    files = members(tmp_path / "p.zip")
    assert files["study/MALEGEN.TXT"] == built.data.read_bytes() and "study/stand-in.toml" not in files


def test_inputs_that_the_cache_does_not_know_are_asked_for(built, members, tmp_path, monkeypatch):
    monkeypatch.setenv("CUREPORT_CACHE", str(tmp_path / "cache"))
    output = tmp_path / "p.zip"
    with pytest.raises(InputError, match=r'"parishes.cpg", which has since moved or changed.*--data'):
        archive.package(built.out, output)
    (tmp_path / "MALEGEN.TXT").write_text("Another file of the same name.", encoding="utf-8")
    with pytest.raises(InputError, match=r"MALEGEN\.TXT"):
        archive.package(built.out, output, include_data=True, data=[built.study.parent, tmp_path])
    assert not output.exists()
    renamed = shutil.copy(built.data, tmp_path / "renamed.txt")
    archive.package(built.out, output, include_data=True, data=[built.study.parent, renamed])
    assert members(output)["study/MALEGEN.TXT"] == built.data.read_bytes()


def test_a_listing_brings_its_dictionary_without_the_users_folder(tmp_path):
    rows = listing_rows(cohort(20))
    (tmp_path / "export.txt").write_text(delimited(rows, header=False), encoding="utf-8")
    (tmp_path / "export.dic").write_text(dictionary(list(rows[0])), encoding="utf-8")
    entry = Input(name="export.txt", sha256=cureport.output.checksum(tmp_path / "export.txt"))
    files = data_files(Manifest.model_construct(inputs=[entry]), None, [tmp_path])
    assert b"filename=original.txt" in files["study/export.dic"] and b"someone" not in files["study/export.dic"]


def test_only_an_unedited_build_is_packaged(built, tmp_path):
    copy = shutil.copytree(built.out, tmp_path / "copy")
    (copy / "tables/cure.csv").write_text("Edited.", encoding="utf-8")
    with pytest.raises(InputError, match=r"edited or removed.*tables/cure\.csv"):
        archive.package(copy)
    with pytest.raises(InputError, match="holds no build"):
        archive.package(tmp_path)
    cureport.check(built.study, out=tmp_path / "checked")
    with pytest.raises(InputError, match="cureport check"):
        archive.package(tmp_path / "checked")


def test_only_an_earlier_package_is_replaced(built, without_data):
    before = built.data.read_bytes()
    with pytest.raises(InputError, match="not an earlier package"):
        archive.package(built.out, built.data)
    assert built.data.read_bytes() == before
    assert archive.package(built.out) == without_data


def test_a_package_that_can_have_no_stand_in_says_so(built, members, tmp_path, monkeypatch):
    def refuse(study):
        raise InputError("The step leaves nobody.")

    monkeypatch.setattr("cureport.archive.stand_in.check", refuse)
    result = CliRunner().invoke(main, ["package", str(built.out), "--output", str(tmp_path / "p.zip")])
    assert result.exit_code == 0 and "No stand-in can be drawn" in result.output
    files = members(tmp_path / "p.zip")
    assert not [name for name in files if "stand-in" in name or "MALEGEN" in name]
    assert "study/study.toml --data FILE" in files["README.md"].decode()
    assert archive.verify(tmp_path / "p.zip").tested == "checksums"
