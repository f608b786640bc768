"""A dataset in memory."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Dataset:
    """Inputs are uint8 images (rows, channels, height, width) or float vectors (rows, features).

    `train_rows` and `test_rows` give each row's index in its source file.
    """

    name: str
    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray
    train_rows: np.ndarray
    test_rows: np.ndarray
    classes: int
    augmentation: str = "none"

    @cached_property
    def digest(self) -> str:
        return digest_of(self.x_train, self.y_train, self.x_test, self.y_test)


def digest_of(*arrays: np.ndarray) -> str:
    """Depends on the arrays' content alone, not on where or how they were stored."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.name}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()[:16]
