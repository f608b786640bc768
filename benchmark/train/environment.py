"""Which libraries and hardware made a result."""

import platform
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import metadata

import torch

LIBRARIES = (
    "semibench",
    "torch",
    "torchvision",
    "numpy",
    "scipy",
    "scikit-learn",
    "transformers",
    "timm",
)


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that are installed."""
    installed = [name for name in LIBRARIES if any(metadata.distributions(name=name))]
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in installed}


def other_versions(recorded: Iterable[Mapping[str, str]]) -> str:
    """Names the libraries that records have in another minor version than is installed."""

    def minor(version: str) -> list[str]:
        return version.split(".")[:2]

    installed = versions()
    others = {
        f"{name} {version}"
        for libraries in recorded
        for name, version in libraries.items()
        if name in LIBRARIES and minor(version) != minor(installed.get(name, version))
    }
    return ", ".join(sorted(others))


def device_name(device: str) -> str:
    if device == "cpu":
        model = torch.cpu.get_capabilities().get("cpu_name") or "unknown model"
        return f"cpu ({model}, {platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
    return f"cuda ({torch.cuda.get_device_name(device)})"
