"""Do sorted batches and mixed bounds pass hidden labels to ADGM's classifier?

ADGM's authors' 2015 script reads the unlabelled examples in order of class, and a reshape gives
each example the mean bound of ten examples of its batch. This trains a small ADGM with either,
both or neither. It reads hidden labels in order to sort, so it is no method of the benchmark.

    python -m docs.experiments.adgm_batches
"""

from dataclasses import replace
from itertools import product

import numpy as np
import torch
from torch import Tensor

from benchmark.data.dataset import Dataset
from benchmark.data.handover import make_train_data
from benchmark.data.sources import load_dataset
from benchmark.data.splits import make_split
from benchmark.train.loop import TrainState, predict_rows, seeded, train
from methods import TrainData
from methods.networks.likelihoods import Normal
from methods.vae._pairs import ClassPairs
from methods.vae.adgm import ADGM, ADGMSettings

SEEDS = (1000, 1001)
LABELS = 100
UNLABELLED = 5000
SAMPLES = 10  # the script's Monte Carlo samples, and so the examples that it averages over
SETTINGS = ADGMSettings(steps=2500, unlabelled_batch=100, top_classes=None)


def mixed(bounds: Tensor) -> Tensor:
    """The script's mean over samples, for bounds of the shape (examples, classes).

    It lays them out by example and then by sample, and reads them the other way round.
    """
    examples, classes = bounds.shape
    laid_out = bounds.repeat_interleave(SAMPLES, 0)
    return laid_out.view(SAMPLES, examples, classes).mean(0)


class MixedADGM(ADGM):
    def neg_elbo(
        self, x: Tensor, a: Tensor, q_a: Normal, pairs: ClassPairs, progress: Tensor
    ) -> Tensor:
        L_x, L_u = pairs.split(super().neg_elbo(x, a, q_a, pairs, progress))

        # Each example lists its classes from the likeliest on, so mix them in order of class.
        classes = pairs.y[pairs.n_labelled :].argmax(1).view_as(L_u)
        by_class = L_u.gather(1, classes.argsort(1))
        return torch.cat([L_x, mixed(by_class).gather(1, classes).flatten()])


class ConsecutiveBatches(TrainData):
    def unlabelled_rows(self, size: int) -> Tensor:
        batch = torch.randint(len(self.x_unlabelled) // size, ())
        return size * batch + torch.arange(size)


def errors(mnist: Dataset, seed: int, is_sorted: bool, is_mixed: bool) -> list[float]:
    """In per cent, on the unlabelled examples that trained and on the dev split."""
    split = make_split(mnist, LABELS, seed, "dev")
    pool = np.random.RandomState(seed).permutation(split.unlabelled)[:UNLABELLED]
    if is_sorted:
        pool = pool[mnist.y_train[pool].argsort(kind="stable")]
    data = make_train_data(mnist, replace(split, unlabelled=pool))
    if is_sorted:
        data = ConsecutiveBatches(data.task, data.x_labelled, data.y_labelled, data.x_unlabelled)

    with seeded(seed, torch.device("cpu")):
        model = (MixedADGM if is_mixed else ADGM)(SETTINGS, data.task, "mlp")
        for _ in train(model, model.stages(data), TrainState()):
            pass
        return [
            100 * np.mean(predict_rows(model, mnist.x_train[rows]).argmax(1) != mnist.y_train[rows])
            for rows in (pool, split.scored)
        ]


def main() -> None:
    mnist = load_dataset("mnist")
    print("batches bounds seed unlabelled dev")
    for seed, is_sorted, is_mixed in product(SEEDS, (False, True), (False, True)):
        figures = (f"{error:.2f}" for error in errors(mnist, seed, is_sorted, is_mixed))
        arm = "sorted" if is_sorted else "shuffled", "mixed" if is_mixed else "own"
        print(*arm, seed, *figures, flush=True)


if __name__ == "__main__":
    main()
