"""From a table's cells to features: which columns are numbers, and how each kind is encoded."""

import logging
import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmark.data.intake import MAX_BYTES, MAX_COLUMNS, Categories, Numbers, require_within
from benchmark.data.own.labels import as_names, as_text
from benchmark.data.own.tables import Table
from benchmark.errors import InputError

MAX_CATEGORIES = 100
MIN_IDS = 20
LARGEST = 1e38
MAX_DEVIATIONS = 1e4
NUMBER = r"(?i:[-+]?(?:(?:[0-9]+M?[0-9]*|M[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity))"
THOUSANDS = r"[-+]?[1-9][0-9]{0,2}M[0-9]{3}"
LIKE_A_NUMBER = re.compile(
    r"\W{0,4}([A-Z]{3} )?\d[\d.,'\u2019\s]*(e[-+]?\d+)?(?!st$|nd$|rd$|th$)\D{0,5}", re.IGNORECASE
)
log = logging.getLogger("benchmark")

Columns = dict[str, np.ndarray | pd.Series]
"""Arrays of floats, with NaN where a cell is missing, and series of category names."""


def parse(
    table: Table, names: Sequence[str], categorical: Collection[str], guess: bool = True
) -> Columns:
    """Columns that are not `categorical` are numbers or, with `guess`, may prove to be words."""
    cells = table.cells
    texts = {
        name: as_text(cells[name])
        for name in names
        if name not in categorical and cells[name].dtype.kind not in "iuf"
    }
    mark = _decimal_mark(list(texts.values()), table.delimiter)
    columns: Columns = {}
    for name in names:
        if name in categorical or (guess and name in texts and _are_words(texts[name])):
            columns[name] = as_names(cells[name]).str.lower()
            continue
        values = _numbers(table, name, texts[name], mark) if name in texts else cells[name]
        columns[name] = numbers = values.to_numpy(np.float64, na_value=np.nan)
        if len(rows := np.flatnonzero(np.abs(numbers) > LARGEST)):
            raise InputError(
                f"{table.place(rows[0], name)} is {numbers[rows[0]]}. "
                f"Give a finite number under {LARGEST:g}, or leave the cell empty."
            )
    return columns


def _match(text: pd.Series, pattern: str, mark: str) -> pd.Series:
    return text.str.fullmatch(pattern.replace("M", f"[{mark}]"))


def _decimal_mark(texts: list[pd.Series], delimiter: str) -> str:
    """A comma, if a whole column is written so. Without semicolons, `1,234` is no sign of that."""
    for text in texts:
        commas = text[text.str.contains(",", regex=False)]
        if (
            len(commas)
            and (_match(text, NUMBER, ",") | (text == "")).all()
            and (delimiter == ";" or not _match(commas, THOUSANDS, ",").all())
        ):
            return ","
    return "."


def _are_words(text: pd.Series) -> bool:
    """Judged by a sample of its distinct values."""
    distinct = text[text != ""].unique()
    sample = distinct[:: len(distinct) // 1000 + 1]
    numbers = sum(len(value) < 100 and bool(LIKE_A_NUMBER.fullmatch(value)) for value in sample)
    return 2 * numbers < len(sample)


def _numbers(table: Table, name: str, text: pd.Series, mark: str) -> pd.Series:
    text = text.str.replace("\u2212", "-", regex=False)
    if len(rows := np.flatnonzero(~(_match(text, NUMBER, mark) | (text == "")).to_numpy(bool))):
        raise InputError(
            f"{table.place(rows[0], name)} is {text.iloc[rows[0]]!r:.60}, in a column of numbers. "
            f"Write them plainly, as in 1234{mark}5, and leave missing cells empty; or, in "
            "training, name the column in --categorical-columns or --drop-columns."
        )
    plain = text.mask(text == "").str.replace(mark, ".", regex=False).str.removeprefix("+")
    return plain.astype("float64[pyarrow]")


def check_for_ids(source: str, columns: Columns, categorical: Collection[str]) -> None:
    texts = []
    for name, values in columns.items():
        if isinstance(values, pd.Series):
            given = values[values != ""]
            if name not in categorical and given.nunique() > max(MIN_IDS, len(given) / 2):
                texts.append(name)
        elif len(values) > MIN_IDS and (np.diff(np.sort(values)) == 1).all():
            log.warning(
                "%s: column %r counts the rows. If it is an id, give it to --drop-columns.",
                *(source, name),
            )
    if texts:
        raise InputError(
            f"{source}: most values differ in {', '.join(map(repr, texts))}, as in ids, dates or "
            "free text. Name each such column in --drop-columns, or else in --categorical-columns."
        )


def fit(columns: Columns, rows: np.ndarray) -> list[Numbers | Categories]:
    """On the training `rows` alone."""
    fitted: list[Numbers | Categories] = []
    for name, values in columns.items():
        if isinstance(values, pd.Series):
            encoder = OneHotEncoder(max_categories=MAX_CATEGORIES + 1)
            encoder.fit(values.to_numpy(object)[rows, None])
            rare = encoder.infrequent_categories_[0]
            common = set(encoder.categories_[0]) - set(() if rare is None else rare)
            fitted.append(Categories(name=name, values=sorted(common)))
        else:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            scaler = StandardScaler().fit(imputer.fit_transform(values[rows, None]))
            fill, mean, scale = imputer.statistics_[0], scaler.mean_[0], scaler.scale_[0]
            fitted.append(Numbers(name=name, fill=fill, mean=mean, scale=scale))
    return fitted


def encode(source: str, columns: Columns, fitted: list[Numbers | Categories]) -> np.ndarray:
    """`columns` and `fitted` are in the same order."""
    rows = len(next(iter(columns.values())))
    widths = [len(rule.values) if isinstance(rule, Categories) else 1 for rule in fitted]
    cure = "Give fewer rows, or drop columns that have many categories"
    require_within(source, sum(widths), MAX_COLUMNS, "features", cure)
    require_within(source, 4 * rows * sum(widths), MAX_BYTES, "bytes of features", cure)
    x = np.zeros((rows, sum(widths)), np.float32)
    for values, rule, start in zip(columns.values(), fitted, np.cumsum([0, *widths]), strict=False):
        if isinstance(rule, Categories):
            codes = pd.Index(rule.values).get_indexer(pd.Index(values))
            x[np.flatnonzero(codes >= 0), start + codes[codes >= 0]] = 1
        else:
            standard = (np.nan_to_num(values, nan=rule.fill) - rule.mean) / rule.scale
            x[:, start] = standard.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    return x


def apply(table: Table, fitted: list[Numbers | Categories]) -> np.ndarray:
    """The features of new rows. Columns are found by name, and others are ignored."""
    names = [table.column(rule.name, "The run was trained with it; add it") for rule in fitted]
    words = {n: rule for n, rule in zip(names, fitted, strict=True) if isinstance(rule, Categories)}
    columns = parse(table, names, words, guess=False)
    for name, rule in words.items():
        if unseen := sorted(set(pd.unique(columns[name])) - set(rule.values)):
            log.warning("column %r has categories that the run lacks, such as %r.", name, unseen[0])
    return encode(table.source, columns, fitted)
