"""Whether the annual example's intervals cover its known truth."""

import cureport
from cureport.examples import annual

TRUTHS = {
    ("cure", "overall"): "cure_fraction",
    ("cure", "age-standardised"): "cure_fraction_icss",
    ("quantities", "overall"): "net_survival",
    ("quantities", "age-standardised"): "net_survival_icss",
}


def run(folder):
    built = cureport.build("annual", out=folder, to="none")
    tables, truth = built.tables, annual.truth().set_index("stratum")
    verdicts = tables["cure"].groupby("stratum")["verdict"].first()
    print(built.problems or "All converged.", verdicts[verdicts != "supported"].to_dict())
    found = {
        "cure": tables["cure"].query("verdict == 'supported'"),
        "quantities": tables["quantities"].query("quantity == 'survival' and time == 60"),
    }
    for (name, variable), column in TRUTHS.items():
        both = found[name][found[name]["variable"] == variable].join(truth, "stratum").dropna(subset="mean")
        print(f"{column}: {both[column].between(both['lower'], both['upper']).sum()} of {len(both)} covered")
