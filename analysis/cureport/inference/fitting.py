"""Fits one half, trying harder if it does not converge."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.inference.coordinates import tuned_density
from cureport.inference.sampling import sample
from cureport.inference.summaries import Convergence, convergence_of, diagnostics, summarise
from cureport.models.contributions import Censoring
from cureport.models.halves import Half
from cureport.models.rows import Floats
from cureport.models.scales import reported
from cureport.study.schema import Sampler

RETRY_ACCEPTANCE = (0.95, 0.99)


@dataclass(frozen=True)
class Posterior:
    """Draws of one half. They hold nothing about any one patient."""

    parameters: Floats  # (chain, draw, parameters), on the sampler's scale
    effects: Floats  # (chain, draw, parts with area effects, areas)
    diverging: NDArray[np.bool_]
    summary: pd.DataFrame  # a row for each reported term
    convergence: Convergence
    attempts: int

    def thinned(self, draws_a_chain: int) -> tuple[Floats, Floats]:
        """Evenly spaced parameters and effects, with the chains one after another."""
        step = -(-self.parameters.shape[1] // draws_a_chain)
        parameters, effects = self.parameters[:, ::step], self.effects[:, ::step]
        count = parameters.shape[0] * parameters.shape[1]
        return (
            np.ascontiguousarray(parameters).reshape(count, -1),
            np.ascontiguousarray(effects).reshape(count, *effects.shape[2:]),
        )

    def flat(self) -> tuple[Floats, Floats]:
        return self.thinned(self.parameters.shape[1])


def settings_for(half: Half, settings: Sampler, retry: int) -> Sampler:
    # Area effects on the cure part act through a sharply curved link, which needs smaller steps from the start.
    least = RETRY_ACCEPTANCE[retry - 1] if retry else 0.9 * (half.layout.cure_effects >= 0)
    harder = {"draws": settings.draws * 2**retry, "tune": settings.tune * 2**retry}
    return settings.model_copy(update=harder | {"target_accept": max(settings.target_accept, least)})


def fit_half(half: Half, settings: Sampler, seed: int, cores: int = 1) -> Posterior:
    density = tuned_density(half)
    for retry in range(settings.retries + 1):
        # The two halves of a model are independent, so their draws must not share random numbers.
        stream = np.random.SeedSequence([seed, retry, isinstance(half.likelihood, Censoring)])
        chains = sample(density, settings_for(half, settings, retry), int(stream.generate_state(1)[0]), cores)
        parameters = np.ascontiguousarray(chains.values[..., : half.size])
        shape = (*parameters.shape[:2], len(half.effects), half.neighbours.count)
        effects = chains.values[..., half.size :].reshape(shape).copy()
        for row in np.flatnonzero(density.inputs.evidence.spatial):
            effects[:, :, row] = effects[:, :, row] @ density.inputs.evidence.basis

        values = reported(half, parameters)
        terms = pd.DataFrame([vars(term) for term in values])
        summary = terms.join(summarise(np.array(list(values.values()))))
        of_effects = diagnostics(np.moveaxis(effects.reshape(*shape[:2], -1), 2, 0))
        convergence = convergence_of(pd.concat([summary, of_effects]), chains.diverging)
        if convergence.converged:
            break
    return Posterior(parameters, effects, chains.diverging, summary, convergence, attempts=retry + 1)
