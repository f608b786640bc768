"""The judge of generators: a small classifier that is trained on all of a dataset's labels.

It depends on the data alone, is trained on the CPU, and is kept in the user's cache. No method is
ever given it.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn import functional as F

from benchmark.data.dataset import Dataset, has_label
from benchmark.train.checkpoint import checksum
from benchmark.train.loop import PREDICT_BATCH, forked
from benchmark.util.files import write_atomically
from methods import Adam, Settings
from methods.networks.architectures import conv_block
from methods.networks.layers import halved

VERSION = 2  # raise it when a judge would be trained otherwise
FEATURES = 64
BATCH = 64
EPOCHS = 10
FEWEST_STEPS, MOST_STEPS = 200, 1500  # but every label is seen
BRIEF_STEPS = 30
MAX_SIDE = 32  # of an image; a signal may be as long as such an image has pixels
STATISTICS_ROWS = 2000
OPTIMISER = Settings(lr=4e-3, decay=0.7, weight_decay=0.05)


class Judge(nn.Module):
    """A convnet for images, or an MLP for vectors, on rows as they are stored."""

    mean: Tensor
    sd: Tensor

    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        inputs, *sides = dataset.x_train.shape[1:]
        some = dataset.x_train[:: len(dataset.x_train) // STATISTICS_ROWS + 1]
        if sides:
            longest = MAX_SIDE**2 if min(sides) == 1 else MAX_SIDE
            height, width = (min(side, longest) for side in sides)
            layers = [
                nn.AdaptiveAvgPool2d((height, width)) if max(sides) > longest else nn.Identity(),
                *conv_block(inputs, 16, 5, 2),
                *conv_block(16, 32, 3, 2),
                *conv_block(32, 64, 3, 2),
                nn.Flatten(),
            ]
            mean, sd = np.array(0.0), np.array(255.0)
            hidden = 64 * math.prod(halved((height, width), 3))
        else:
            layers = [nn.Linear(inputs, hidden := 4 * FEATURES), nn.ReLU()]
            mean, sd = some.mean(0, float), np.where(np.ptp(some, axis=0), some.std(0, float), 1)
            if dataset.encoder:  # one scale for all its features, of which some may be dead
                size = dataset.encoder.size
                sd[-size:] = math.sqrt(some[:, -size:].var(0, float).mean()) or 1
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("sd", torch.tensor(sd, dtype=torch.float32))
        self.body = nn.Sequential(*layers, nn.Linear(hidden, FEATURES), nn.ReLU())
        self.head = nn.Linear(FEATURES, dataset.classes)

    def forward(self, stored: np.ndarray) -> tuple[Tensor, Tensor]:
        """The last hidden layer, and the logits."""
        features = self.body((torch.tensor(stored, dtype=torch.float32) - self.mean) / self.sd)
        return features, self.head(features)

    @torch.no_grad()
    def examine(self, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's features and class."""
        batches = np.split(stored, range(PREDICT_BATCH, len(stored), PREDICT_BATCH))
        features, logits = map(torch.cat, zip(*map(self, batches), strict=True))
        return features.numpy(), logits.argmax(1).numpy()

    @property
    def checksum(self) -> int:
        return checksum(self.state_dict())

    def fit(self, dataset: Dataset, brief: bool) -> None:
        rows = np.flatnonzero(has_label(dataset.y_train))
        epoch = math.ceil(len(rows) / BATCH)
        steps = BRIEF_STEPS if brief else max(FEWEST_STEPS, min(EPOCHS * epoch, MOST_STEPS), epoch)
        random, epochs = np.random.RandomState(0), math.ceil(steps * BATCH / len(rows))
        order = np.concatenate([random.permutation(rows) for _ in range(epochs)])

        optimiser = Adam(self.parameters(), OPTIMISER)
        for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH)):
            _, logits = self(dataset.x_train[batch])
            loss = F.cross_entropy(logits, torch.tensor(dataset.y_train[batch], dtype=torch.long))
            optimiser.minimise({"cross_entropy": loss}, torch.tensor((step + 0.5) / steps))


def judge_of(dataset: Dataset, brief: bool = False) -> Judge:
    """The dataset's judge, trained now unless the cache has it whole. A `brief` one is not kept."""
    with forked(torch.device("cpu")):
        torch.default_generator.manual_seed(0)
        judge = Judge(dataset)
    if brief:
        judge.fit(dataset, brief)
        return judge.eval()

    path = user_cache_path("semibench") / "judges" / f"{dataset.digest}-{VERSION}.safetensors"
    with _locked(path):
        if not _restore(judge, path):
            judge.fit(dataset, brief)
            state = {key: tensor.contiguous() for key, tensor in judge.state_dict().items()}
            with contextlib.suppress(OSError):  # the next run then trains the same judge again
                write_atomically(path, save(state | {"checksum": torch.tensor(judge.checksum)}))
    return judge.eval()


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Makes a second worker wait for the first one's judge, where the folder allows a lock."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, NotImplementedError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def _restore(judge: Judge, path: Path) -> bool:
    with contextlib.suppress(OSError, SafetensorError, KeyError):
        state = load(path.read_bytes())
        if int(state.pop("checksum")) == checksum(state) and state.keys() == {*judge.state_dict()}:
            judge.load_state_dict(state)
            return True
    return False
