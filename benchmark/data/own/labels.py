"""From labels as users write them to class names and indices.

`1.0` is the class `1`, and a test set's `Cat` or `cat.` is the training set's `cat`. A label may be
in a list, as doccano writes it. Several in a cell are a class of their own, and spans are refused.
"""

import ast
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from benchmark.data.dataset import UNLABELLED
from benchmark.data.intake import MAX_CLASSES, require_within
from benchmark.data.own.cells import MISSING, SCIENTIFIC, as_names, as_written, listed, plain_number
from benchmark.data.own.options import ReadOptions
from benchmark.errors import InputError

NO_LABEL = re.compile(r"(un|not|no|non)[-_ ]?label(l?ed)?|nan|null|n/a", re.IGNORECASE)
PERHAPS_NO_LABEL = {
    "unknown", "none", "missing", "unk", "ignore", "tbd", "todo", "-", "--", "", "-99", "-999",
}  # fmt: skip
FRACTION = re.compile(r"[-+]?\d*[.,]\d+(e[-+]\d+)?", re.IGNORECASE)
MINUS_ONE = re.compile(r"-1(\.0*)?(e[-+]?0+)?", re.IGNORECASE)
QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
LIST = re.compile(rf"\[\s*(?:(?:{QUOTED.pattern})[,\s]*)*\]")
SPANS = ("[[", "[{", "[array(")
YES_OR_NO = {"yes", "no", "true", "false", "pos", "neg", "ok"}
REGIONS = {"eu", "as", "af", "sa", "oc", "emea", "apac", "latam"}
FEW_CLASSES = 20
log = logging.getLogger("benchmark")

Place = Callable[[int], str]
"""Where a row's label is, for a message."""


def written_labels(values: pd.Series) -> np.ndarray:
    """Each row's label as text, with any marker for no label."""
    names = as_names(as_written(values))
    return np.array([_name(name) for name in names.categories], object)[names.codes]


def label_names(values: pd.Series) -> np.ndarray:
    """Each row's label as text, which is empty if a marker other than -1 says that it has none."""
    names = written_labels(values)
    return without(names, set(filter(is_marker, set(names))))


def without(names: np.ndarray, markers: set[str]) -> np.ndarray:
    return np.where(pd.Index(names, object).isin(markers), "", names)


def _name(text: str) -> str:
    if LIST.fullmatch(text):  # as doccano writes a row's labels
        return "|".join(sorted({_name(_unquoted(item)) for item in QUOTED.findall(text)}))
    if found := re.fullmatch(r"\[(-?\d+)\]", text):
        return found[1]
    number = text.replace("\u2212", "-")
    if MINUS_ONE.fullmatch(number):
        return "-1"
    return plain_number(number) if SCIENTIFIC.fullmatch(number) else text


def _unquoted(item: str) -> str:
    try:
        return unicodedata.normalize("NFC", ast.literal_eval(item).strip())
    except (SyntaxError, ValueError):
        return item[1:-1]


def is_marker(name: str) -> bool:
    return name in MISSING or bool(NO_LABEL.fullmatch(name))


def flagged_markers(options: ReadOptions) -> set[str]:
    return set(written_labels(pd.Series(options.missing_labels, dtype=object)))


def no_label_markers(
    source: str, training: Mapping[str, int], names: set[str], options: ReadOptions
) -> set[str]:
    """The `names` that mean no label. `training` counts the training rows' labels."""
    flagged = flagged_markers(options)
    kept = {"-1"} if options.keep_minus_one else set()
    kept |= {"NA", "na"} if options.keep_na else set()
    markers = {name for name in names - kept if name == "-1" or is_marker(name)} | flagged & names
    for flag, given, labels in (
        ("--keep-minus-one", options.keep_minus_one, {"-1"}),
        ("--keep-na", options.keep_na, {"NA", "na"}),
        *(("--missing-labels", True, {name}) for name in sorted(flagged)),
    ):
        if given and not labels & names:
            log.warning("%s: %s has no effect, as no label is %s.", source, flag, min(labels))

    for marker in sorted(markers - flagged):
        if may_be_a_class(marker, training, names - markers):
            flag = "--keep-minus-one" if marker == "-1" else "--keep-na"
            raise InputError(
                f"{source} has the label {marker} beside {listed(sorted(names - markers), 5)}, "
                f"which is ambiguous. If it is a class, add {flag}; if it means unlabelled, "
                f"--missing-labels={marker}."
            )
    return markers


def may_be_a_class(marker: str, training: Mapping[str, int], classes: set[str]) -> bool:
    """Whether it is like the classes. What most rows have is likelier to mean no label."""
    count = training.get(marker, 0)
    is_minority = 0 < 2 * count <= sum(n for name, n in training.items() if name)
    if marker == "-1" and classes and all(map(_whole, classes)):
        values = set(map(int, classes))
        is_a_scale = values == {0, 1} or (-2 in values and 1 in values)
        return values == {1} or (is_a_scale and is_minority)
    code = {"NA": "[A-Z]{2,5}", "na": "[a-z]{2}"}.get(marker)
    if not (code and count and classes and all(re.fullmatch(code, name) for name in classes)):
        return False
    codes = {name.lower() for name in classes}
    if codes & REGIONS:
        return True
    are_short = max(map(len, codes)) <= 3  # HIGH and LOW are words, beside which NA is R's mark
    return are_short and not codes <= YES_OR_NO and (is_minority or "" in training)


def read_labels(
    source: str, names: np.ndarray, place: Place, options: ReadOptions
) -> tuple[list[str], np.ndarray]:
    """The classes, in order, and each row's index among them."""
    counts = Counter(names)
    del counts[""]
    if spans := [name for name in counts if name.startswith(SPANS)]:
        raise InputError(
            f"{place(int(np.flatnonzero(names == spans[0])[0]))} is {spans[0]!r:.60}, like spans "
            "or boxes. Give each row one class, or check --label-column."
        )
    if len(counts) < 2 and not (options.suggesting or options.problem.takes_pairs):
        seen = f"only the class {min(counts)!r}" if counts else "no labelled rows"
        raise InputError(f"{source} has {seen}. Label rows of at least two classes.")

    infinite = [name for name in counts if re.fullmatch(r"[-+]?inf(inity)?", name.lower())]
    if infinite and all(map(_number, counts.keys() - infinite)):
        row = int(np.flatnonzero(names == infinite[0])[0])
        raise InputError(f"{place(row)} is {infinite[0]}. Give a class, or leave the label empty.")
    if not (options.task and options.problem.names_classes):  # --task may vouch for the classes
        _require_no_measurement(source, counts, options.problem.takes_pairs)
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
            f"{unknown[0]!r} is a class. If it means unlabelled, name it in --missing-labels."
        )

    # oak|elm beside oak, or beside oak|ash.
    parts = {name: re.findall(r"[^\s|;,/+&#'\"\[\](){}]+", name) for name in classes}
    joins = {name: found for name, found in parts.items() if len(found) > 1}
    alone = {found[0] for found in parts.values() if len(found) == 1}
    marked = {name: found for name, found in joins.items() if re.search(r"[|;,+]|\w#\w", name)}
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
