import io
import json
import os
import stat
import tomllib
import zipfile

import pytest
import tomli_w
from click.testing import CliRunner

from cureport import InputError, archive
from cureport.cli import main


def test_it_passes_under_another_seed_and_keeps_nothing(built, without_data, monkeypatch, tmp_path):
    """The package's template divides by zero, so it is not filled either."""
    kept = []
    monkeypatch.setattr("cureport.execution.cache.Cache.path", lambda _, key: kept.append(key))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    result = archive.verify(without_data, built.data, seed=99, jobs=1)
    assert (result.tested, result.differences) == ("numbers", ())
    assert "The largest difference was" in str(result) and "was 0.0" not in str(result)
    assert not kept and not list(tmp_path.iterdir())


def test_without_the_data_it_says_that_it_tested_the_code(without_data, tmp_path):
    with zipfile.ZipFile(without_data) as file:
        file.extractall(tmp_path)
    (tmp_path / "rerun").mkdir()
    (tmp_path / "rerun/report.html").touch()
    result = CliRunner().invoke(main, ["verify", str(tmp_path), "--jobs", "1"])
    assert result.exit_code == 0
    assert "tests the code and not the numbers" in result.output and "synthetic records" in result.output
    assert "is verified" not in result.output


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("results/tables/cure.csv", lambda old: old + b"\n", "has been altered"),
        ("study/MALEGEN.TXT", lambda old: old[332:], "has been altered"),
        ("code/run.py", None, "is missing"),
        ("study/export.dic", b"[System]", "has been added"),
    ],
)
def test_checksums_show_any_change(with_data, altered, name, change, message):
    result = CliRunner().invoke(main, ["verify", str(altered(with_data, {name: change}))])
    assert result.exit_code == 4 and f"{name} {message}" in result.output


def test_an_altered_table_fails_though_its_checksums_match(with_data, altered):
    def nudged(table):
        header, first, *rest = table.decode().split("\r\n")
        cells, at = first.split(","), header.split(",").index("mean")
        cells[at] = str(float(cells[at]) * 1.001)
        return "\r\n".join([header, ",".join(cells), *rest]).encode()

    changes = {"results/tables/cure.csv": nudged, "results/tables/cohort.csv": lambda old: old.replace(b"500", b"501")}
    cohort, cure = archive.verify(altered(with_data, changes, cover=True), jobs=1).differences
    assert cohort == "cohort.csv, Records read: remaining is 501 in the package, and 500 in the refit."
    assert cure.startswith("cure.csv, Mixture, overall: mean is ")


def test_altered_data_fail_though_their_checksums_match(with_data, altered):
    def one_more_death(data):
        records = data.splitlines(keepends=True)
        at = next(k for k, each in enumerate(records) if each[264:265] == b"1" and each[56:57] == b"3")
        records[at] = records[at][:264] + b"4" + records[at][265:]
        return b"".join(records)

    result = archive.verify(altered(with_data, {"study/MALEGEN.TXT": one_more_death}, cover=True), jobs=1)
    assert any(each.startswith("strata.csv, all patients: events is") for each in result.differences)


def test_the_study_must_be_the_one_that_was_built(with_data, altered):
    file = altered(with_data, {"study/study.toml": lambda old: old.replace(b"In situ", b"Benign")}, cover=True)
    assert archive.verify(file).differences == ("study/study.toml is not the study that the manifest says was built.",)


def test_a_study_may_name_no_file_outside_the_package(built, without_data, altered):
    def pointing_out(old):
        study = tomllib.loads(old.decode())
        study["data"]["path"] = str(built.data)
        return tomli_w.dumps(study).encode()

    with pytest.raises(InputError, match="outside the package"):
        archive.verify(altered(without_data, {"study/stand-in.toml": pointing_out}, cover=True))


def test_boundaries_may_not_point_outside_the_package(built, without_data, altered):
    pointer = io.BytesIO()
    with zipfile.ZipFile(pointer, "w") as file:
        layer = f'<OGRVRTLayer name="parishes"><SrcDataSource>{built.root}/paper/parishes.shp</SrcDataSource>'
        file.writestr("map.vrt", f"<OGRVRTDataSource>{layer}</OGRVRTLayer></OGRVRTDataSource>")

    def naming(name):
        study = {"study/stand-in.toml": lambda old: old.replace(b"parishes.shp", name)}
        return altered(without_data, study | {"study/map.zip": pointer.getvalue()}, cover=True)

    assert "only points to other data" in archive.verify(naming(b"map.zip")).differences[0]
    with pytest.raises(InputError, match="outside the package"):
        archive.verify(naming(b"map.zip!map.vrt"))


def test_a_later_format_asks_for_a_later_cureport(without_data, altered):
    later = json.dumps({"format_version": 2}).encode()
    with pytest.raises(InputError, match="Upgrade"):
        archive.verify(altered(without_data, {"cureport-package.json": later}, cover=True))


def link():
    member = zipfile.ZipInfo("study/link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("member", "size", "message"),
    [
        *((name, 1, "outside its folder") for name in ("../out", "/out", "a/../../out", "C:out", "a\\..\\..\\out")),
        (link(), 1, "a link"),
        ("zeros", 70 * 2**20, "too tightly packed"),
    ],
)
def test_a_hostile_zip_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, member, size, message):
    with zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("cureport-package.json", "{}")
        file.writestr(member, bytes(size))
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    with pytest.raises(InputError, match=message):
        archive.verify(tmp_path / "p.zip")


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
def test_a_link_in_an_unpacked_package_is_not_followed(built, with_data, tmp_path):
    with zipfile.ZipFile(with_data) as file:
        file.extractall(tmp_path)
    (tmp_path / "study/MALEGEN.TXT").unlink()
    (tmp_path / "study/MALEGEN.TXT").symlink_to(built.data)
    with pytest.raises(InputError, match="through a link"):
        archive.verify(tmp_path)


def test_wrong_input_exits_2(built, without_data, tmp_path):
    (tmp_path / "cut.zip").write_bytes(without_data.read_bytes()[:5000])
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    for arguments, message in {
        (tmp_path / "absent.zip",): "No such file",
        (tmp_path / "cut.zip",): "is damaged",
        (tmp_path / "empty.zip",): "not a cureport package",
        (built.out,): "not a cureport package",
        (without_data, "--data", tmp_path / "absent.csv"): "no data file",
        (without_data, "--data", built.study): "study.toml",
    }.items():
        result = CliRunner().invoke(main, ["verify", *map(str, arguments)])
        assert result.exit_code == 2 and message in result.output
