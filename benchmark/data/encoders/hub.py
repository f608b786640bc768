"""Where a pretrained model's files are, and which revision they are of.

The default models are pinned to a revision. A folder is known by its full path, so a gate baseline
that moves between machines needs a name on the hub.
"""

import hashlib
import importlib.util
from pathlib import Path

from benchmark.errors import InputError
from benchmark.util.files import offline

WANTED = ["*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*"]


def require_extra(module: str, name: str, alternative: str = "", what: str = "encoder") -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"the {what} {name} needs {module}. Install it with pip install {module}{alternative}."
        )


def full_name(given: str) -> str:
    """A model's name. A folder's is its absolute path, which holds from anywhere."""
    folder = Path(given).expanduser()
    return str(folder.resolve()) if folder.is_dir() else given


def locate(name: str, revision: str | None = None, what: str = "encoder") -> tuple[Path, str]:
    """The folder and revision: the hub's commit, or a digest of a local folder's files."""
    if Path(name).is_absolute() or name.startswith((".", "~")):
        folder, found = _local(name, what)
    else:
        folder = _from_hub(name, revision, what)
        found = folder.name
    if revision and found != revision:
        raise InputError(
            f"the {what} in {name} has changed since this model was trained. Put back its "
            "earlier files, or train again."
        )
    if not any(folder.glob("model*.safetensors")):
        raise InputError(
            f"{name} has no model.safetensors, and other formats may run code as they load. "
            "Give a model that has one."
        )
    return folder, found


def _local(name: str, what: str) -> tuple[Path, str]:
    if not (folder := Path(name)).is_dir():
        raise InputError(f"the {what}'s folder {name} is missing. Put the model there.")
    digest = hashlib.sha256()
    patterns = [*WANTED, "*_Pooling/config.json"]
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return folder, digest.hexdigest()[:40]


def _from_hub(name: str, revision: str | None, what: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import GatedRepoError

    try:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=WANTED,
            ignore_patterns=UNWANTED,
            local_files_only=offline(),
        )
    except GatedRepoError:
        raise InputError(
            f"the {what} {name} is gated. Accept its terms on its page of the Hugging Face hub, "
            "and then run: hf auth login"
        ) from None
    except Exception as error:  # sockets, HTTP and the hub's checks each raise their own
        if offline():
            pinned = f" --revision {revision}" if revision else ""
            raise InputError(
                f"the {what} {name} is not on this machine, and BENCH_OFFLINE is set. Unset that "
                f"once, or fetch it with: hf download {name}{pinned}"
            ) from None
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"cannot fetch the {what} {name} ({cause}). Give --{what} a model's full name on "
            "the Hugging Face hub, or a folder."
        ) from None
    return Path(folder)
