"""A trained method as plain data, and back. One that would predict otherwise is refused.

Weights of an earlier revision of a built-in method are migrated, and those of a plugin are refused.
A plugin's weights also hold `probe`, its predictions for fixed random inputs, which today's code
must repeat.
"""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from benchmark.data.encoders.backbone import open_backbone
from benchmark.data.encoders.networks import VERSION
from benchmark.errors import InputError
from benchmark.planning.datasets import require_augmentation
from benchmark.planning.identity import plugin_digest
from benchmark.plugins.loading import is_built_in, user_modules
from benchmark.storage.migrations import (
    OPTIONAL_IN_FORMAT_1,
    added_settings,
    lineage,
    migrate_settings,
    migrate_state,
    migrations_since,
)
from benchmark.train.build import build_method
from benchmark.train.loop import evaluating, forked
from benchmark.util.names import look_up
from methods import Method, Task
from methods.columns import Columns
from methods.networks.backbones import backbone_names, pretrained_backbones
from methods.registry import registered

PROBE_ROWS = 32
PROBE_TOLERANCE = 0.01  # of a probability; a GPU rounds otherwise than a CPU
log = logging.getLogger("benchmark")

Packed = tuple[dict[str, Any], dict[str, torch.Tensor]]
"""A header that JSON can hold, and tensors on the CPU."""


def pack(method: Method, keys: Iterable[str]) -> Packed:
    """A method as plain data. `keys` name its model's state, without what only training needs."""
    state, task = method.state_dict(), dict(vars(method.task))
    tensors = {f"model.{key}": state[key] for key in keys}
    tensors |= {f"task.{name}": task.pop(name) for name in ("mean", "sd")}
    if columns := task.pop("columns"):
        tensors |= {f"columns.{name}": tensor for name, tensor in vars(columns).items()}
    header = {
        "method": method.name,
        "revision": method.revision,
        "backbone": method.backbone,
        "settings": method.settings.model_dump(mode="json"),
        "task": task,
    }
    if method.backbone in pretrained_backbones:
        header["backbone_revision"] = pretrained_backbones[method.backbone].revision
        header["backbone_pooling"] = VERSION
    if user_modules(*_parts(method)):
        header["plugin"] = plugin_digest(*_parts(method))
        tensors["probe"] = _probe(method)
    plain = {k: t.cpu().clone(memory_format=torch.contiguous_format) for k, t in tensors.items()}
    return header, plain


def unpack(header: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Method:
    hint = "If it came from a plugin, give that plugin again."
    kind = registered()[look_up(header["method"], registered(), "method", hint)]
    backbone = header["backbone"]
    if "backbone_revision" in header:
        open_backbone(backbone, header["backbone_revision"], header.get("backbone_pooling", 1))
    else:
        backbone = look_up(backbone, [*backbone_names(), *kind.backbones], "backbone", hint)
    require_augmentation(header["task"]["augmentation"])
    settings, state = header["settings"], _under("model.", tensors)

    # Bring an earlier revision up to date.
    if (revision := header.get("revision", 1)) != kind.revision:
        if revision + len(migrations_since(lineage(kind), revision)) != kind.revision:
            raise _misfit(
                kind, f"they are of its revision {revision}, and this is {kind.revision}."
            )
        settings = migrate_settings(lineage(kind), revision, settings)
        state = migrate_state(lineage(kind), revision, state)
    missing = kind.settings_type.model_fields.keys() - settings.keys()
    missing -= added_settings(kind.settings_type)
    if "revision" not in header:
        missing -= OPTIONAL_IN_FORMAT_1
    if unknown := ", ".join(sorted(missing)):
        if is_built_in(kind):
            raise _misfit(kind, f"they were trained without the setting {unknown}.")
        log.warning(
            "these weights predate %s's setting %s; it has its default.", kind.name, unknown
        )

    try:
        fields = header["task"] | {"shape": tuple(header["task"]["shape"])}
        if columns := _under("columns.", tensors):
            fields["columns"] = Columns(**columns)
        task = Task(**fields, mean=tensors["task.mean"], sd=tensors["task.sd"])
        with forked(task.mean.device):
            method = build_method(kind, settings, task, backbone)
        method.load_state_dict(state)
    except (RuntimeError, TypeError, ValueError) as error:
        raise _misfit(kind, f"{' '.join(str(error).split()):.300}") from error
    if "plugin" in header:
        _check_plugin(method, header["plugin"], tensors["probe"])
    return method


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def _misfit(kind: type[Method], cause: str) -> InputError:
    return InputError(
        f"these weights do not fit {kind.name} as it is now: {cause} "
        "Use the code that trained them, or train again."
    )


def _parts(method: Method) -> tuple[type[Method], str, str]:
    return type(method), method.backbone, method.task.augmentation


def _probe(method: Method) -> torch.Tensor:
    """Probabilities for fixed random inputs with the mean and spread of the training set."""
    task = method.task
    noise = np.random.RandomState(0).randn(PROBE_ROWS, *task.shape)
    stored = task.mean + task.sd * torch.from_numpy(noise).to(task.mean)
    with evaluating(method):
        torch.default_generator.manual_seed(0)
        return method.predict(task.scale(stored if task.kind == "vector" else stored.clamp(0, 255)))


def _check_plugin(method: Method, digest: str | None, probe: torch.Tensor) -> None:
    """Refuses a plugin that now predicts otherwise. Code without a file may have been edited."""
    edited = digest != plugin_digest(*_parts(method))
    if not torch.allclose(_probe(method).to(probe), probe, atol=PROBE_TOLERANCE, equal_nan=True):
        if edited or digest is None:
            raise _misfit(type(method), "its plugin has been edited, and predicts otherwise.")
        raise InputError(
            f"these {method.name} weights predict otherwise than when they were saved, though "
            "their plugin is unchanged. Restore the modules and files that it uses, or train "
            "again with --force."
        )
    if edited:
        log.warning(
            "the plugin has been edited since these %s weights were trained. Its predictions for "
            "%d random inputs have not changed.",
            method.name,
            PROBE_ROWS,
        )
