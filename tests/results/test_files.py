import csv

import arviz as az
import numpy as np
import pandas as pd

from cureport.results import Published, as_datatree, write_draws
from cureport.results.export import write_csv
from cureport.results.model_results import Draws


def written(tmp_path, **columns):
    write_csv(pd.DataFrame(columns), tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def test_text_is_no_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-cmd|' /C calc'!A0"]
    plain = ["Côte d’Or", "-1.5", "+", "-", "ER+", "<40", "a=b", 'two\nlines, "quoted"', "one\r=1"]
    rows = written(tmp_path, text=formulas + plain, category=pd.Categorical(formulas + plain))
    assert rows == [[text, text] for text in [f"'{text}" for text in formulas] + plain]


def test_numbers_keep_every_digit_and_hidden_ones_are_empty(tmp_path):
    rows = written(tmp_path, n=pd.array([12, None], "Int64"), mean=[-1 / 3, np.nan], hidden=[False, True])
    assert rows == [["12", repr(-1 / 3), "False"], ["", "", "True"]]


def draws(stratum="all", model="Model 5"):
    rng = np.random.default_rng(1)
    terms = pd.DataFrame({"part": ["survival", "cure", "survival"], "term": ["intercept", "fraction", "âge: 1/2"]})
    effects = {"survival": rng.normal(size=(2, 50, 2))}
    return Draws(stratum, model, terms, rng.normal(size=(2, 50, 3)), ("01", "É"), effects, rng.random((2, 50)) < 0.1)


def test_arviz_opens_the_draws(tmp_path):
    write_draws(Published({}, (draws(),), {}, 11), tmp_path)
    tree = az.from_netcdf(tmp_path / "model-5.nc")
    assert tree.identical(as_datatree(draws()))
    assert set(tree.children) == {"posterior", "sample_stats"}
    assert (tree.posterior.survival.sel(survival_term="âge: 1/2") == draws().values[..., 2]).all()
    assert tree.sample_stats.diverging.dtype == bool
    assert "survival_area[01]" in az.summary(tree).index
    assert tmp_path.name.encode() not in (tmp_path / "model-5.nc").read_bytes()


def test_file_names_are_safe_and_distinct(tmp_path):
    names = ["CON", "a/b", "A\\B", "a b 2", "..", "模型", "x" * 400]
    models = [draws(model=name) for name in names] + [draws("Côlon, Male")]
    write_draws(Published({}, tuple(models), {}, 11), tmp_path)
    expected = {"con-2", "a-b", "a-b-2", "a-b-2-2", "model", "model-2", "x" * 80, "colon-male-model-5"}
    assert {path.stem for path in tmp_path.iterdir()} == expected
