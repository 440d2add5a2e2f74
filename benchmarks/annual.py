"""Whether the annual example's intervals cover its known truth, over several synthetic registries."""

import pandas as pd

import cureport
from cureport.examples import annual

SEEDS = (annual.SEED, 1, 2)
TRUTHS = {
    ("cure", "overall"): "cure_fraction",
    ("cure", "age-standardised"): "cure_fraction_icss",
    ("quantities", "overall"): "net_survival",
    ("quantities", "age-standardised"): "net_survival_icss",
}


def run(folder):
    rows = []
    for seed in SEEDS:
        annual.records(seed).tofile(folder / "registry.txt")
        built = cureport.build("annual", data=folder / "registry.txt", out=folder / "output", to="none")
        tables, truth = built.tables, annual.truth(seed).set_index("stratum")
        verdicts = tables["cure"].groupby("stratum")["verdict"].first()
        print(f"Seed {seed}: {built.problems or 'all converged'}; {verdicts[verdicts != 'supported'].to_dict()}")
        found = {
            "cure": tables["cure"].query("verdict == 'supported'"),
            "quantities": tables["quantities"].query("quantity == 'survival' and time == 60"),
        }
        for (name, variable), column in TRUTHS.items():
            both = found[name][found[name]["variable"] == variable].join(truth, "stratum").dropna(subset="mean")
            rows += [(column, covered) for covered in both[column].between(both["lower"], both["upper"])]
    print(pd.DataFrame(rows, columns=["truth", "covered"]).groupby("truth")["covered"].agg(["sum", "size"]).to_string())
