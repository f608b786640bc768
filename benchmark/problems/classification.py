"""The scores of a classifier, from its probabilities."""

from typing import Any

import numpy as np

CALIBRATION_BINS = 15


def error_rate(probabilities: np.ndarray, y: np.ndarray) -> float:
    return round(100 * float((probabilities.argmax(1) != y).mean()), 6)


def calibration_error(probabilities: np.ndarray, y: np.ndarray) -> float:
    """Expected calibration error in per cent, over equal bins of the top probability."""
    confidence = probabilities.max(1).astype(np.float64).clip(0, 1)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, weights=confidence - (probabilities.argmax(1) == y))
    return round(100 * float(np.abs(gaps).sum() / len(y)), 6)


def hits(probabilities: np.ndarray, y: np.ndarray) -> str:
    """One bit for each row, in hexadecimal, that says whether it is predicted rightly."""
    return np.packbits(probabilities.argmax(1) == y).tobytes().hex()


def scores(probabilities: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    classes = probabilities.shape[1]
    confusion = np.bincount(y * classes + probabilities.argmax(1), minlength=classes**2)
    return {
        "error": error_rate(probabilities, y),
        "scores": {"accuracy": round(100 - error_rate(probabilities, y), 6)},
        "calibration_error": calibration_error(probabilities, y),
        "confusion": confusion.reshape(classes, classes).tolist(),
    }
