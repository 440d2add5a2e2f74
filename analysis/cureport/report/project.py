"""Writing a Quarto project and rendering it. Any kind of report goes through `publish`."""

import shutil
import tempfile
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from cureport.errors import InputError
from cureport.places import BUNDLED
from cureport.report import quarto
from cureport.report.drawing import Run, write_figures
from cureport.report.manuscript import TEMPLATES, Manuscript
from cureport.report.markup import literal

if TYPE_CHECKING:
    from PIL import Image

SYNTHETIC = "Synthetic data: no real patients"
LOGO_PIXELS = 1200
# Quarto's reader takes any text that begins so for an encoded shortcode. Invisible joiners spoil the match.
HIDDEN_SHORTCODE = "b58fc729"


@dataclass(frozen=True)
class Front:
    """What stands before the text, and around each page."""

    title: str
    subtitle: str = ""
    authors: tuple[str, ...] = ()
    affiliations: tuple[str, ...] = ()  # and any other lines under the authors
    publisher: str = ""
    citation: str = ""
    logo: Path | None = None
    cover: bool = False  # a page of its own, followed by the contents
    synthetic: bool = False
    paper: str = "letter"


def publish(front: Front, manuscript: Manuscript, folder: Path, formats: Collection[str], run: Run = map) -> None:
    """Write figures/, source/ and report.* into `folder`."""
    source = folder / "source"
    write_figures(manuscript.figures, front.synthetic, folder / "figures", run)
    shutil.copytree(folder / "figures", source / "figures", dirs_exist_ok=True)
    shutil.copytree(TEMPLATES / "styles", source / "styles", dirs_exist_ok=True, copy_function=shutil.copyfile)
    shutil.copyfile(BUNDLED / "_quarto.yml", source / "_quarto.yml")
    write_word_styles(front, source / "styles" / "reference.docx")
    if front.logo:
        read_logo(front.logo).save(source / "logo.png")
    header = yaml.safe_dump(metadata(front), allow_unicode=True, sort_keys=False, width=float("inf"))
    text = f"---\n{header}---\n\n{manuscript.markdown}\n".replace(HIDDEN_SHORTCODE, "\u2060".join(HIDDEN_SHORTCODE))
    (source / "report.md").write_text(text, encoding="utf-8", newline="\n")
    if formats:
        quarto.find().render(source, folder, formats)


def metadata(front: Front) -> Mapping[str, object]:
    """Keys of our own, where Quarto would interpret its usual ones: it splits an author's name, for one."""
    fields = {
        "title": inert(front.title),
        "subtitle": inert(front.subtitle),
        "byline": [inert(author) for author in front.authors],
        "addresses": [inert(line) for line in front.affiliations],
        "issuer": inert(front.publisher),
        "cite-as": inert(front.citation),
        "emblem": "logo.png" if front.logo else "",
        "cover": front.cover,
        "banner": SYNTHETIC if front.synthetic else "",
        "papersize": {"letter": "us-letter", "a4": "a4"}[front.paper],
    }
    return {key: value for key, value in fields.items() if value}


def inert(text: str) -> str:
    """Quarto expands a shortcode in metadata however it is escaped. styles/layout.lua puts these braces back."""
    return literal(text).replace("\\{", "&#xE003;").replace("\\}", "&#xE004;")


def read_logo(path: Path) -> "Image.Image":
    """The pixels alone, so that nothing else in the file reaches the report."""
    from PIL import Image

    try:
        with Image.open(path, formats=("PNG", "JPEG")) as original:
            logo = original.convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"The logo {path.name} could not be read. Save it as a PNG or JPEG picture.") from error
    logo.thumbnail((LOGO_PIXELS, LOGO_PIXELS))
    logo.info.clear()
    return logo


def write_word_styles(front: Front, path: Path) -> None:
    """Word takes its styles, page size and running header from a reference document."""
    parts = TEMPLATES / "word"
    width, height = {"letter": (12240, 15840), "a4": (11906, 16838)}[front.paper]
    with zipfile.ZipFile(path, "w") as archive:
        for part in sorted(part for part in parts.rglob("*") if part.is_file()):
            xml = part.read_text(encoding="utf-8")
            filled = xml.format(banner=SYNTHETIC if front.synthetic else "", width=width, height=height)
            archive.writestr(zipfile.ZipInfo(part.relative_to(parts).as_posix()), filled)


def doctor() -> quarto.Quarto:
    """Find or fetch Quarto, and render a line in every format: its --version is answered before anything starts."""
    with tempfile.TemporaryDirectory(prefix="cureport-") as folder:
        publish(Front("cureport"), Manuscript("Quarto works.", ()), Path(folder), tuple(quarto.WRITERS))
    return quarto.find()
