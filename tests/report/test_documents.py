"""The finished files, as a reader opens them."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image

from cureport.report import quarto

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def squeezed(text):
    return re.sub(r"[\s\xad]", "", text)


def word_part(files, name):
    with zipfile.ZipFile(files.folder / "report.docx") as archive:
        return etree.fromstring(archive.read(f"word/{name}.xml"))


def rows_of(page, anchor):
    rows = page.xpath(f"//*[@id='{anchor}']//tr")
    return [[" ".join(cell.text_content().split()) for cell in row] for row in rows]


def numbers_in(cell):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", cell.replace("−", "-"))]


def test_users_text_is_literal_in_every_format(paper_files, awkward):
    texts = {
        "html": paper_files.page.body.text_content(),
        "pdf": "".join(page.extract_text() for page in paper_files.pdf.pages),
        "docx": "".join(node.text for node in word_part(paper_files, "document").iter(f"{WORD}t")),
    }
    for text in texts.values():
        assert squeezed(text).count(squeezed(awkward)) > 3  # the title, and a label in several tables
        assert "Testauthor*one*" in squeezed(text)
        assert "Unit{{<envHOME>}}" in squeezed(text)
        assert str(Path.home()) not in text
    assert paper_files.page.findtext(".//title") == paper_files.pdf.metadata.title == awkward
    assert any(awkward in image.get("alt") for image in paper_files.page.iter("img"))


def test_no_file_holds_a_path_of_this_computer(paper_files):
    with zipfile.ZipFile(paper_files.folder / "report.docx") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    contents += [path.read_bytes() for path in paper_files.folder.rglob("*") if path.is_file()]
    for place in (quarto.find().path.parents[1], paper_files.folder.parent):
        assert not any(str(place).encode() in content for content in contents)


def test_the_three_tables_have_their_usual_numbers(paper_files):
    captions = [paper_files.page.get_element_by_id(f"table-{n}-caption").text_content().strip() for n in (1, 2, 3)]
    assert captions[0].startswith("Table 1. Characteristics")
    assert captions[1].startswith("Table 2. Comparison")
    assert captions[2].startswith("Table 3. “Joint”")


def test_table_three_prints_each_estimate_under_its_own_part(paper, paper_files):
    header, *rows = rows_of(paper_files.page, "table-3")
    estimates = paper.published.tables["estimates"].query("model == 'Joint' and variable != ''")
    assert len(estimates) == 4
    for estimate in estimates.itertuples():
        column = next(k for k, title in enumerate(header) if title.lower().startswith(estimate.part))
        cell = next(row for row in rows if row[0] == (estimate.level or "Age"))[column]
        names = ("mean", "lower", "upper", "ratio", "ratio_lower", "ratio_upper")
        assert numbers_in(cell) == pytest.approx([getattr(estimate, name) for name in names], abs=0.0051)
    assert ["Plain", "", "Reference", "Reference"] in rows
    notes = paper_files.page.get_element_by_id("table-3").text_content()
    assert "more are cured" in notes
    assert "does not correct" in notes


def test_a_model_with_no_censoring_half_has_no_joint_dic(paper_files):
    header, joint, poisson, _ = rows_of(paper_files.page, "table-2")
    column = header.index("Joint DIC (pD)")
    assert poisson[column] == "–"
    halves = [numbers_in(cell.replace(",", ""))[0] for cell in joint[column - 2 : column + 1]]
    assert halves[0] + halves[1] == pytest.approx(halves[2], abs=0.11)


def test_small_and_empty_areas_are_marked(paper_files):
    table = paper_files.page.xpath("//*[@class='table-exhibit'][contains(., 'Area effects under')]/@id")[0]
    rows = {row[0]: row[1:] for row in rows_of(paper_files.page, table)}
    assert rows["E"] == ["hidden", "hidden"]
    assert "F‡" in rows
    drawn = (paper_files.folder / "figures" / "maps.svg").read_text(encoding="utf-8")
    assert "Hidden" in drawn
    assert "No patients" in drawn


def test_synthetic_data_are_labelled_on_every_page_and_figure(paper_files, annual_files):
    assert all("Synthetic data" in page.extract_text() for page in paper_files.pdf.pages)
    assert "Synthetic data" in "".join(word_part(paper_files, "header1").itertext())
    assert word_part(paper_files, "document").find(f".//{WORD}headerReference") is not None
    for files, synthetic in ((paper_files, True), (annual_files, False)):
        figures = [path.read_text(encoding="utf-8") for path in (files.folder / "figures").glob("*.svg")]
        assert {"Synthetic data" in figure for figure in figures} == {synthetic}
    assert "synthetic" not in annual_files.page.body.text_content().lower()


def test_the_summary_is_one_page_and_leads_with_the_verdict(paper_files):
    first, second = (page.extract_text() for page in paper_files.pdf.pages[:2])
    assert first.index("Follow-up is long enough to show cure") < first.index("Who was studied")
    assert "How far to trust this" in first
    assert "Patients" in second


def test_every_figure_is_described_and_saved_for_a_journal(paper_files):
    images = paper_files.page.xpath("//*[@class='figure-exhibit']//img")
    pictures = list((paper_files.folder / "figures").glob("*.png"))
    assert len(images) == len(pictures) >= 8
    assert all(len(image.get("alt")) > 30 for image in images)
    for path in pictures:
        with Image.open(path) as picture:
            assert (picture.width, round(picture.info["dpi"][0])) == (1950, 300)
        assert path.with_suffix(".svg").exists()
    described = [node.get("descr") for node in word_part(paper_files, "document").iter("{*}docPr")]
    assert len(described) == len(images) + 1  # and the logo
    assert all(described)


def test_the_pdf_is_tagged(paper_files):
    root = paper_files.pdf.root_object
    assert root["/MarkInfo"]["/Marked"]
    assert b"pdfuaid" in root["/Metadata"].get_data()


def test_every_cross_reference_leads_somewhere(paper_files, annual_files):
    for page in (paper_files.page, annual_files.page):
        links = {address[1:] for address in page.xpath("//a[starts-with(@href, '#')]/@href")}
        assert "table-1" in links
        assert links <= set(page.xpath("//@id"))
        assert "not shown" not in page.find(".//main").text_content()


def test_an_authors_section_takes_its_place(paper_files):
    headings = [(node.tag, node.text_content()) for node in paper_files.page.xpath("//main//h2 | //main//h3")]
    place = headings.index(("h2", "Discussion"))
    assert headings[place + 1 : place + 3] == [("h3", "Strengths"), ("h2", "References")]
    assert paper_files.page.xpath("//strong[.='bold']")


def test_the_source_folder_renders_by_itself(annual_files, tmp_path):
    source = shutil.copytree(annual_files.folder / "source", tmp_path / "source")
    finished = quarto.call(quarto.find().path, "render", str(source))
    assert finished.returncode == 0, finished.stderr
    assert (source / "report.html").read_bytes() == (annual_files.folder / "report.html").read_bytes()
    assert (source / "report.pdf").exists()
    assert (source / "report.docx").exists()


def test_the_annual_report_has_a_cover_and_contents(annual_files):
    cover, contents = (page.extract_text() for page in annual_files.pdf.pages[:2])
    assert "Test registry" in cover
    assert "Suggested citation" in cover
    assert all(word in contents for word in ("Contents", "Summary", "Plateau", "Endless", "Appendix"))


def test_the_annual_report_gives_cure_only_where_follow_up_supports_it(annual, annual_files):
    rows = {row[0]: row for row in rows_of(annual_files.page, "table-1")}
    cure = annual.published.tables["cure"].query("variable == 'overall'").set_index("stratum")
    expected = 100 * cure.loc["Plateau", ["mean", "lower", "upper"]]
    assert numbers_in(rows["Plateau"][-1]) == pytest.approx(list(expected), abs=0.051)
    assert rows["Endless"][-1] == "Not supported"
    assert rows["Rare"][-1] == "Too few to model"
    chapter = 1 + [name for name in rows if name in ("Plateau", "Endless")].index("Endless")
    assert "Cure fraction" not in rows_of(annual_files.page, f"table-{chapter}-1")[0]
