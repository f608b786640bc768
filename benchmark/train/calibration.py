"""Probabilities that mean what they say: temperatures, averages and the classes' shares."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

SMOOTHING = 0.01  # trees give zeros, whose logarithm no temperature could mend
PULL = 10  # of a sharpness towards 1, so that a lucky or unlucky few rows move it little
SHRINKAGE = 0.1  # of the estimated shares, towards the labels' own
EM_ITERATIONS = 200


def tempered(p: np.ndarray, shares: np.ndarray, sharpness: float) -> np.ndarray:
    """At a sharpness of 0 the classes' `shares`, and at 1 nearly `p` itself."""
    evidence = np.log((1 - SMOOTHING) * p / shares + SMOOTHING)
    return softmax(np.log(shares) + sharpness * evidence, -1)


def fit_sharpness(p: np.ndarray, y: np.ndarray, shares: np.ndarray) -> float:
    """The likeliest for held-out `p`, of shape (repeats, rows, classes), with a pull towards 1."""

    def loss(log_sharpness: float) -> float:
        right = tempered(p, shares, np.exp(log_sharpness))[:, np.arange(len(y)), y]
        return float(-np.log(right + 1e-300).mean(0).sum() + PULL * log_sharpness**2 / 2)

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 3), method="bounded").x))


def reserve_for(rows: int) -> float:
    """The chance of a surprise after this many rows without one, by Laplace's rule."""
    return 1 / (rows + 2)


def with_shares(p: np.ndarray, trained: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Bayes' rule, for classes whose shares are not those of the training labels."""
    weighted = p * actual / trained
    return weighted / weighted.sum(-1, keepdims=True)


def estimate_shares(p: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Among unlabelled rows, by the EM of Saerens, Latinne and Decaestecker (2002)."""
    shares = trained
    for _ in range(EM_ITERATIONS):
        found = with_shares(p, trained, shares).mean(0)
        shares = (found + SHRINKAGE * trained) / (1 + SHRINKAGE)
    return shares


@dataclass(frozen=True)
class Blend:
    """Tempers each member, averages them, tempers that, and moves to the actual shares."""

    members: dict[str, float]
    """Each one's sharpness."""
    sharpness: float
    trained_shares: list[float]
    shares: list[float]
    reserve: float = 0.0
    """The part of every probability that goes by the shares: n rows cannot show more certainty."""

    @classmethod
    def fit(cls, held_out: dict[str, np.ndarray], y: np.ndarray, shares: np.ndarray) -> "Blend":
        members = {name: fit_sharpness(p, y, shares) for name, p in held_out.items()}
        plain = cls(members, 1.0, shares.tolist(), shares.tolist())
        sharpness = fit_sharpness(plain._average(held_out), y, shares)
        return replace(plain, sharpness=sharpness, reserve=reserve_for(len(y)))

    def _average(self, predicted: dict[str, np.ndarray]) -> np.ndarray:
        shares = np.array(self.trained_shares)
        return np.mean([tempered(predicted[n], shares, s) for n, s in self.members.items()], 0)

    def __call__(self, predicted: dict[str, np.ndarray]) -> np.ndarray:
        trained = np.array(self.trained_shares)
        calibrated = tempered(self._average(predicted), trained, self.sharpness)
        actual = np.array(self.shares)
        return (1 - self.reserve) * with_shares(calibrated, trained, actual) + self.reserve * actual
