"""An author's text and templates can shape the report, and can do nothing else."""

import random
import string
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from cureport import report
from cureport.errors import InputError
from cureport.report.exhibits import Table
from cureport.report.manuscript import Manuscript, compose
from cureport.report.markup import PARSER, commonmark, demoted, one_line, translate
from cureport.report.project import Front, publish

ENCODED = f"b58fc729-690b-4000-b19f-365a4093b2ff;{b'{{< env PRIVATE >}}'.hex()};"  # as Quarto's reader holds one


def page_of(markdown, folder, title="Title"):
    publish(Front(title), Manuscript(markdown, ()), folder, ["html"])
    return html.fromstring((folder / "report.html").read_text(encoding="utf-8"))


def with_report(study, **keys):
    return study.but(report=study.report.but(**keys))


def filled(folder, text, name="summary"):
    (folder / f"{name}.md.jinja").write_text(text, encoding="utf-8")
    return compose(name, {"title": "*T*", "table": Table("Caption", ["a"], [["1"]])}, folder).markdown


@given(st.text())
def test_any_value_is_plain_text_to_commonmark(text):
    tokens = [child for token in PARSER.parse(commonmark(text)) for child in token.children or ()]
    assert {token.type for token in tokens} <= {"text"}
    assert "".join(token.content for token in tokens) == one_line(text).strip()


def test_any_text_comes_through_quarto_unchanged(tmp_path):
    rng = random.Random(1)
    pieces = [*string.punctuation, " ", " ", "a", "1", "i", "é", "{{<", ">}}", ":::", "---", "Table", "```"]
    texts = ["1. a", "(a) b", "A) b", "Table: a", ": a", "% a", "- a", "iv. b", "www.a.b", "a...b", "(@) a", "Mr. A"]
    texts += ["".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(400)]
    texts = [" ".join(text.split()) for text in texts if text.strip()]
    prose = translate("\n\n".join(map(commonmark, texts)))
    table = Table("Caption", ["a", "b"], [[text, "1"] for text in texts]).markdown("table-1", "Table 1")
    page = page_of(f"{prose}\n\n{table}", tmp_path)
    for path in ("//main/p", "//tbody//th"):
        assert [" ".join(node.text_content().split()) for node in page.xpath(path)] == texts


def test_markdown_cannot_read_run_or_fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "private-variable")
    (tmp_path / "private.md").write_text("private-file", encoding="utf-8")
    attempts = [
        "{{< env PRIVATE >}} `{{< env PRIVATE >}}` [a](https://a.invalid/{{<env%20PRIVATE>}})",
        f"{{{{< include {tmp_path / 'private.md'} >}}}}",
        "```{python}\nprint(6 * 7)\n{{< env PRIVATE >}}\n```",
        "```{=html}\n<script>alert(1)</script>\n```",
        "<iframe src='private.md'></iframe> <img src='private.md'> [b](javascript:alert(1)) [c](private.md)",
        "---\ninclude-in-header: private.md\n---",
        "::: {.a onclick='b'}\nc\n:::\n\n# d {onclick='e'}\n\n[f]{onclick='g'} $h$ \\input{private.md}",
        f"{ENCODED} `{ENCODED}` [d](https://a.invalid/{ENCODED}) {ENCODED[:4]}[](x){ENCODED[4:]}",
    ]
    page = page_of(translate("\n\n".join(attempts)), tmp_path / "out", title=f"{{{{< env PRIVATE >}}}} {ENCODED}")
    whole = html.tostring(page, encoding="unicode")
    assert "private-variable" not in whole
    assert "private-file" not in whole
    assert "print(6 * 7)" in whole
    assert not page.xpath("//script | //iframe | //img | //math | //*[@onclick]")
    assert all(address.startswith("https://a.invalid/") for address in page.xpath("//main//a/@href"))


def test_ordinary_markdown_keeps_its_structure_in_a_tagged_pdf(tmp_path):
    text = (
        "### Deep\n\n> *a* **b** `c`\n\n3. x\n   - y\n4. [z](https://a.invalid/)\n\n| p | q |\n|---|--:|\n| 1 | 2 |\n"
    )
    publish(Front("Title"), Manuscript(translate(text), ()), tmp_path, ["html", "pdf"])
    page = html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))
    paths = ("//h2", "//blockquote//em", "//ol[@start='3']//ul/li", "//ol//a", "//th[2]", "//td[2]")
    assert [page.xpath(path)[0].text_content().strip() for path in paths] == ["Deep", "a", "y", "z", "q", "2"]


def test_an_unclosed_code_block_ends_with_its_section():
    assert translate(demoted("Title\n===\n\n```\ncode") + "\n\n# Next") == "# Title\n\n[code]{.code}\n\n# Next"


def test_a_template_replaces_ours_and_can_extend_it(paper, tmp_path):
    own = 'Own words on {{ result.patients }} patients.\n\n{% include "cureport/summary.md.jinja" %}'
    (tmp_path / "summary.md.jinja").write_text(own, encoding="utf-8")
    report.render(replace(paper, study=with_report(paper.study, templates=tmp_path)), tmp_path / "out", [])
    text = (tmp_path / "out" / "source" / "report.md").read_text(encoding="utf-8")
    assert text.index("Own words on 1,200 patients.") < text.index("Who was studied") < text.index("# Methods")


def test_a_template_can_cite_an_exhibit_before_showing_it(tmp_path):
    text = filled(tmp_path, "{{ title }} {{ cite(table) }}{{ number_from('A') }}{{ show(table) }}")
    assert text.startswith("\\*T\\* [Table\xa0A1](#table-a1)\n\n::: {#table-a1")


@pytest.mark.parametrize(
    "text",
    [
        "{{ cycler.__init__.__globals__.os.environ }}",
        "{{ show.__self__.exhibits }}",
        "{{ '{0.__class__.__mro__}'.format(title) }}",
        "{% include 'cases.csv' %}",
        "{% include '../summary.md.jinja' %}",
        "{{ table.rows.append(['b']) }}",
        "{{ show('text') }}",
        "{{ number_from('}{{< env HOME >}}') }}",
        "![a](cases.csv)",
        "{{ misspelt }}",
        "{% if %}",
    ],
)
def test_a_template_that_oversteps_gets_a_message(tmp_path, text):
    (tmp_path / "cases.csv").write_text("a patient's row", encoding="utf-8")
    with pytest.raises(InputError, match="template"):
        filled(tmp_path, text)


def test_templates_are_given_nothing_but_plain_values(paper, annual):
    from cureport.report import contents
    from cureport.report.exhibits import Equation, Figure

    def strangers(value):
        if isinstance(value, dict):
            return [found for each in value.values() for found in strangers(each)]
        if isinstance(value, list | tuple):
            return [found for each in value for found in strangers(each)]
        if isinstance(value, Table | Figure | Equation):
            return strangers({name: each for name, each in vars(value).items() if name != "data"})
        return [] if value is None or type(value) in (int, float, bool) or isinstance(value, str) else [value]

    for values in (contents.paper(paper), contents.annual(annual)):
        assert strangers(values) == [values["ref"], values["references"]]


def test_a_template_cannot_reach_a_figures_arrays(paper, tmp_path):
    """An array can write itself to a file."""
    own = f"{{{{ traces[0].data['values'].tofile({str(tmp_path / 'written')!r}) }}}}"
    (tmp_path / "paper.md.jinja").write_text(own, encoding="utf-8")
    with pytest.raises(InputError):
        report.render(replace(paper, study=with_report(paper.study, templates=tmp_path)), tmp_path / "out", [])
    assert not (tmp_path / "written").exists()


def test_mistakes_are_found_before_fitting(paper, tmp_path):
    (tmp_path / "logo.png").write_text("not a picture", encoding="utf-8")
    (tmp_path / "summry.md.jinja").write_text("", encoding="utf-8")
    section = paper.study.report.sections[0].but(file=tmp_path / "absent.md")
    mistakes = {
        "logo.png could not be read": {"logo": tmp_path / "logo.png"},
        'Did you mean "summary.md.jinja"': {"templates": tmp_path},
        "absent.md could not be read": {"sections": (section,)},
    }
    for message, keys in mistakes.items():
        with pytest.raises(InputError, match=message):
            report.check(with_report(paper.study, **keys), [])
