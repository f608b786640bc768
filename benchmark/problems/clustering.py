"""The scores of a clustering, from each row's probability of being in each cluster."""

from typing import Any

import numpy as np


def matched_confusion(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Classes by clusters, under the one-to-one matching that gets most rows right."""
    from scipy.optimize import linear_sum_assignment

    size = probabilities.shape[1]
    counts = np.bincount(y * size + probabilities.argmax(1), minlength=size**2).reshape(size, size)
    return counts[:, linear_sum_assignment(counts, maximize=True)[1]]


def error_rate(probabilities: np.ndarray, y: np.ndarray) -> float:
    return round(100 * (1 - float(matched_confusion(probabilities, y).trace()) / len(y)), 6)


def scores(probabilities: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    error, clusters = error_rate(probabilities, y), probabilities.argmax(1)
    return {
        "error": error,
        "confusion": matched_confusion(probabilities, y).tolist(),
        "scores": {
            "accuracy": round(100 - error, 6),
            "nmi": round(float(normalized_mutual_info_score(y, clusters)), 6),
            "ari": round(float(adjusted_rand_score(y, clusters)), 6),
        },
    }


def pair_error(probabilities: np.ndarray, pairs: np.ndarray) -> float:
    """The share of pairs that are broken, with must-links and cannot-links counting equally.

    Most pairs are cannot-links, which any clustering into many parts would keep.
    """
    clusters, together = probabilities.argmax(1), pairs[:, 2] == 1
    broken = (clusters[pairs[:, 0]] == clusters[pairs[:, 1]]) != together
    shares = [broken[kind].mean() for kind in (together, ~together) if kind.any()]
    return round(100 * float(np.mean(shares)), 6)


def pair_scores(probabilities: np.ndarray, pairs: np.ndarray) -> dict[str, Any]:
    error = pair_error(probabilities, pairs)
    accuracy = round(100 - error, 6)
    return {"error": error, "scores": {"pair_accuracy": accuracy}, "scored_rows": len(pairs)}
