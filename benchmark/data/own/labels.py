"""From labels as users write them to class names and indices."""

import logging
import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd

from benchmark.data.dataset import UNLABELLED
from benchmark.data.intake import MAX_CLASSES, require_within
from benchmark.errors import InputError

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "?", "NaN", "nan", "NULL", "null")
MAX_FRACTIONS = 20
log = logging.getLogger("benchmark")


def as_text(values: pd.Series) -> pd.Series:
    """Trimmed, and empty where missing."""
    text = values.astype("string[pyarrow]").fillna("").str.strip()
    return text.mask(text.isin(MISSING), "")


def as_names(values: pd.Series) -> pd.Series:
    """Text in which `1.0`, as a column with gaps is saved, is `1`."""
    whole = as_text(values).str.replace(r"^(-?\d+)(?:\.0+|,00?)$", r"\1", regex=True)
    return whole.str.normalize("NFC")


def read_labels(
    source: str, values: pd.Series, keep_minus_one: bool
) -> tuple[list[str], np.ndarray]:
    """The class names, in order, and each row's index among them."""
    names = as_names(values)
    found = set(names.unique()) - {""}
    if not keep_minus_one:
        if found in ({"-1", "1"}, {"-1", "+1"}):
            raise InputError(
                f"the labels of {source} are only -1 and 1, which is ambiguous: -1 usually means "
                "unlabelled. If it is a class here, add --keep-minus-one."
            )
        found -= {"-1"}
    if len(found) < 2:
        seen = f"only the class {min(found)!r}" if found else "no labelled rows"
        raise InputError(f"{source} has {seen}. Label rows of at least two classes.")
    cure = "Check --label-column: the labels must be classes, not ids or measurements"
    require_within(source, len(found), MAX_CLASSES, "classes", cure)
    if sum(bool(re.fullmatch(r"-?\d*[.,]\d+", name)) for name in found) > MAX_FRACTIONS:
        raise InputError(f"the labels of {source} are fractions, such as {min(found)}. {cure}.")
    classes = sorted(found, key=lambda n: (0, int(n), n) if _whole(n) else (1, 0, n))
    gist = {name: unicodedata.normalize("NFKC", name).casefold().strip(".\0") for name in classes}
    spellings = Counter(gist.values())
    if twins := [name for name in classes if spellings[gist[name]] > 1]:
        log.warning(
            "%s: %s are separate classes. If they are one, spell them alike.", source, twins
        )
    y = pd.Index(classes).get_indexer(pd.Index(names))
    return classes, np.where(y < 0, UNLABELLED, y).astype(np.int64)


def _whole(name: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]{1,20}", name))
