"""From labels as users write them to class names and indices."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmark.data.dataset import UNLABELLED
from benchmark.data.intake import MAX_CLASSES, require_within
from benchmark.data.own.cells import as_names, as_text, listed
from benchmark.data.own.options import ReadOptions
from benchmark.errors import InputError

NO_LABEL = re.compile(r"(un|not|no|non)[-_ ]?label(l?ed)?|nan|null|n/a", re.IGNORECASE)
PERHAPS_NO_LABEL = {
    "unknown",
    "none",
    "missing",
    "unk",
    "tbd",
    "todo",
    "-",
    "--",
    "",
    "-99",
    "-999",
}
SCIENTIFIC = re.compile(r"[-+]?\d(\.\d+)?e[-+]\d\d\d?", re.IGNORECASE)
FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]\d+)?", re.IGNORECASE)
MINUS_ONE = re.compile(r"-1(\.0*)?(e[-+]?0+)?", re.IGNORECASE)
FEW_CLASSES = 20
log = logging.getLogger("benchmark")

Place = Callable[[int], str]
"""Where a row's label is, for a message."""


def label_names(values: pd.Series) -> np.ndarray:
    """Each row's label as text, which is empty if a marker other than -1 says that it has none."""
    names = as_names(as_text(values))
    return np.array([_name(name) for name in names.categories], object)[names.codes]


def _name(text: str) -> str:
    number = text.replace("\u2212", "-")
    if SCIENTIFIC.fullmatch(number) and float(number).is_integer():  # as numpy.savetxt writes
        return str(int(float(number)))
    return "" if NO_LABEL.fullmatch(text) else "-1" if MINUS_ONE.fullmatch(number) else text


def read_labels(
    source: str, names: np.ndarray, place: Place, options: ReadOptions
) -> tuple[list[str], np.ndarray]:
    """The classes, in order, and each row's index among them."""
    counts = Counter(names)
    del counts[""]
    if not options.keep_minus_one:
        if counts.keys() in ({"-1", "1"}, {"-1", "+1"}):
            raise InputError(
                f"the labels of {source} are only -1 and 1, which is ambiguous: -1 usually means "
                "unlabelled. If it is a class here, add --keep-minus-one."
            )
        del counts["-1"]
    elif "-1" not in counts:
        log.warning("%s: --keep-minus-one has no effect, as no label is -1.", source)
    if len(counts) < 2 and options.task != "clustering":  # seeds need not cover every cluster
        seen = f"only the class {min(counts)!r}" if counts else "no labelled rows"
        raise InputError(f"{source} has {seen}. Label rows of at least two classes.")

    infinite = [name for name in counts if re.fullmatch(r"[-+]?inf(inity)?", name.lower())]
    if infinite and all(map(_number, counts.keys() - infinite)):
        row = int(np.flatnonzero(names == infinite[0])[0])
        raise InputError(f"{place(row)} is {infinite[0]}. Give a class, or leave the label empty.")
    if options.task != "classification":
        _require_no_measurement(source, counts, options.task == "clustering")
    cure = "Check --label-column: the labels must be classes, not ids or measurements"
    require_within(source, len(counts), MAX_CLASSES, "classes", cure)

    classes = sorted(counts, key=lambda n: (0, int(n), n) if _whole(n) else (1, 0, n))
    for doubt in _doubts(classes):
        log.warning("%s: %s", source, doubt)
    y = pd.Index(classes, object).get_indexer(pd.Index(names, object))
    return classes, np.where(y < 0, UNLABELLED, y).astype(np.int64)


def _require_no_measurement(source: str, counts: Counter[str], clustering: bool) -> None:
    """Classes that are numbered have few gaps, or else each has several rows."""
    if len(counts) <= FEW_CLASSES or not all(map(_number, counts)):
        return
    fractions = sum(not _whole(name) for name in counts)
    numbered = not fractions and max(map(int, counts)) - min(map(int, counts)) < len(counts)
    if numbered and min(map(int, counts)) in (-1, 0, 1):
        return

    said = f"the labels of {source} are {len(counts):,} different numbers, like a measurement"
    cure = "If they are classes, add --task classification"
    if len(counts) > MAX_CLASSES:
        cure = f"--task classification takes at most {MAX_CLASSES:,} classes"
    if clustering:
        cure = "If they are classes, give them names"
    if fractions > FEW_CLASSES or 10 * Counter(counts.values())[1] > len(counts):
        raise InputError(f"{said}. To predict it, give --task regression. {cure}.")
    log.warning(
        "%s, and each is taken for a class. %s; to predict a value, give --task regression.",
        said, cure,
    )  # fmt: skip


def _doubts(classes: list[str]) -> list[str]:
    doubts = []
    spellings = Counter(map(gist, classes))
    if twins := [name for name in classes if spellings[gist(name)] > 1]:
        doubts.append(f"{twins} are separate classes. If they are one, spell them alike.")
    if unknown := [name for name in classes if gist(name) in PERHAPS_NO_LABEL]:
        doubts.append(
            f"{unknown[0]!r} is a class. If it means unlabelled, leave those labels empty."
        )

    # oak|elm beside oak, or beside oak|ash.
    parts = {name: re.findall(r"[^\s|;,/+&'\"\[\](){}]+", name) for name in classes}
    joins = {name: found for name, found in parts.items() if len(found) > 1}
    alone = {found[0] for found in parts.values() if len(found) == 1}
    marked = {name: found for name, found in joins.items() if re.search(r"[|;,+]", name)}
    uses = Counter(part for found in marked.values() for part in found)
    if several := [
        repr(name)
        for name, found in joins.items()
        if alone.issuperset(found)
        or (name in marked and any(part in alone or uses[part] > 1 for part in found))
    ]:
        doubts.append(
            f"{listed(several, 3)} may be several labels in a cell. Multi-label data is not "
            "supported: each combination is a class of its own."
        )
    return doubts


def gist(name: str) -> str:
    """What is left of a name without its letter case and full stops."""
    return unicodedata.normalize("NFKC", name).casefold().strip(".\0").removeprefix("+")


def _whole(name: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]{1,20}", name))


def _number(name: str) -> bool:
    return _whole(name) or bool(FRACTION.fullmatch(name) or SCIENTIFIC.fullmatch(name))
