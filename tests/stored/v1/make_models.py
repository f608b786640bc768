"""How `models/` was made, with commit fb0e260 on the path. It does not run on later code.

Each model is trained briefly and saved by that release. So that the files compress, large tensors
are a short repeated pattern that training leaves alone, and the rest keep eight bits of precision.
"""

import json
import lzma
import tempfile
import zlib
from pathlib import Path

import numpy as np
import torch

import benchmark
from benchmark.contract.trials import CPU, blobs, build, training_data
from benchmark.data.intake import Intake, Numbers
from benchmark.run.checkpoint import Header, dump_checkpoint
from benchmark.run.loop import Position, seeded, train
from benchmark.run.weights import WEIGHTS_FILE, dump_weights
from methods.registry import registered

FOLDER = Path(__file__).parent / "models"
SHAPES = {"grey": (1, 4, 4), "colour": (3, 4, 4), "vector": (6,)}
LARGE, PERIOD = 500, 61
VARIANTS = {
    ("m1", "mlp", "colour"): {"classifier": "logistic"},
    ("poisson", "mlp", "grey"): {"features": "vae"},
    ("label_propagation", "mlp", "colour"): {"features": "vae"},
    ("triple_gan", "cnn", "colour"): {"authors_cnn": True},
}


def tiny(kind, backbone):
    small = {}
    for name, field in kind.settings_type.model_fields.items():
        if isinstance(field.default, tuple):
            small[name] = (8,) * len(field.default)
        elif name.endswith("batch"):
            small[name] = 8
        elif name.endswith("steps"):
            small[name] = 12 if backbone == "wrn" else 40
        elif name in ("z", "m1_z", "components", "capacity", "initial"):
            small[name] = 4
        elif name in ("landmarks", "density_width"):
            small[name] = 8
    return small


def with_patterns(method):
    for name, tensor in method.named_parameters():
        if tensor.numel() > LARGE:
            seed = zlib.crc32(name.replace("averaged.network", "classifier").encode())
            pattern = torch.from_numpy(np.random.RandomState(seed).randn(PERIOD)).bfloat16()
            values = pattern[torch.arange(tensor.numel()) % PERIOD].view(tensor.shape)
            tensor.requires_grad_(False).copy_(values / round(tensor[0].numel() ** 0.5))
    return method


def save(name, backbone, shape):
    kind, dataset = registered()[name], blobs(SHAPES[shape])
    data = training_data(name, dataset, labels=9)
    if kind.declines(data.task, backbone):
        return {}
    stem = f"{name}-{backbone}-{shape}"
    settings = tiny(kind, backbone) | VARIANTS.get((name, backbone, shape), {})
    with seeded(0, CPU):
        method = with_patterns(build(name, data, backbone, **settings))
        keys, position = list(method.state_dict()), Position()
        list(train(method, method.stages(data), position))
        for tensor in method.state_dict().values():
            if tensor.is_floating_point():
                tensor.copy_(tensor.bfloat16())
        if (backbone, shape) == (kind.backbones[0], "grey"):
            checkpoint = dump_checkpoint(method, Header(position=position))
            (FOLDER / f"{stem}.checkpoint.xz").write_bytes(lzma.compress(checkpoint))
    columns = [Numbers(name=str(n), fill=0, mean=0, scale=1) for n in range(data.task.shape[0])]
    intake = Intake(classes=list("abc"), columns=columns) if shape == "vector" else None
    weights = dump_weights(method, keys, intake)
    (FOLDER / f"{stem}.weights.xz").write_bytes(lzma.compress(weights))
    with tempfile.TemporaryDirectory() as run:
        Path(run, WEIGHTS_FILE).write_bytes(weights)
        return {stem: benchmark.predict(run, dataset.x_test[:6]).astype(float).round(7).tolist()}


if __name__ == "__main__":
    predictions = {}
    for name, kind in registered().items():
        for backbone in kind.backbones:
            predictions |= save(name, backbone, "grey")
        predictions |= save(name, kind.backbones[0], "colour")
        if "mlp" in kind.backbones:
            predictions |= save(name, "mlp", "vector")
    lines = ",\n".join(f" {json.dumps(stem)}: {json.dumps(p)}" for stem, p in predictions.items())
    (FOLDER / "predictions.json").write_text(f"{{\n{lines}\n}}\n")
    inputs = {shape: blobs(size).x_test[:6] for shape, size in SHAPES.items()}
    np.savez(FOLDER / "inputs.npz", **inputs)
