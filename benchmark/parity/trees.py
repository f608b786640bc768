"""A commit's files beside the working tree's, and the probe run against either."""

import hashlib
import io
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from benchmark.errors import InputError
from benchmark.train.environment import versions
from benchmark.util.files import write_atomically

ROOT = Path(__file__).parents[2]
PROBE = Path(__file__).with_name("probe.py")

Runs = dict[str, dict[str, Any]]
"""Each dataset's run, as its `backbone`, `code`, `settings` and `fingerprint`."""


@dataclass(frozen=True)
class Request:
    """One recipe, with each of its stages cut to `steps`. No backbone means the method's own."""

    method: str
    budget: str
    backbone: str | None
    steps: int
    overrides: dict[str, Any] = field(default_factory=dict)
    augmentation: str | None = None
    """A policy to try on the colour images alone."""
    problem: str = ""
    """The task and scenario, in the words of a record's `setting`."""


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True, check=True).stdout


def resolve_commit(revision: str) -> str:
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        raise InputError("bench parity needs git, and semibench installed from a clone with -e.")
    try:
        found = _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except subprocess.CalledProcessError:
        raise InputError(f"{revision!r} is not a commit in {ROOT}. See `git log`.") from None
    return found.decode().strip()


def probe_commit(commit: str, requests: list[Request]) -> list[Runs]:
    """A commit never changes, so its answers on this machine are cached."""

    def cached(request: Request) -> Path:
        parts = [commit, asdict(request), PROBE.read_text("utf-8"), platform.node(), versions()]
        key = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
        return user_cache_path("semibench") / "parity" / f"{key}.json"

    if missing := [request for request in requests if not cached(request).is_file()]:
        with tempfile.TemporaryDirectory() as folder:
            tree = Path(folder)
            archive = _git("archive", "--format=zip", commit, "benchmark", "methods", "configs")
            zipfile.ZipFile(io.BytesIO(archive)).extractall(tree)
            (tree / "configs").rename(tree / "benchmark/configs")  # as an installation has it
            for request, runs in zip(missing, probe_tree(tree, missing), strict=True):
                write_atomically(cached(request), json.dumps(runs).encode())
    return [json.loads(cached(request).read_bytes()) for request in requests]


def probe_tree(tree: Path, requests: list[Request]) -> list[Runs]:
    """Runs the probe in a process that imports semibench from `tree`."""
    # Each batch is one command, which takes a method once.
    batches: dict[tuple[object, ...], list[int]] = defaultdict(list)
    turns: Counter[tuple[object, ...]] = Counter()
    for index, request in enumerate(requests):
        shared = request.budget, request.backbone, request.augmentation, request.problem
        turns[*shared, request.method] += 1
        batches[*shared, turns[*shared, request.method]].append(index)

    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "requests.json"), Path(folder, "answers.json")
        content = [[asdict(requests[index]) for index in batch] for batch in batches.values()]
        asked.write_text(json.dumps(content), "utf-8")
        done = subprocess.run(
            [sys.executable, "-P", PROBE, tree, asked, answered],
            env=os.environ | {"PYTHONPATH": str(tree)},
            capture_output=True,
        )
        if done.returncode:
            whose = "the working tree" if tree == ROOT else "that commit"
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(f"the code of {whose} does not run here: {cause}")
        answers = [runs for batch in json.loads(answered.read_bytes()) for runs in batch]
    by_index = dict(zip((i for batch in batches.values() for i in batch), answers, strict=True))
    return [by_index[index] for index in range(len(requests))]
