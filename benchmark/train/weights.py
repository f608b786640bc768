"""`weights.safetensors`: a trained model, with all that is needed to build it again.

The tensors are `model.*`, `task.mean`, `task.sd` and, with the setting `by_column`, `columns.*`.
The JSON header is under `semibench`. Its `intake` has the class names, the preprocessing and any
encoder. `appearance` has the columns' ranges and spellings, and `class_priors` a generator's p(y).
Both serve sampling, and may be absent.

Format 2 adds the method's `revision` and the `checksum`, a CRC-32 of the header and tensors. Format
3 adds an encoder's precision, prompt and version of pooling.
"""

import contextlib
import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from benchmark.data.dataset import Dataset
from benchmark.data.intake import Appearance, Intake, Numbers
from benchmark.errors import InputError
from benchmark.storage.packs import RESULT_FILE
from benchmark.storage.records import WEIGHTS_FILE
from benchmark.train.checkpoint import checksum
from benchmark.train.packing import Packed, pack, unpack
from methods import GenerativeMethod, Method, Task

FORMAT_VERSION = 3
CURE = "Copy it again from where it was trained, or repeat the command that trained it."


def _checksum(header: dict[str, Any], tensors: dict[str, torch.Tensor]) -> int:
    layout = {key: [str(tensor.dtype), *tensor.shape] for key, tensor in tensors.items()}
    return checksum(tensors, zlib.crc32(json.dumps([header, layout], sort_keys=True).encode()))


def dump_weights(
    method: Method,
    keys: Iterable[str],
    intake: Intake | None = None,
    dataset: Dataset | None = None,
) -> bytes:
    """The file's content. A built-in `dataset` has no intake to say what its rows look like."""
    header, tensors = pack(method, keys)
    header = {"format_version": FORMAT_VERSION} | header
    if intake:
        header["intake"] = intake.model_dump()
        header["appearance"] = intake.appearance.model_dump()  # any member of a blend may be asked
    if isinstance(method, GenerativeMethod):
        if dataset and not intake and dataset.inputs == "vectors":
            header["appearance"] = intake_of(method.task, dataset).appearance.model_dump()
        header["class_priors"] = {name: p.tolist() for name, p in _class_priors(method).items()}
    header = json.loads(json.dumps(header))  # as it will be read
    header["checksum"] = _checksum(header, tensors)
    return save(tensors, {"semibench": json.dumps(header)})


def intake_of(task: Task, dataset: Dataset) -> Intake:
    """The intake that a model of these vectors has once it is loaded."""
    from benchmark.data.own.appearance import extent  # pandas is slow to import

    if intake := dataset.stored_intake:
        return intake
    intake = _built_in_intake(task)
    intake.appearance.extents = {str(n): extent(x) for n, x in enumerate(dataset.x_train.T)}
    return intake


def _class_priors(method: Method) -> dict[str, torch.Tensor]:
    """The buffers that hold p(y), which are outside the state_dict."""
    return {name: p for name, p in method.named_buffers() if name.endswith("prior.log_shares")}


def read_weights(path: Path) -> Packed:
    """The header and tensors as they were written, without building the method."""
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["semibench"])
            tensors = {key: file.get_tensor(key) for key in list(file.keys())}
        later = header["format_version"] > FORMAT_VERSION
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        if os.path.isfile(path):
            raise InputError(f"cannot read {path}: {error}. {CURE}") from None
        raise _missing(path, error) from None
    if later:
        raise InputError(f"{path} has format {header['format_version']}. Upgrade semibench.")

    has_checksum = header["format_version"] != 1 or "checksum" in header
    if has_checksum and header.pop("checksum", None) != _checksum(header, tensors):
        raise InputError(f"{path} is damaged: its checksum is wrong. {CURE}")
    return header, tensors


def is_whole(path: Path) -> bool:
    with contextlib.suppress(InputError):
        return bool(read_weights(path))
    return False


def _missing(path: Path, error: Exception) -> InputError:
    folder = path.parent
    if path.name != WEIGHTS_FILE:  # a member of a selected model
        return InputError(f"{path} is missing. {CURE}")
    if (folder / RESULT_FILE).is_file():
        return InputError(f"{folder} has no weights. Retrain the run with --force.")
    example = next(folder.glob(f"*/{WEIGHTS_FILE}"), None) or next(
        folder.glob(f"*/*/{WEIGHTS_FILE}"), None
    )
    such = f", such as {example.parent}" if example else ""
    return InputError(f"cannot read {path}: {error}. Give a finished run's folder{such}.")


def load_weights(folder: Path, name: str = WEIGHTS_FILE) -> tuple[Method, Intake]:
    header, tensors = read_weights(folder.expanduser() / name)
    method = unpack(header, tensors)
    for buffer, log_shares in header.get("class_priors", {}).items():
        method.get_buffer(buffer).copy_(torch.tensor(log_shares))
    intake = stored_intake(header) or _built_in_intake(method.task)
    intake.appearance = Appearance.model_validate(header.get("appearance", {}))
    return method, intake


def stored_intake(header: dict[str, Any]) -> Intake | None:
    return Intake.model_validate(header["intake"]) if header.get("intake") else None


def _built_in_intake(task: Task) -> Intake:
    """Classes and any columns are named by their indices, and the values are taken as they are."""
    width = task.shape[0] if task.kind == "vector" else 0
    means = task.mean.tolist()
    return Intake(
        classes=[str(n) for n in range(task.classes)],
        columns=[Numbers(name=str(n), fill=means[n], mean=0, scale=1) for n in range(width)],
    )
