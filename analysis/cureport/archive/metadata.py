"""What a package tells people and catalogues about itself: its README, citation and RO-Crate."""

import json
import mimetypes
import os
import platform
import re
from collections.abc import Sequence
from datetime import date
from typing import Any
from urllib.parse import quote

import yaml
from jinja2 import Environment, StrictUndefined

from cureport import __version__
from cureport.archive import layout
from cureport.archive.columns import sources
from cureport.archive.layout import Contents, Manifest
from cureport.archive.tables import rows_of
from cureport.places import BUNDLED
from cureport.report.markup import one_line
from cureport.results.demographics import MISSING
from cureport.results.descriptive import Tables
from cureport.study.schema import Author, Study

CRATE = "ro-crate-metadata.json"
RO_CRATE = "https://w3id.org/ro/crate/1.1"


def plain(value: object) -> str:
    """Text that stays text in Markdown, and can still be read without a viewer."""
    return re.sub(r"[\\`*\[\]<>|&#$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(value))


def readme(study: Study, manifest: Manifest, contents: Contents, tables: Tables) -> str:
    environment = Environment(undefined=StrictUndefined, finalize=plain, trim_blocks=True, keep_trailing_newline=True)
    template = environment.from_string((BUNDLED / "templates/package/README.md.jinja").read_text(encoding="utf-8"))
    described = rows_of(tables, "demographics", population="analysed")
    described = described[~described.level.isin(["", MISSING])]
    return template.render(
        study=study,
        manifest=manifest,
        data=contents.data,
        variables=[
            {
                "column": study.data.birth if study.data.birth and column.lower() == "age" else column,
                "label": study.label(name),
                "levels": list(described.level[described.variable == name].unique()),
            }
            for column, names in sources(study).items()
            for name in names
        ],
        tables=sorted(tables),
        fits=len(rows_of(tables, "fit")),
        machine=f"{platform.system()} on {platform.machine()}, with {os.cpu_count()} logical processors",
    )


def orcid(author: Author) -> str | None:
    found = re.search(r"(\d{4}-){3}\d{3}[\dX]", author.orcid or "")
    return f"https://orcid.org/{found[0]}" if found else None


def given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def citation(study: Study) -> str:
    """A name is kept whole, since no rule tells which part of it is the family's."""
    authors = [given(name=author.name, orcid=orcid(author), email=author.email) for author in study.report.authors]
    own = yaml.safe_load((BUNDLED / "CITATION.cff").read_text(encoding="utf-8"))
    fields = {
        "cff-version": "1.2.0",
        "message": study.report.citation or "If you use this analysis, please cite it and the software that made it.",
        "title": study.title,
        "type": "dataset",
        "date-released": date.today().isoformat(),
        "authors": authors or [{"name": study.report.registry or "anonymous"}],
        "references": [{key: own[key] for key in ("type", "title", "version", "license", "authors")}],
    }
    return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)


def crate(study: Study, manifest: Manifest, names: Sequence[str]) -> str:
    def links(*ids: str) -> list[dict[str, str]]:
        return [{"@id": each} for each in ids]

    def entity(identifier: str, kind: str, **fields: Any) -> dict[str, Any]:
        return {"@id": identifier, "@type": kind, **given(**fields)}

    people = [
        entity(orcid(each) or f"#author-{k}", "Person", name=each.name, email=each.email)
        for k, each in enumerate(study.report.authors, 1)
    ]
    code, types = f"{layout.CODE}/", mimetypes.MimeTypes()
    parts = [
        entity(quote(name), "File", name=name, encodingFormat=types.guess_type(name)[0])
        for name in sorted([*names, layout.CHECKSUMS])
        if not name.startswith(code)
    ]
    root = entity(
        "./",
        "Dataset",
        name=study.title,
        description=f"A cure-model analysis{' of synthetic data' * manifest.synthetic}, with all that reruns it.",
        datePublished=date.today().isoformat(),
        license={"@id": "#terms"},
        author=links(*(person["@id"] for person in people)),
        hasPart=links(code, *(part["@id"] for part in parts)),
        mentions=links("#build"),
    )
    terms = "The code is under the MIT licence. The authors keep their rights in the results, and any data their own."
    results = [part["@id"] for part in parts if part["name"].startswith(f"{layout.RESULTS}/")]
    graph = [
        entity(CRATE, "CreativeWork", conformsTo={"@id": RO_CRATE}, about={"@id": "./"}),
        root,
        entity("#terms", "CreativeWork", name="Terms of use", description=terms),
        entity(code, "Dataset", name="cureport's source code and pinned libraries"),
        entity("#cureport", "SoftwareApplication", name="cureport", version=__version__, url=code),
        entity(
            "#build",
            "CreateAction",
            name="cureport build",
            instrument={"@id": "#cureport"},
            object=links(layout.STUDY),
            result=links(*results),
        ),
        *people,
        *parts,
    ]
    return json.dumps({"@context": f"{RO_CRATE}/context", "@graph": graph}, indent=2, ensure_ascii=False) + "\n"
