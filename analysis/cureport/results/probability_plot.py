"""The points of PP and QQ plots. They come from published curves alone, so they can disclose nothing further."""

import numpy as np
import pandas as pd

from cureport.results.groups import OVERALL

COLUMNS = ("stratum", "endpoint", "model", "time", "observed", "fitted", "fitted_time", "hidden")


def probability_plot(kaplan_meier: pd.DataFrame, curves: pd.DataFrame | None) -> pd.DataFrame:
    """`observed` and `fitted` are survival at `time`. `fitted_time` is when the model falls to `observed`."""
    pieces = []
    if curves is not None and len(curves):
        # With background deaths, only the all-cause curve estimates what Kaplan-Meier does.
        comparable = curves.curve == np.where(curves.endpoint == "relative", "all_cause", "survival")
        curves = curves[comparable & (curves.variable == OVERALL[0]) & ~curves.hidden].sort_values(
            "time", kind="stable"
        )
        seen = kaplan_meier[(kaplan_meier.variable == OVERALL[0]) & ~kaplan_meier.hidden]
        for (stratum, endpoint, model), curve in curves.groupby(["stratum", "endpoint", "model"], sort=False):
            points = seen[seen.stratum == stratum]
            if len(points) < 2:
                continue
            time, observed = points.time.to_numpy()[1:], points.survival.to_numpy()[1:]
            survival = curve["mean"].to_numpy() / np.interp(points.time.iloc[0], curve.time, curve["mean"])
            fitted = np.interp(time, curve.time, survival, right=np.nan)
            fitted_time = np.interp(-observed, -survival, curve.time, right=np.nan)
            values = (stratum, endpoint, model, time, observed, fitted, fitted_time, False)
            pieces.append(pd.DataFrame(dict(zip(COLUMNS, values, strict=True))))
    return pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame(columns=list(COLUMNS))
