"""What the report says when the results are other than hoped."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cureport.report import contents, numbers
from cureport.report.manuscript import compose
from cureport.report.parts import areas
from cureport.report.stratum import strata_of
from cureport.results.model_results import Analysis

DESCRIPTIVE = (
    "cohort",
    "demographics",
    "kaplan_meier",
    "at_risk",
    "net_survival",
    "observed_survival",
    "strata",
    "counted",
)


def with_results(document, tables=None, **analyses):
    published = document.published
    tables = published.tables if tables is None else tables
    return replace(document, published=replace(published, tables=tables, analyses=published.analyses | analyses))


def concluding(document, stratum="all", **changes):
    return with_results(document, **{stratum: replace(document.published.analyses[stratum], **changes)})


def text_of(document):
    kind = "annual" if document.study.strata else "paper"
    return compose(kind, getattr(contents, kind)(document)).markdown.replace("\\", "")


def opening(text):
    return text.split("**Who was studied")[0]


def test_without_support_the_summary_leads_with_survival_and_not_cure(paper):
    cure = paper.published.tables["cure"].iloc[0]
    observed = paper.published.tables["observed_survival"].query("time == 60").iloc[0]
    quantities = paper.published.tables["quantities"].query("quantity == 'survival' and time == 60").iloc[0]
    leading = quantities["mean"] if observed["hidden"] else observed["survival"]
    assert f"**{cure['mean']:.1%}** of patients are cured" in opening(text_of(paper))
    first_lines = opening(text_of(concluding(paper, verdict="not supported")))
    assert "cannot show whether patients are cured" in first_lines
    assert f"at 5 years was **{leading:.1%}**" in first_lines
    assert "of patients are cured" not in first_lines


def test_the_summary_gives_the_late_hazard_or_says_that_it_is_hidden(paper):
    late = paper.published.tables["late_hazard"].assign(start=96.0, mean=0.006, lower=0.002, upper=0.01, hidden=False)
    shown, hidden = (
        text_of(with_results(paper, paper.published.tables | {"late_hazard": each})).split("# Patients")[0]
        for each in (late, late.assign(mean=None, lower=None, upper=None, hidden=True))
    )
    assert "From year 8, deaths ran at 0.6% a year (95% credible interval 0.2 to 1.0)." in shown
    assert "The rate of deaths from year 8 is hidden" in hidden


def test_a_model_dependent_verdict_gives_the_range(paper):
    assert "a cure fraction of 20% to 45%" in opening(
        text_of(concluding(paper, verdict="model-dependent", cure_range=(0.2, 0.45)))
    )


def test_non_convergence_is_said_at_the_top_and_beside_the_numbers(paper):
    tables = paper.published.tables | {"fit": paper.published.tables["fit"].assign(converged=False, chosen=False)}
    text = text_of(concluding(with_results(paper, tables), converged=False))
    assert "No model converged" in opening(text)
    assert "credible" not in opening(text) and "The model gives" not in opening(text)
    model_free = ("Classical checks", ", as observed: %")
    results = text.split("{#table-3 ")[1].split("# References")[0].split("-exhibit}")[1:]
    assert [part[:70] for part in results if not any(w in part for w in ("did not converge", *model_free))] == []


def test_a_failed_study_still_describes_its_patients(paper):
    tables = {name: paper.published.tables[name] for name in DESCRIPTIVE}
    text = text_of(with_results(paper, tables, all=Analysis("failed", {"Joint": "It ran out of memory."})))
    assert "**Joint failed.** It ran out of memory." in opening(text)
    assert "Table 1." in text
    assert "figures/survival" in text
    assert ", as observed: %" in text
    assert "credible interval" not in text


def test_parts_with_nothing_to_show_are_left_out(paper):
    absent = ("areas", "sensitivity", "quantities", "changes", "curves", "probability_plot")
    text = text_of(with_results(paper, {k: v for k, v in paper.published.tables.items() if k not in absent}))
    assert not any(words in text for words in ("## Areas", "## Model checks", "## Survival", "not shown", "**Where"))


def test_a_failed_stratum_costs_no_other_its_chapter(annual):
    tables = {
        name: table if name in DESCRIPTIVE else table[table["stratum"] != "Endless"]
        for name, table in annual.published.tables.items()
    }
    text = text_of(with_results(annual, tables, Endless=Analysis("failed", {"Mixture": "It stopped."})))
    assert "Endless: no model could be fitted" in text.split("::: {#table-1 ")[0]
    assert "Fit failed" in text
    assert "of patients are cured" in text


def test_a_stratum_that_did_not_converge_gets_no_cure_fraction(annual):
    text = text_of(concluding(annual, "Plateau", converged=False))
    assert "| Did not converge |" in text
    assert "of patients are cured" not in text


def test_the_direction_of_each_finding_is_the_true_one(paper):
    summary = text_of(paper).split("# Patients")[0]
    assert "worse with higher values of: Age" in summary
    assert "percentage points lower for “*x* $y$|<b>” than for “Plain”" in summary


def test_a_chapter_gives_the_change_between_periods(annual):
    changes = annual.published.tables["changes"]
    change = (
        changes.query("stratum == 'Plateau' and level == 'Late' and comparison == 'crude'")["mean"].dropna().iloc[-1]
    )
    direction = "higher" if change > 0 else "lower"
    assert f"{100 * abs(change):.1f} points {direction} for “Late” than for “Early”" in text_of(annual)


def test_maps_share_one_scale_and_red_is_always_worse(annual, paper):
    rows = [chapter["maps"].data["rows"][0] for chapter in contents.annual(annual)["chapters"]]
    assert len({row["limit"] for row in rows}) == 1
    assert not rows[0]["higher_is_worse"]  # the odds of cure
    assert contents.paper(paper)["maps"].data["rows"][0]["higher_is_worse"]  # a hazard


def test_a_long_table_of_areas_keeps_those_that_clearly_differ(paper):
    row = paper.published.tables["areas"].iloc[[0] * 3000]
    names = [f"County {k}" for k in range(3000)]
    exceedance = np.r_[0.99, 0.01, np.nan, np.full(2997, 0.5)]
    many = row.assign(area=names, name=names, exceedance=exceedance)
    table = areas.table(strata_of(with_results(paper, paper.published.tables | {"areas": many}))[0])
    assert [row[0] for row in table.rows] == ["County 0", "County 1"]


@given(st.floats(-1e9, 1e9))
def test_a_printed_number_is_near_its_value_and_keeps_its_sign(value):
    printed = float(numbers.format_estimate(value).replace("−", "-").replace(",", ""))
    assert printed == pytest.approx(value, rel=0.05, abs=0)


def test_hidden_is_told_from_absent_and_from_zero():
    cells = [({"n": pd.NA, "hidden": True}, "hidden"), ({"n": np.nan, "hidden": False}, "–"), ({"n": 0}, "0")]
    assert [numbers.value(row, "n") for row, _ in cells] == [text for _, text in cells]
    assert [numbers.percent(share) for share in (0, 1e-5, 0.99999, 1)] == ["0.0", "<0.1", ">99.9", "100.0"]


def test_methods_say_only_what_was_run(paper, annual):
    several, single = (text_of(each).split("## Data")[1].split("## Selection")[0] for each in (paper, annual))
    assert "Models are compared" in several and "or on its priors" in several
    assert "Models are compared" not in single and "or on its priors" not in single
    assert "were not randomised" not in several and "death from any cause" not in several


def test_an_event_that_the_study_does_not_name_is_not_called_death(paper):
    text = text_of(replace(paper, event=None))
    assert "the one recorded as “dead”" in text and "Survival free of the event at" in text


def test_a_range_inside_the_interval_is_not_called_wider_than_it(paper):
    cure = paper.published.tables["cure"].iloc[0]
    inside, outside = (
        text_of(concluding(paper, verdict="model-dependent", cure_range=(cure["mean"] - less, cure["mean"])))
        for less in (0.01, 0.2)
    )
    assert "by more than the intervals show" in outside
    assert "by more than the intervals show" not in inside
    assert all("leave open a cure fraction" in opening(text) for text in (inside, outside))


def test_a_chapter_and_the_summary_give_one_cure_fraction(annual):
    text = text_of(annual)
    cure = annual.published.tables["cure"].query("stratum == 'Plateau'").iloc[0]
    assert f"| {100 * cure['mean']:.1f} (" in text.split("# 1.")[0] and f"**{cure['mean']:.1%}** of patients" in text


def test_the_maps_caption_names_the_ratio_and_says_which_way_it_points(paper):
    figure = contents.paper(paper)["maps"]
    assert "hazard ratio" in figure.caption
    assert any("red is worse survival (a ratio above 1)" in note for note in figure.notes)
