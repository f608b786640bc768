"""torch's compiler, Inductor: whether it is at hand, its options, and where its code is kept.

The cache is `TORCHINDUCTOR_CACHE_DIR`, or else `semibench/compiled` in the user's cache folder. It
is safe to delete between commands.
"""

import logging
import os
import re
import shutil
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from platformdirs import user_cache_path

from benchmark.train.environment import device_name
from benchmark.train.tracing import Code, TracedStep

CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"
OPTIONS = {
    "fallback_random": True,  # torch's own kernels for any draw that stays in the graph
    "compile_threads": 1,  # a run has one core
    "size_asserts": False,
}
ONE_FILE = {"cpp_wrapper": True, "cpp_cache_precompile_headers": False}
"""The options for a step as one C++ file, in place of one for each kernel with Python between."""

_compiled: dict[str, Code | str] = {}
"""Each step's code, or the reason why it has none, for the later runs of this process."""


def has_compiler(device: str) -> bool:
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return False
    if device != "cpu":
        return find_spec("triton") is not None
    usual = {"win32": "cl", "darwin": "clang++"}.get(sys.platform, "g++")
    return shutil.which(os.environ.get("CXX", usual)) is not None


def code_for(step: TracedStep) -> Code:
    """A step's code: from this process, from the cache, or else newly compiled."""
    if (digest := step.digest()) not in _compiled:
        try:
            _compiled[digest] = _compile_in_turn(step, digest)
        except Exception as error:
            _compiled[digest] = str(error) or type(error).__name__
    if isinstance(code := _compiled[digest], str):
        raise RuntimeError(code)
    return code


def _compile_in_turn(step: TracedStep, digest: str) -> Code:
    """One worker compiles a step, and the others wait to read its code from the cache."""
    with _cache_folder() as folder:
        done = folder / f"{digest}-{torch.__version__}"
        with FileLock(f"{done}.lock"):
            if not done.exists():
                code = _compile(step)
                done.touch()
                return code
        return _compile(step)


def _compile(step: TracedStep) -> Code:
    from torch import _inductor

    def with_options(options: dict[str, Any]) -> Code:
        # Inductor warns of its own code, and advises TF32 to a run that has already decided.
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            return _inductor.standalone_compile(
                step.graph,
                [*step.example],
                dynamic_shapes="from_example_inputs",
                options={"config_patches": options},
            )

    logging.getLogger("torch.utils.cpp_extension").addFilter(_is_error)  # it misses CUDA
    if sys.platform == "linux" and step.example[0].is_cpu:
        with suppress(Exception):  # not every operation can be called from C++
            return with_options(OPTIONS | ONE_FILE)
    return with_options(OPTIONS)


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


@contextmanager
def _cache_folder() -> Iterator[Path]:
    """Inductor's cache, in the user's cache folder unless they have named another."""
    from torch._inductor.runtime.cache_dir_utils import default_cache_dir

    # torch sets the variable to its own default, so that value is not the user's.
    temporary = default_cache_dir()
    folder = Path(before := os.environ.get(CACHE_VARIABLE) or temporary)
    if before == temporary:
        # Code is built for this CPU, and a home folder may be shared with other kinds.
        cpu = "-".join(re.findall(r"\w+", device_name("cpu")))
        ours = user_cache_path("semibench") / "compiled" / cpu
        with suppress(OSError):
            ours.mkdir(parents=True, exist_ok=True)
        folder = ours if os.access(ours, os.W_OK) else folder
    folder.mkdir(parents=True, exist_ok=True)
    os.environ[CACHE_VARIABLE] = str(folder)
    try:
        yield folder
    finally:
        os.environ[CACHE_VARIABLE] = before
