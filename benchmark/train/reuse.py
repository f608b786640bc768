"""Whether a finished run's files are those that training it again would write.

The data's digest covers what decides the scores. The files also hold how a table was written, such
as its decimal mark and the names of its text columns, and the rows' ids.
"""

import csv
import io
from pathlib import Path

from benchmark.data.dataset import Dataset
from benchmark.errors import InputError
from benchmark.storage.records import WEIGHTS_FILE, Record
from benchmark.train.weights import read_weights, stored_intake
from benchmark.util.text import csv_text

TRAINING_ROWS_FILE = "training_rows.csv"


def is_current(record: Record, dataset: Dataset) -> bool:
    """A record without files, as a reference record is, has none that could be stale."""
    assert record.folder
    weights, rows = record.folder / WEIGHTS_FILE, record.folder / TRAINING_ROWS_FILE
    if weights.is_file() and not _weights_are_current(weights, dataset):
        return False
    return not rows.is_file() or _has_these_ids(rows, dataset)


def _weights_are_current(path: Path, dataset: Dataset) -> bool:
    """Whether they are whole, and read new rows as this dataset was read."""
    try:
        header, _ = read_weights(path)
    except InputError:
        return False
    stored, now = (
        i and i.model_dump_json() for i in (stored_intake(header), dataset.stored_intake)
    )
    return stored == now


def _has_these_ids(path: Path, dataset: Dataset) -> bool:
    def ids(text: str) -> list[str | None]:
        return [row.get("id") or None for row in csv.DictReader(io.StringIO(text))]

    rows = ({"row": n, "id": dataset.ids[n] if dataset.ids else ""} for n in dataset.train_rows)
    return ids(path.read_text("utf-8", "replace")) == ids(csv_text(rows, ["row", "id"]))
