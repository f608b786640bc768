"""A column's cells as text, whatever kind of file they came from."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "?", "NaN", "nan", "NULL", "null")
SAMPLE_SIZE = 1000
LIKE_A_NUMBER = re.compile(
    r"\W{0,4}([A-Z]{3} )?\d[\d.,'\u2019\s]*(e[-+]?\d+)?(?!st$|nd$|rd$|th$)\D{0,5}", re.IGNORECASE
)
WHOLE = re.compile(r"^(-?[0-9]+)(?:\.0+|,00?)$")
SCIENTIFIC = re.compile(r"[-+]?\d(\.\d+)?e[-+]\d\d\d?", re.IGNORECASE)
_MISSING = pa.array(MISSING, pa.large_string())
_NULL = pa.scalar(None, pa.large_string())

Text = Any
"""An Arrow array of strings, null where a cell is missing."""


def as_written(values: pd.Series) -> Text:
    """The cells as text, with any markers of a missing cell, such as `NA`."""
    text = pa.array(values.array.astype("string[pyarrow]", copy=False))
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    return pc.utf8_trim_whitespace(text.cast(pa.large_string()))


def as_text(values: pd.Series) -> Text:
    text = as_written(values)
    return pc.if_else(pc.is_in(text, _MISSING), _NULL, text)


def as_names(text: Text, lower: bool = False) -> pd.Categorical:
    """A missing cell is the empty name. `1.0`, as a column with gaps is saved, is `1`."""
    encoded = pc.dictionary_encode(text.fill_null(""))
    # Before version 26, Arrow's own NFC takes accented letters apart.
    composed = [unicodedata.normalize("NFC", value) for value in encoded.dictionary.to_pylist()]
    normal = pa.array(composed, pa.large_string())
    spellings = (pc.utf8_lower(normal) if lower else normal).to_pylist()
    names = np.array([WHOLE.sub(r"\1", spelling) for spelling in spellings], object)
    distinct, merged = np.unique(names, return_inverse=True)
    codes = merged[encoded.indices.to_numpy()]
    return pd.Categorical.from_codes(codes, pd.Index(distinct, object), validate=False)


def plain_number(name: str) -> str:
    """The name, with `5` for the `5.000e+00` that numpy.savetxt writes."""
    is_whole = SCIENTIFIC.fullmatch(name) and float(name).is_integer()
    return str(int(float(name))) if is_whole else name


def distinct_sample(text: Text) -> list[str]:
    distinct = pc.unique(text).drop_null()
    return distinct[:: len(distinct) // SAMPLE_SIZE + 1].to_pylist()


def like_a_number(cell: str) -> bool:
    """Whether it is a number, with any marks, and with a sign or a short unit on either side."""
    return len(cell) < 100 and bool(LIKE_A_NUMBER.fullmatch(cell))


def first_row(where: Any) -> int | None:
    """The first true row of an Arrow array of booleans."""
    row = pc.index(where, True).as_py()
    return None if row < 0 else row


def listed(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
