"""Small synthetic studies, really fitted, whose labels are as awkward as a user's can be."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cureport import pipeline, report
from cureport.study import study_from

AWKWARD = '*a* $b$ c|d #e @f <b>g</b> {{< env HOME >}} =1+1 é_ü [h](i) \\j -- "k" l\'s `m`'
LEVEL = "*x* $y$|<b>"


def patients(count, rng):
    group = rng.choice(["Plain", LEVEL], count)
    age = rng.normal(62, 8, count).round()
    cured = rng.random(count) < np.where(group == "Plain", 0.6, 0.3)
    death = np.where(cured, np.inf, rng.weibull(1.2, count) * 12 * np.exp(-(age - 62) / 25))
    censoring = rng.uniform(30, 130, count)
    area = rng.choice(list("ABCD"), count)
    area[:3] = "E"  # too few to show; F has nobody
    columns = {"time": np.minimum(death, censoring), "dead": death <= censoring, "group": group, "age": age}
    return pd.DataFrame(columns | {"area": area})


def squares():
    def square(x, y):
        return [[[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1], [x, y]]]

    shapes = {name: {"type": "Polygon", "coordinates": square(k % 3, k // 3)} for k, name in enumerate("ABCDEF")}
    features = [{"type": "Feature", "properties": {"id": name}, "geometry": shape} for name, shape in shapes.items()]
    return {"type": "FeatureCollection", "features": features}


def fitted(folder, frame, **keys):
    """The document that a build would render."""
    frame.to_csv(folder / "cases.csv", index=False)
    (folder / "map.geojson").write_text(json.dumps(squares()), encoding="utf-8")
    data = {"path": "cases.csv", "time": "time", "time_unit": "months", "event": "dead", "area": "area"}
    study = {
        "data": data | keys.pop("data"),
        "geography": {"boundaries": "map.geojson", "id": "id"},
        "variables": {"group": {"label": AWKWARD, "reference": "Plain"}, "age": {"label": "Age"}},
    }
    documents = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "render", lambda document, *_: documents.append(document))
        pipeline.build(study_from(study | keys, folder), out=folder / "build", jobs=1)
    return documents[0]


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    Image.new("RGB", (90, 30), "navy").save(folder / "logo.png")
    (folder / "discussion.md").write_text("# Strengths\n\nA **bold** claim.\n\n1. One\n2. Two\n", encoding="utf-8")
    joint = {
        "name": "Joint",
        "survival": {"covariates": ["age"], "area": "iid"},
        "cure": {"covariates": ["group"]},
        "censoring": {"covariates": ["group", "age"]},
    }
    counts = [{"name": name, "family": name, "latency": "exponential"} for name in ("poisson", "binomial")]
    return fitted(
        folder,
        patients(1200, np.random.default_rng(1)),
        title=AWKWARD,
        data={"synthetic": True},
        model=[joint, *counts],
        report={
            "model": "Joint",
            "sensitivity": ["wide"],
            "logo": "logo.png",
            "authors": [{"name": "Test author *one*", "affiliations": ["Unit {{< env HOME >}}", "Second unit"]}],
            "sections": [{"title": "Discussion", "file": "discussion.md"}],
        },
    )


@pytest.fixture(scope="session")
def annual(tmp_path_factory):
    rng = np.random.default_rng(2)
    sites = {"Plateau": patients(1500, rng), "Endless": patients(600, rng), "Rare": patients(40, rng)}
    death, censoring = rng.exponential(90, 600), rng.uniform(30, 80, 600)
    sites["Endless"] = sites["Endless"].assign(time=np.minimum(death, censoring), dead=death <= censoring)
    return fitted(
        tmp_path_factory.mktemp("annual"),
        pd.concat(
            frame.assign(site=site, period=rng.choice(["Early", "Late"], len(frame))) for site, frame in sites.items()
        ),
        data={},
        strata={"by": "site", "period": "period"},
        model=[
            {
                "name": "Mixture",
                "survival": {"covariates": ["age"]},
                "cure": {"covariates": ["group", "period"], "area": "iid"},
            }
        ],
        report={"registry": "Test registry", "sensitivity": []},
    )


@dataclass
class Rendered:
    folder: Path

    @property
    def page(self):
        from lxml import html

        return html.fromstring((self.folder / "report.html").read_text(encoding="utf-8"))

    @property
    def pdf(self):
        from pypdf import PdfReader

        return PdfReader(self.folder / "report.pdf")


def rendered(document, tmp_path_factory, formats):
    folder = tmp_path_factory.mktemp("a report é")
    report.render(document, folder, formats)
    return Rendered(folder)


@pytest.fixture(scope="session")
def paper_files(paper, tmp_path_factory):
    return rendered(paper, tmp_path_factory, ("html", "pdf", "docx"))


@pytest.fixture(scope="session")
def annual_files(annual, tmp_path_factory):
    return rendered(annual, tmp_path_factory, ("html", "pdf"))
