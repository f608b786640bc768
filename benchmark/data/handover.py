"""What crosses from the benchmark to a method: never a hidden label or a scored row."""

import numpy as np
import torch

from benchmark.data.dataset import Dataset
from benchmark.data.splits import Split
from methods import Task, TrainData
from methods.columns import Columns

CHUNK_ROWS = 2000
CHUNK_VALUES = 2 * 10**7


def make_train_data(
    dataset: Dataset,
    split: Split,
    unlabelled: bool = True,
    device: str = "cpu",
    by_column: bool = False,
) -> TrainData:
    """With `unlabelled` false, not even the statistics reflect the unlabelled rows."""
    x_labelled = torch.from_numpy(dataset.x_train[split.labelled])
    y_labelled = torch.from_numpy(dataset.y_train[split.labelled].astype(np.int64))
    x_unlabelled = torch.from_numpy(dataset.x_train[split.unlabelled if unlabelled else []])
    chunk = min(CHUNK_ROWS, CHUNK_VALUES // x_labelled[0].numel() or 1)
    parts = [*x_labelled.split(chunk), *x_unlabelled.split(chunk)]
    rows = len(x_labelled) + len(x_unlabelled)
    mean = torch.stack([part.double().sum(0) for part in parts]).sum(0) / rows
    squares = torch.stack([(part.double() - mean).square_().sum(0) for part in parts]).sum(0)
    variance = squares / rows
    if dataset.encoder:  # one scale for all its features keeps the distances between vectors
        variance[-dataset.encoder.size :] = variance[-dataset.encoder.size :].mean()
    by_column = by_column and x_labelled.ndim == 2
    task = Task(
        shape=tuple(x_labelled.shape[1:]),
        classes=dataset.classes,
        n_labelled=len(x_labelled),
        n_unlabelled=len(x_unlabelled),
        augmentation=dataset.augmentation,
        mean=mean.float().to(device),
        sd=variance.sqrt().float().to(device),
        n_repeated=int(np.isin(split.unlabelled, split.labelled).sum()) if unlabelled else 0,
        columns=Columns.fit(torch.cat(parts)).to(device) if by_column else None,
    )
    return TrainData(task, x_labelled.to(device), y_labelled.to(device), x_unlabelled.to(device))
