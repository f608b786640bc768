"""Loss terms that are too small to matter, beside the others that train the same parameters."""

from collections import Counter, defaultdict
from unittest import mock

import torch
from torch import Tensor

from benchmark.contract.trials import fit, training_data, unmasked
from methods import Terms
from methods.training.optim import Optimiser

NEGLIGIBLE = 0.002
EVERY = 4  # an optimiser's updates between measurements
ROUNDING = 1e-5  # a gradient below this share of the largest is taken for rounding error


def gradient_shares(terms: Terms, parameters: list[Tensor]) -> dict[str, float]:
    """Each term's largest share of a parameter tensor's summed gradient norms."""

    def norms_of(term: Tensor) -> Tensor:
        grads = torch.autograd.grad(term, parameters, retain_graph=True, materialize_grads=True)
        return torch.stack([grad.norm() for grad in grads])

    norms = torch.stack([norms_of(term) for term in terms.values()])  # (terms, parameters)
    totals = norms.sum(0)
    shares = torch.where(totals > ROUNDING * totals.max(), norms / totals, 0)
    return dict(zip(terms, shares.amax(1).tolist(), strict=True))


def negligible_terms(name: str) -> dict[str, float]:
    """The terms whose share stays below `NEGLIGIBLE` throughout a smoke run, with its peak."""
    peaks: dict[str, float] = defaultdict(float)
    updates: Counter[Optimiser] = Counter()
    minimise = Optimiser.minimise

    def spy(
        optimiser: Optimiser, terms: Terms, progress: Tensor, keep_graph: bool = False
    ) -> Terms:
        if updates[optimiser] % EVERY == 0:
            for term, share in gradient_shares(terms, optimiser.params).items():
                peaks[term] = max(peaks[term], share)
        updates[optimiser] += 1
        return minimise(optimiser, terms, progress, keep_graph)

    with mock.patch.object(Optimiser, "minimise", spy):
        fit(name, training_data(name), **unmasked(name))
    return {term: peak for term, peak in peaks.items() if peak < NEGLIGIBLE}
