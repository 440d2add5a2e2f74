import json
import pickle
import re
import tomllib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from cureport.errors import InputError
from cureport.study import BUNDLED_STUDIES, Study, files, load_study, portable, study_from
from cureport.study.mistakes import keys_of

CLEAN = """\
title = "Leucémie"
[data]
path = "cases.csv"
time = "time"
time_unit = "days"
event = "dead"
[[model]]
name = "Spatial"
family = "negative-binomial"
survival = { covariates = ["age"], area = "bym" }
"""
MANUAL = (Path(__file__).parents[2] / "docs" / "study-file.md").read_text(encoding="utf-8")


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "study.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study(tmp_path / "study.toml", **options)

    return load


def test_paths_are_relative_to_the_study_file(load, tmp_path):
    assert load(CLEAN).data.path == (tmp_path.resolve() / "cases.csv",)
    assert load(CLEAN.replace("cases.csv", "~cases.csv")).data.path == (tmp_path.resolve() / "~cases.csv",)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"days"', '" Days"').replace('"bym"', '"BYM"').replace("negative-binomial", "Negative binomial"),
        CLEAN.replace('["age"]', '"age"').replace('"cases.csv"', '["cases.csv"]').replace("[[model]]", "[model]"),
    ],
)
def test_other_ways_of_saving_give_the_same_study(load, text):
    assert load(text) == load(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("cases.csv", r"C:\Users\cases.csv"), "line 3.*forward slashes"),
        (CLEAN.replace('"days"', "“days”"), "line 5.*straight quotes"),
        ("", r"no \[\[model\]\]"),
        ("#" * 2_000_000, "too large"),
        (CLEAN.replace("covariates", "covarates"), r'model 1 \("Spatial"\), survival: .*Did you mean "covariates"'),
        (CLEAN.replace('event = "dead"', "seed = 3"), "belongs at the top"),
        (CLEAN + '[[model]]\nname = "spatial"', 'Two models are named "Spatial"'),
        (CLEAN + '[report]\nmodel = "Spacial"', 'Did you mean "Spatial"'),
        (CLEAN + '[report]\nlogo = "../logo.png"', "outside the study file's folder"),
        (CLEAN + '[report]\nsections = [{ title = "Keys", file = "id_rsa" }]', r"must be a \.md"),
        (CLEAN + "[disclosure]\nmin_cell = true", "whole number"),
        (CLEAN + "[disclosure]\nmin_cell = -1", "greater than or equal to 0"),
        (CLEAN + '[geography]\nboundaries = "map.shp"', '"id" is missing'),
        (CLEAN + '[[select]]\nvariable = "age"', "needs one condition"),
        (CLEAN + '[[select]]\nvariable = "time"\nmax = 60', "biases survival"),
        (CLEAN + "[variables.age]\ncut = [60, 50]", "must increase"),
        (CLEAN + "[variables.age]\ncut = [60]\nstandardise = true", "both as a category"),
        (CLEAN + "[variables.age]\nlevels = { a = [1], b = [1.0] }", "two levels"),
        (CLEAN + '[strata]\nby = "sex"\n[[strata.setting]]\nwhere = { sx = "M" }', 'Did you mean "sex"'),
        (CLEAN.replace("[data]", '[data]\nendpoint = "relative"'), "needs a life table"),
        (CLEAN.replace('["age"]', '["Time"]'), "is the outcome"),
        (CLEAN.replace('["age"]', '["a:b", "b:a"]'), "listed twice"),
        (CLEAN.replace('"cases.csv"', '["a.csv", "./a.csv"]'), "count twice"),
        (CLEAN.replace("negative-binomial", "none").replace("survival =", "cure ="), "Nobody is cured"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_a_mistake_is_named_with_its_fix(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_all_mistakes_come_in_one_message(load):
    with pytest.raises(InputError) as caught:
        load(CLEAN.replace("title", "titel").replace('"days"', '"dys"').replace('"bym"', "3"))
    heading, *lines = str(caught.value).splitlines()
    assert heading == "study.toml has 3 mistakes:"
    assert {line.split(":")[0].strip() for line in lines} == {
        "top level",
        "data.time_unit",
        'model 1 ("Spatial"), survival.area',
    }


def test_an_unknown_name_suggests_a_bundled_study():
    with pytest.raises(InputError, match='Did you mean "breast"'):
        load_study("brest")


def test_a_life_table_makes_the_endpoint_relative_unless_one_is_named(load):
    background = '[background]\ntable = "US"'
    assert load(CLEAN + background).data.endpoint == "relative"
    assert load(CLEAN.replace("[data]", '[data]\nendpoint = "all-cause"') + background).data.endpoint == "all-cause"


def test_a_group_is_spelt_as_its_covariate_is(load):
    assert load(CLEAN + '[report]\ngroups = ["AGE", "Sex"]').report.groups == ("age", "Sex")


def test_other_data_lose_what_the_study_says_of_its_stand_in(load):
    text = CLEAN.replace("[data]", '[data]\nsynthetic = true\nsource = "Made up"')
    study = load(text, data=[Path("real.csv")], seed=9)
    assert (study.data.synthetic, study.data.source, study.seed) == (False, None, 9)
    assert study.data.path == (Path("real.csv").resolve(),)


@pytest.mark.parametrize("name", BUNDLED_STUDIES)
def test_a_portable_study_loads_again(name, tmp_path):
    study = load_study(name)
    again = study_from(tomllib.loads(tomli_w.dumps(portable(study))), tmp_path)
    assert again.model_dump() == study.model_dump()
    assert pickle.loads(pickle.dumps(study)).is_bundled and not again.is_bundled


def test_a_portable_study_names_no_folder_and_keeps_namesakes_apart(load, tmp_path):
    study = load(
        CLEAN.replace('"cases.csv"', '["a/M.TXT", "b/M.TXT"]') + '[[select]]\nvariable = "dx"\nmin = 2001-02-03'
    )
    mapping = portable(study)
    assert mapping["data"]["path"] == list(files(study).values()) == ["M.TXT", "2/M.TXT"]
    assert tmp_path.name not in json.dumps(mapping)
    assert study_from(mapping, tmp_path).select == study.select


def all_keys(section):
    for key, inner in keys_of(section).items():
        yield key
        yield from all_keys(inner) if inner else ()


KEYS = sorted(set(all_keys(Study)))
VALUES = st.recursive(
    st.one_of(st.booleans(), st.integers(), st.floats(), st.dates(), st.text(max_size=4)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
)


@given(st.dictionaries(st.sampled_from(list(keys_of(Study))), VALUES, max_size=4))
def test_any_mapping_is_a_study_or_an_input_error(changes):
    try:
        assert study_from(tomllib.loads(CLEAN) | changes, Path.cwd()).model
    except InputError as error:
        assert str(error).startswith("The study")


def test_the_manual_names_every_key():
    assert [key for key in KEYS if not re.search(rf"[`\[.]{key}[`\]]", MANUAL)] == []


@pytest.mark.parametrize("example", re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:15])
def test_the_manuals_examples_load(example):
    mapping = {"model": [{"name": "Mixture"}]} | tomllib.loads(example)
    assert study_from(mapping, Path.cwd()).model
