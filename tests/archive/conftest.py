"""One small build of a synthetic registry file, which is treated as real, and ways to alter its package."""

import hashlib
import json
import zipfile
from types import SimpleNamespace

import geopandas as gpd
import pytest
import shapely

import cureport
from cureport import archive
from readers.registry_files import cohort, fixed_width

STUDY = """
title = "A *small* <b>study</b>"

[data]
path = "../private/MALEGEN.TXT"
source = "Apply to the registry."

[geography]
boundaries = "parishes.shp"
id = "fips"

[[select]]
variable = "behaviour"
drop = ["In situ"]

[variables.race]
levels = { "White and other" = ["White", "Other"], "Black" = ["Black"] }

[report]
sensitivity = []
templates = "own"
sections = [{ title = "Thanks", file = "thanks.md" }]
authors = [{ name = "The study's authors", orcid = "0000-0000-0000-0000" }]

[sampler]
draws = 500
retries = 0

[[model]]
name = "Mixture"
survival = { covariates = ["race", "age"], area = "iid" }
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("analyst")
    for name in ("private", "paper/own"):
        (root / name).mkdir(parents=True)
    data, study, out = root / "private/MALEGEN.TXT", root / "paper/study.toml", root / "builds/output"
    data.write_text(fixed_width(cohort(500, seed=6)), encoding="ascii")
    study.write_text(STUDY, encoding="utf-8")
    (root / "paper/thanks.md").write_text("Thank you.", encoding="utf-8")
    (root / "paper/own/references.md.jinja").write_text("{{ 1 / 0 }}", encoding="utf-8")
    (root / "paper/own/notes.txt").write_text("Not a template.", encoding="utf-8")
    squares = [shapely.box(k, 0, k + 1, 1) for k in range(4)]
    parishes = gpd.GeoDataFrame({"fips": ["22001", "22033", "22051", "22071"]}, geometry=squares, crs=4326)
    parishes.to_file(root / "paper/parishes.shp")
    cureport.build(study, out=out, to="none", jobs=1)
    (out / "tables/mine.csv").write_text("Something of the analyst's own.", encoding="utf-8")
    return SimpleNamespace(root=root, data=data, study=study, out=out)


@pytest.fixture(scope="session")
def without_data(built):
    return archive.package(built.out)


@pytest.fixture(scope="session")
def with_data(built):
    return archive.package(built.out, built.root / "with-data.zip", include_data=True)


@pytest.fixture(scope="session")
def members():
    def members(file):
        with zipfile.ZipFile(file) as opened:
            return {name: opened.read(name) for name in opened.namelist()}

    return members


@pytest.fixture
def altered(tmp_path, members):
    """A copy with some files changed (None removes one). To `cover`, every checksum in it is made to match."""

    def digest(content):
        return hashlib.sha256(content).hexdigest()

    def altered(file, changes, cover=False):
        files = members(file)
        for name, change in changes.items():
            before, files[name] = files.get(name), change(files[name]) if callable(change) else change
            assert files[name] != before
            if cover and before:
                record = files["results/manifest.json"].decode().replace(digest(before), digest(files[name]))
                files["results/manifest.json"] = json.dumps(json.loads(record)).encode()
        files = {name: content for name, content in files.items() if content is not None}
        if cover:
            del files["SHA256SUMS"]
            files["SHA256SUMS"] = "".join(f"{digest(content)}  {name}\n" for name, content in files.items()).encode()
        with zipfile.ZipFile(tmp_path / "altered.zip", "w") as written:
            for name, content in files.items():
                written.writestr(name, content)
        return tmp_path / "altered.zip"

    return altered
