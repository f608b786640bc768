"""Users' files, made for the tests."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image

import benchmark
from benchmark import load_suite
from benchmark.data.own.load import load_own
from benchmark.data.own.options import ReadOptions
from benchmark.engines import runner
from benchmark.engines.local import ThisProcess


def frame(sizes=(40, 40, 40), names=("cat", "dog", "emu"), unlabelled=0):
    """Tiny, huge, negative, constant, gappy and categorical columns; three tell the class."""
    random = np.random.RandomState(0)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = 0.15 * random.randn(4, len(y))
    labels = np.array(names, object)[y]
    labels[:unlabelled] = ""
    return pd.DataFrame(
        {
            "tiny": (1e-3 * (y + noise[0])).round(8),
            "huge": (1e6 + 1e3 * ((y == 1) + noise[1])).round(2),
            "below": (-5 - y + noise[2]).round(4),
            "same": 7,
            "gappy": np.where(np.arange(len(y)) % 9, noise[3].round(4), np.nan),
            "town": np.array(["Åre", "Bath", "Cork"])[random.randint(3, size=len(y))],
            "label": labels,
        }
    )


def saved(content, name="pets.csv"):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def read(path, **options):
    """The dataset and its summary."""
    suite = load_suite(**options)
    dataset, summary = load_own(Path(path), "own", ReadOptions.of(suite), suite.augmentation, False)
    return dataset, " ".join(summary)


def bar(label, seed=0):
    """A noisy 8x8 picture whose bright row tells its class."""
    pixels = np.random.RandomState(seed).randint(60, size=(8, 8)).astype(np.uint8)
    pixels[2 * label : 2 * label + 2] += 190
    return pixels


def put(path, image, **options):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)


def folder(root, count=5, names=("cat", "dog")):
    for label, name in enumerate(names):
        for index in range(count):
            put(f"{root}/{name}/{index}.png", bar(label, index))
    return root


def inputs(dataset):
    """Of all the rows of one source, in its order."""
    order = np.argsort(np.concatenate([dataset.train_rows, dataset.test_rows]))
    return np.concatenate([dataset.x_train, dataset.x_test])[order]


def trained(path, **options):
    """The folder of a brief run, trained in this process."""
    options = {
        "methods": "supervised",
        "budget": "smoke",
        "no_supervised": True,
        "device": "cpu",
    } | options
    worker = ThisProcess()
    worker.device = "cpu"
    with mock.patch.object(runner, "local_workers", lambda *request: [worker]):
        (record,) = benchmark.run(datasets=path, **options)
    assert record.status == "ok", record.failure
    return record.folder
