"""A dataset in memory."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmark.data.intake import Encoder, Intake

UNLABELLED = -1


@dataclass(frozen=True)
class Dataset:
    """Inputs are uint8 images (rows, channels, height, width) or float vectors (rows, features).

    `train_rows` and `test_rows` give each row's index in its source file. A user's own data has an
    `intake`, and may have training rows whose label is UNLABELLED.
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
    intake: Intake | None = None
    parts: tuple[tuple[str, int], ...] = ()
    """The name and size of each file or folder, over all of which `train_rows` count."""
    files: tuple[str, ...] = ()
    """For a user's images, each one's path."""
    encoder: Encoder | None = None

    @property
    def stored_intake(self) -> Intake | None:
        """For the weights, so that a model of a built-in dataset takes raw inputs too."""
        if self.intake or not self.encoder:
            return self.intake
        return Intake(classes=[str(n) for n in range(self.classes)], encoder=self.encoder)

    @cached_property
    def digest(self) -> str:
        arrays = [self.x_train, self.y_train, self.x_test, self.y_test]
        if self.intake:
            text = self.augmentation + self.intake.identity()
            arrays += [self.test_rows, np.frombuffer(text.encode(), np.uint8)]
        return digest_of(*arrays)


def digest_of(*arrays: np.ndarray) -> str:
    """Depends on the arrays' content alone, not on where or how they were stored."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype.name}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().data)
    return digest.hexdigest()[:16]
