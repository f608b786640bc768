"""The scores of a regressor, from its one column of predictions, in the target's own units."""

from typing import Any

import numpy as np


def rmse(predicted: np.ndarray, y: np.ndarray) -> float:
    return float(np.sqrt(np.square(predicted[:, 0] - y).mean()))


def scores(predicted: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Targets that are all alike have no R²."""
    found = {"rmse": rmse(predicted, y), "mae": float(np.abs(predicted[:, 0] - y).mean())}
    if np.ptp(y) > 0:
        found["r2"] = 1 - found["rmse"] ** 2 / float(y.var())
    return {"scores": found, "scored_rows": len(y)}
