"""`weights.safetensors`: a trained model, with all that is needed to build it again."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from benchmark.data.intake import Intake
from benchmark.errors import InputError
from benchmark.migrations import migrate_settings, migrate_state
from benchmark.names import look_up
from methods import Method, Task
from methods.networks.backbones import backbone_names
from methods.registry import registered

FORMAT_VERSION = 1
WEIGHTS_FILE = "weights.safetensors"


Packed = tuple[dict[str, Any], dict[str, torch.Tensor]]
"""A header that JSON can hold, and tensors on the CPU."""


def pack(method: Method, keys: Iterable[str]) -> Packed:
    """`keys` are the model's own part of the state, without what only training needs."""
    state, task = method.state_dict(), dict(vars(method.task))
    tensors = {f"model.{key}": state[key] for key in keys}
    tensors |= {f"task.{name}": task.pop(name) for name in ("mean", "sd")}
    header = {
        "format_version": FORMAT_VERSION,
        "method": method.name,
        "revision": method.revision,
        "backbone": method.backbone,
        "settings": method.settings.model_dump(mode="json"),
        "task": task,
    }
    plain = {k: t.cpu().clone(memory_format=torch.contiguous_format) for k, t in tensors.items()}
    return header, plain


def unpack(header: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Method:
    hint = "If it came from a plugin, give that plugin again."
    kind = registered()[look_up(header["method"], registered(), "method", hint)]
    backbone = look_up(header["backbone"], [*backbone_names(), *kind.backbones], "backbone", hint)
    fields = header["task"] | {"shape": tuple(header["task"]["shape"])}
    task = Task(**fields, mean=tensors["task.mean"], sd=tensors["task.sd"])
    state = {k.removeprefix("model."): t for k, t in tensors.items() if k.startswith("model.")}
    try:
        with torch.random.fork_rng([]):
            settings = migrate_settings(kind.name, header.get("revision", 1), header["settings"])
            method = kind(kind.settings_type(**settings), task, backbone)
        method.load_state_dict(migrate_state(kind.name, header.get("revision", 1), state))
    except (RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"these weights do not fit {kind.name} as it is now: {cause:.300} "
            "Use the code that trained them, or train again."
        ) from error
    return method


def dump_weights(method: Method, keys: Iterable[str], intake: Intake | None = None) -> bytes:
    header, tensors = pack(method, keys)
    header |= {"intake": intake.model_dump()} if intake else {}
    return save(tensors, {"semibench": json.dumps(header)})


def load_weights(folder: Path) -> tuple[Method, Intake]:
    """A run on a built-in dataset names its classes by their indices."""
    path = folder.expanduser() / WEIGHTS_FILE
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["semibench"])
            tensors = {key: file.get_tensor(key) for key in list(file.keys())}
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        example = next(folder.glob(f"*/{WEIGHTS_FILE}"), None) or next(
            folder.glob(f"*/*/{WEIGHTS_FILE}"), None
        )
        such = f", such as {example.parent}" if example else ""
        raise InputError(
            f"cannot read {path}: {error}. Give a finished run's folder{such}."
        ) from None
    if header["format_version"] != FORMAT_VERSION:
        raise InputError(f"{path} has format {header['format_version']}. Upgrade semibench.")
    intake = header.get("intake") or {"classes": [str(n) for n in range(header["task"]["classes"])]}
    return unpack(header, tensors), Intake.model_validate(intake)
