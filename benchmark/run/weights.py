"""`weights.safetensors`: a trained model, with all that is needed to build it again."""

import json
from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from benchmark.errors import InputError
from benchmark.names import look_up
from methods import Method, Task
from methods.registry import registered

FORMAT_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"


def dump_weights(method: Method, keys: Iterable[str]) -> bytes:
    """`keys` are the model's own part of the state, without what only training needs."""
    state, task = method.state_dict(), dict(vars(method.task))
    tensors = {f"model.{key}": state[key] for key in keys}
    tensors |= {f"task.{name}": task.pop(name) for name in ("mean", "sd")}
    header = {
        "format_version": FORMAT_VERSION,
        "method": method.name,
        "backbone": method.backbone,
        "settings": method.settings.model_dump(mode="json"),
        "task": task,
    }
    plain = {k: t.cpu().clone(memory_format=torch.contiguous_format) for k, t in tensors.items()}
    return save(plain, {"semibench": json.dumps(header)})


def load_weights(folder: Path) -> Method:
    path = folder / WEIGHTS_FILE
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["semibench"])
            tensors = {key: file.get_tensor(key) for key in list(file.keys())}
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}. Give a finished run's folder.") from None
    if header["format_version"] != FORMAT_VERSION:
        raise InputError(f"{path} has format {header['format_version']}. Upgrade semibench.")
    hint = "If it came from a plugin, give that plugin again."
    kind = registered()[look_up(header["method"], registered(), "method", hint)]
    fields = header["task"] | {"shape": tuple(header["task"]["shape"])}
    task = Task(**fields, mean=tensors.pop("task.mean"), sd=tensors.pop("task.sd"))
    with torch.random.fork_rng([]):
        method = kind(kind.settings_type(**header["settings"]), task, header["backbone"])
    method.load_state_dict({key.removeprefix("model."): value for key, value in tensors.items()})
    return method
