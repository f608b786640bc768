"""Where `report`, `compare` and `predict` send what they made."""

import logging
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.storage.packs import RESULT_FILE
from benchmark.storage.records import DECLINED_FILE
from benchmark.util.files import Outputs, require_writable

FORMATS = {
    ".md": "md", ".csv": "csv", ".json": "json", ".tex": "latex", ".html": "html", ".bib": "bib",
}  # fmt: skip
NEVER_WRITTEN = {
    ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".feather", ".arrow", ".npy", ".npz",
    ".pkl", ".h5", ".tsv", ".jsonl", ".pdf", ".docx", ".png", ".svg", ".gz", ".bz2", ".xz", ".zip",
}  # fmt: skip
"""Endings that promise a format which no command writes."""
REPORT_OPENING = (
    rb"(?s)<!doctype html>.*<title>semibench report<|% Needs \\usepackage\{booktabs\}, and the ref"
    rb"""|\{\s*"metric": "\w+",\s*"(cells|differences)"|\[\{"format_version": \d+, "method":"""
    rb"|dataset,labels,(method,family,backbone,variant|backbone,split,budget,scale),"
    rb"|method,family,backbone,dataset,labels,seed,"
)
PREDICTIONS_OPENING = rb"row,predicted[,\n]"
PLOT_OPENING = rb"(?s).*Matplotlib|\x89PNG|%PDF"  # under a name that is made from the plot's
log = logging.getLogger("benchmark")


def format_of(given: str | None, output: Path | None) -> str:
    """The format of a report or a comparison: the one given, or that of the file's ending."""
    ending = output.suffix.lower() if output else ""
    if ending in NEVER_WRITTEN:
        raise InputError(
            f"cannot write a {ending} file. Give an --output that ends in {', '.join(FORMATS)}."
        )
    return (given or FORMATS.get(ending, "table")).lower()


def deliver(content: str, output: Path | None, outputs: Outputs) -> None:
    if output is None:
        print(content, end="")
    else:
        outputs.write(output, content.encode())


def deliver_report(
    command: str, made: Any, content: str, output: Path | None, plots: Path | None, force: bool
) -> None:
    """Writes a report and its plots, or nothing unless all of it may be written."""
    if output and output.name in (RESULT_FILE, DECLINED_FILE):
        raise InputError(f"{output.name} is the name of a run's record. Give another --output.")
    outputs = Outputs(command, "--output", force, opening=REPORT_OPENING)
    if force and not (output or plots):
        log.warning("--force has no effect without --output or --plots.")
    if output:
        outputs.check(output, content.encode())
    if plots:
        _save_plots(made, plots, Outputs(command, "--plots", force, opening=PLOT_OPENING))
    deliver(content, output, outputs)


def _save_plots(made: Any, folder: Path, outputs: Outputs) -> None:
    require_writable(folder, "--plots")
    with tempfile.TemporaryDirectory() as drafts:
        made.save_plots(drafts)
        files = {folder / file.name: file.read_bytes() for file in sorted(Path(drafts).iterdir())}
    if not files:
        log.warning("--plots has no effect, as there is nothing to plot.")
    for path, content in files.items():
        outputs.check(path, content)
    for path, content in files.items():
        outputs.write(path, content)


def for_predictions(
    output: Path | None, model: Path, inputs: Collection[str | Path | None], force: bool
) -> Outputs:
    """The writer of predictions, which refuses a bad `output` at once and spares the model."""
    model = model.expanduser()
    names = ["model.json", "*.safetensors", "model/model.json", "model/*.safetensors"]
    if (model / RESULT_FILE).is_file():
        names += [RESULT_FILE, "predictions.csv", "training_rows.csv"]
    in_use = [file for name in names for file in model.glob(name)]
    outputs = Outputs("predict", "--output", force, [*inputs, *in_use], PREDICTIONS_OPENING)
    if output:
        if output.suffix.lower() in {*NEVER_WRITTEN, *FORMATS} - {".csv"}:
            raise InputError(
                f"bench predict writes CSV, not {output.suffix}. End the --output in .csv."
            )
        outputs.check(output)
    elif force:
        log.warning("--force has no effect without --output.")
    return outputs
