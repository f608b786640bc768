"""Finding and reading the records under a folder, packed or not."""

import contextlib
import gc
import logging
from collections.abc import Iterator
from pathlib import Path

from benchmark.errors import InputError
from benchmark.storage.packs import PACK_FILE, RESULT_FILE, read_pack
from benchmark.storage.records import DECLINED_FILE, Declined, Record, parse, parse_json
from benchmark.util.shipped import results_folder

log = logging.getLogger("benchmark")


def _find(name: str, folders: tuple[str | Path, ...]) -> list[Path]:
    roots = [results_folder(folder) for folder in folders]
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give one that `bench run --out` wrote to.")
    return sorted({path for root in roots for path in root.resolve().rglob(name)})


@contextlib.contextmanager
def _skipping_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RecursionError) as error:
        log.warning("skipped %s: %s", path, error)


def _records_under(folders: tuple[str | Path, ...]) -> dict[Path, Record]:
    """The records by folder. A record's own file wins over its line in a pack."""
    found = {}
    for pack in _find(PACK_FILE, folders):
        with _skipping_damaged(pack):
            for name, line in read_pack(pack.parent).items():
                with _skipping_damaged(pack / name):
                    found[pack.parent / name] = parse_json(Record, line)
    for path in _find(RESULT_FILE, folders):
        with _skipping_damaged(path):
            found[path.parent] = parse(Record, path)
    return found


def load_records(*folders: str | Path) -> list[Record]:
    """Every record under the folders, oldest first. A damaged one is logged and skipped."""
    collecting = gc.isenabled()
    gc.disable()  # with thousands of records, looking for cycles would take longer than parsing
    try:
        found = _records_under(folders)
    finally:
        if collecting:
            gc.enable()
    for folder, record in found.items():
        record.folder = folder
    return sorted(found.values(), key=lambda record: record.finished)


def load_declined(*folders: str | Path) -> list[Declined]:
    found = []
    for path in _find(DECLINED_FILE, folders):
        with _skipping_damaged(path):
            found.append(parse(Declined, path))
    return found
