"""`weights.safetensors`: a trained model, with all that is needed to build it again."""

import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from benchmark.data.intake import Intake, Numbers
from benchmark.errors import InputError
from benchmark.records import RESULT_FILE, WEIGHTS_FILE
from benchmark.train.checkpoint import checksum
from benchmark.train.packing import pack, unpack
from methods import Method, Task

FORMAT_VERSION = 2


def _checksum(header: dict[str, Any], tensors: dict[str, torch.Tensor]) -> int:
    layout = {key: [str(tensor.dtype), *tensor.shape] for key, tensor in tensors.items()}
    return checksum(tensors, zlib.crc32(json.dumps([header, layout], sort_keys=True).encode()))


def dump_weights(method: Method, keys: Iterable[str], intake: Intake | None = None) -> bytes:
    header, tensors = pack(method, keys)
    header = {"format_version": FORMAT_VERSION} | header
    if intake:
        header["intake"] = intake.model_dump()
    header = json.loads(json.dumps(header))  # as it will be read
    header["checksum"] = _checksum(header, tensors)
    return save(tensors, {"semibench": json.dumps(header)})


def load_weights(folder: Path, name: str = WEIGHTS_FILE) -> tuple[Method, Intake]:
    path = folder.expanduser() / name
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["semibench"])
            tensors = {key: file.get_tensor(key) for key in list(file.keys())}
        later = header["format_version"] > FORMAT_VERSION
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        if path.with_name(RESULT_FILE).is_file() and not path.exists():
            raise InputError(f"{folder} has no weights. Retrain the run with --force.") from None
        example = next(folder.glob(f"*/{WEIGHTS_FILE}"), None) or next(
            folder.glob(f"*/*/{WEIGHTS_FILE}"), None
        )
        such = f", such as {example.parent}" if example else ""
        raise InputError(
            f"cannot read {path}: {error}. Give a finished run's folder{such}."
        ) from None
    if later:
        raise InputError(f"{path} has format {header['format_version']}. Upgrade semibench.")

    has_checksum = header["format_version"] != 1 or "checksum" in header
    if has_checksum and header.pop("checksum", None) != _checksum(header, tensors):
        raise InputError(
            f"{path} is damaged: its checksum is wrong. Copy it again from where it was trained, "
            "or retrain it with --force."
        )
    method = unpack(header, tensors)
    return method, Intake.model_validate(header.get("intake") or _built_in_intake(method.task))


def _built_in_intake(task: Task) -> Intake:
    """Classes and any columns are named by their indices, and the values are taken as they are."""
    width = task.shape[0] if task.kind == "vector" else 0
    means = task.mean.tolist()
    return Intake(
        classes=[str(n) for n in range(task.classes)],
        columns=[Numbers(name=str(n), fill=means[n], mean=0, scale=1) for n in range(width)],
    )
