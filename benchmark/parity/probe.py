"""Brief runs and their fingerprints: python probe.py TREE REQUESTS.json ANSWERS.json

This file runs against the semibench of any commit, so it uses the public API and nothing else.
"""

import hashlib
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

import benchmark

ROWS = 200
LABELS = 20
CLASSES = 4


def write_datasets(folder: Path, regression: bool) -> list[str]:
    """Grey images, colour images and vectors, since networks and likelihoods differ by kind."""
    random = np.random.RandomState(0)
    y = np.arange(ROWS) % CLASSES
    for name, shape in (("colour", (3, 6, 6)), ("vectors", (12,))):
        x = random.rand(CLASSES, *shape)[y] + 0.3 * random.randn(len(y), *shape)
        targets = x.reshape(ROWS, -1).sum(1) if regression else y
        np.savez(folder / f"{name}.npz", x=x.clip(0, 1), y=targets)
    return ["digits", str(folder / "colour.npz"), str(folder / "vectors.npz")]


def data_options(folder: Path, problem: list[str], augmentation: str | None) -> dict[str, Any]:
    grey, colour, vectors = write_datasets(folder, "regression" in problem)
    options: dict[str, Any] = {"datasets": [grey, colour, vectors], "labels": LABELS}
    if augmentation:
        options |= {"datasets": [colour], "augmentation": augmentation}
    if "regression" in problem:
        options |= {"datasets": [colour, vectors], "task": "regression"}
    if "clustering" in problem:
        options |= {"task": "clustering"}
    if "constraints" in problem:
        options |= {"constraints": ROWS, "labels": None}
    if "graph" in problem:
        steps = (CLASSES, 3 * CLASSES, 7)
        edges = [(row, (row + step) % ROWS) for row in range(ROWS) for step in steps]
        np.savetxt(folder / "edges.csv", edges, "%d", ",", header="source,target", comments="")

        # Counts of words are scaled otherwise than measurements.
        stored = np.load(vectors)
        np.savez(words := folder / "words.npz", x=1.0 * (stored["x"] > 0.9), y=stored["y"])
        options |= {"datasets": [vectors, str(words)], "edges": folder / "edges.csv"}
    if "bf16" in problem:
        options |= {"precision": "bf16"}
    if "text" in problem:
        rows = (f"{n % CLASSES},topic{n % CLASSES} word{n % 7} n{n % 31}" for n in range(ROWS))
        (texts := folder / "texts.csv").write_text("\n".join(["label,text", *rows]), "utf-8")
        options |= {"datasets": [str(texts)], "text_column": "text", "encoder": "tfidf"}
    if controls := [word for word in problem if word in ("no_unlabelled", "all_labels")]:
        options |= {"controls": controls}
    if "score" in problem:
        options |= {"score": "unlabelled"}
    return options


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def fingerprint(record: Any) -> dict[str, str]:
    """Of every number that the run left, but of no name: renaming changes no result."""
    if record.status != "ok":
        return {"failure": record.failure.strip().splitlines()[-1]}
    tensors = load_file(record.folder / "weights.safetensors")
    weights = [tensor for name, tensor in tensors.items() if name.startswith("model.")]
    parts = {
        "losses": [(point.step, sorted(point.losses.values())) for point in record.curve],
        "weights": sorted(digest(tensor.tobytes()) for tensor in weights),
        "predictions": (record.folder / "predictions.csv").read_text("utf-8"),
        "scores": [record.error, record.calibration_error, record.confusion, record.hits],
        "pictures": sorted(digest(path.read_bytes()) for path in record.folder.glob("*.png")),
    }
    if getattr(record, "task", "classification") != "classification":
        parts["scores"] = record.scores
    return {name: digest(json.dumps(part).encode()) for name, part in parts.items()}


def run_together(requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For requests of different methods, which share all but their settings."""
    assignments = {}
    for request in requests:
        names = [setting["name"] for setting in benchmark.describe(request["method"])["settings"]]
        steps = {name: request["steps"] for name in names if name.endswith("steps")}
        assignments[request["method"]] = request["overrides"] | steps
    with tempfile.TemporaryDirectory() as folder:
        first, records = requests[0], []
        options = data_options(Path(folder), first["problem"].split(), first["augmentation"])

        # An edge list belongs to one dataset.
        datasets = options.pop("datasets")
        for together in [[name] for name in datasets] if "edges" in options else [datasets]:
            records += benchmark.run(
                methods=list(assignments), budget=first["budget"], backbone=first["backbone"],
                set=assignments, datasets=together, **options,
                no_supervised=True, device="cpu", jobs=1, out=Path(folder, "out"),
            )  # fmt: skip
        runs: dict[str, dict[str, Any]] = defaultdict(dict)
        for record in records:
            control = getattr(record, "control", None)  # the first release has none
            runs[record.method][record.dataset + f" ({control})" * bool(control)] = {
                "backbone": record.backbone,
                "code": record.digests.code,
                "settings": record.settings,
                "fingerprint": fingerprint(record),
            }
    return [runs[method] for method in assignments]


def answer(requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each request's runs, by dataset. There are none if this commit cannot meet it."""
    # Methods that it lacks are set aside first, or each of the others would be run on its own.
    known = {method["name"] for method in benchmark.list_methods()}
    possible = [request for request in requests if request["method"] in known]
    if len(possible) < len(requests):
        answers = iter(answer(possible) if possible else [])
        return [next(answers) if request in possible else {} for request in requests]
    try:
        return run_together(requests)
    except benchmark.InputError:
        return [{}] if len(requests) == 1 else [answer([request])[0] for request in requests]


def main(tree: str, requests_file: str, answers_file: str) -> None:
    if not Path(benchmark.__file__).is_relative_to(tree):  # or the code would meet only itself
        raise ImportError(f"semibench was imported from {benchmark.__file__}, not from {tree}")
    batches = json.loads(Path(requests_file).read_bytes())
    Path(answers_file).write_text(json.dumps([answer(batch) for batch in batches]), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
