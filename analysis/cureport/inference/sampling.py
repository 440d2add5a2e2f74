"""Runs nutpie's NUTS on a compiled density."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray

from cureport.compiled.density import Density
from cureport.importing import deferred
from cureport.models.rows import Floats
from cureport.study.schema import Sampler

with deferred("arviz"):  # nutpie's raw traces do without it, and it brings all of matplotlib
    import nutpie
    from nutpie.compile_pymc import CompiledPyMCModel

MANY_DIMENSIONS, VERY_MANY_DIMENSIONS = 100, 2_000


@dataclass(frozen=True)
class Chains:
    values: Floats  # (chain, draw, parameters and effects)
    diverging: NDArray[np.bool_]
    gradients: int  # evaluated, in warm-up and after


def starting_point(density: Density, seed: int | None) -> Floats:
    """Spread as widely as the posterior is, so that R-hat can tell when chains have not met."""
    return np.random.default_rng(seed).uniform(-2, 2, density.size)


def trajectories(dimensions: int, target_accept: float) -> dict[str, Any]:
    """Leapfrog steps must shrink as dimensions are added. Steps that are exact for a standard normal need not."""
    # A raised target marks a posterior that is less nearly normal, on which the exact steps pay off later or never.
    if dimensions <= MANY_DIMENSIONS * (1 + (target_accept > 0.8)) or target_accept > 0.95:
        return {}
    exact = {"exact_normal_trajectory": True, "max_step_size": 1.0}  # longer steps can come round to where they began
    # Stopping short of half an orbit mixes the tails best, which keeps the largest of thousands of R-hats down.
    return exact | ({"target_integration_time": 2.8} if dimensions > VERY_MANY_DIMENSIONS else {})


def sample(density: Density, settings: Sampler, seed: int, cores: int) -> Chains:
    shape = (density.values_size,)
    model: Any = CompiledPyMCModel(
        dims={},
        compiled_logp_func=density.log_density_function,
        compiled_expand_func=density.values_function,
        initial_point_func=lambda seed: starting_point(density, seed),
        shared_data={},
        shared_var_keys={},
        user_data=density.table,
        n_expanded=density.values_size,
        shape_info=(["values"], [slice(0, density.values_size)], [shape]),
        logp_func=None,
        expand_func=None,
        _n_dim=density.size,
        _shapes={"values": shape},
        _coords={},
    )
    running: Any = nutpie.sample(
        model,
        draws=settings.draws,
        tune=settings.tune,
        chains=settings.chains,
        target_accept=settings.target_accept,
        cores=min(cores, settings.chains),
        seed=seed,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,  # when it blocks, Ctrl-C returns a partial trace as though it were whole
        **trajectories(density.size, settings.target_accept),
    )
    try:
        draws, statistics = running.wait().get_arrow_trace()
    except BaseException:
        running.cancel()
        raise

    def column(chains: Any, name: str) -> Any:
        return [pyarrow.array(chain.column(name)) for chain in chains]

    values = np.array([chain.flatten().to_numpy().reshape(-1, *shape) for chain in column(draws, "values")])
    diverging = np.array([chain.to_numpy(zero_copy_only=False) for chain in column(statistics, "diverging")])
    steps = sum(chain.to_numpy().sum() for chain in column(statistics, "n_steps"))
    return Chains(values[:, settings.tune :], diverging[:, settings.tune :], int(steps))
