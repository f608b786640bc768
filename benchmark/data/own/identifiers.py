"""The columns that say whose a row is, or when it was taken, and so are no features.

A category such as `town` or `region_id` stays a feature, as does a `product_id` whose rows differ
in their labels. So does a quantity such as `year`, unless `--time-column` names it.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmark.data.own import columns
from benchmark.data.own.cells import Text, as_names, as_text, distinct_sample
from benchmark.data.own.dates import ISO, LIKE_A_DATE, days_of, read_dates
from benchmark.data.own.labels import label_names
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.split_names import words_of
from benchmark.data.own.tables import InputTable
from benchmark.errors import InputError

NONE = "none"
"""The value of --group-column or --time-column which says that the rows have no such thing."""
SEVERAL, MANY = 10, 20  # distinct values. The less a name tells, the more a subject needs.
UNIQUE = 0.9  # the share of distinct values from which a column names rows, not kinds
IN_ORDER = 0.95
OWN_LABEL = 0.8  # the agreement beyond chance (kappa) from which an id's rows share one label
SHARING = 5  # subjects' rows for each date, from which they run side by side in time
HEAD = 20  # rows, whose cells show whether a column is worth reading whole


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDS = _words("id ids uid uuid guid identifier rowid rownames serial pid mrn usubjid subjid")
NUMBERINGS = IDS | _words("no nr num number code name key ref idx index hash")
ROWS = _words("row record sample case entry line obs observation example instance item")
STUDIED = _words("patient participant volunteer speaker")
PEOPLE = STUDIED | _words(
    "person individual user username customer client author writer student employee player member "
    "athlete driver signer respondent donor email"
)
THINGS = _words(
    "subject subj child animal mouse rat cow specimen household family account session device "
    "machine engine unit group case lesion recording video document conversation"
)
"""Subjects whose bare names, with words for values, are as often those of categories."""
KINDS = _words(
    "town city region country state county district zone area zip postcode postal location type "
    "category class kind status level grade gender sex race language currency colour color brand "
    "model department channel segment plan method source diagnosis genre occupation job education "
    "course flight"
)
GOODS = _words(
    "product sku article item good store shop outlet branch warehouse merchant vendor supplier "
    "seller manufacturer campaign promotion route carrier team"
)
"""Things whose ids are categories that new rows will have too, unless each has one label."""
DATES = _words("date timestamp datetime")
TIMES = DATES | _words("time ts day week month year period")
STAMPS = TIMES | _words("at epoch unix")
UNIX_TIME = re.compile(r"1\d{9}(\d{3})?(\.\d*)?")  # in seconds or milliseconds, from 2001 to 2033
BIRTHS = _words("birth birthday birthdate born dob")
CODE = re.compile(r"([^\W\d_]+[-_ ]?)\d{3,}")


@dataclass(frozen=True)
class Identifiers:
    group: str | None = None
    time: str | None = None
    ids: tuple[str, ...] = ()
    """The columns that name a row, or a part of one group."""
    measured_time: str | None = None
    """The `time`, if it was only guessed and is a quantity such as a year. It is a feature too."""
    shown: tuple[str, ...] = ()
    """The columns that go with each row's prediction: --id-column, or else the `ids`."""

    @property
    def splitting(self) -> list[str]:
        return [name for name in (self.group, self.time) if name]


def find_identifiers(
    table: InputTable,
    label: str,
    inputs: Collection[str],
    options: ReadOptions,
    labels: pd.Series | None = None,
) -> Identifiers:
    """The identifiers by the flags, or else among all columns but the `label` and `inputs`.

    A table without a column of labels may have its `labels` beside it.
    """
    names = [name for name in table.cells.columns if name != label and name not in inputs]
    head = dict(zip(names, table.cells.head(HEAD)[names].to_numpy(object).T, strict=True))
    codes = {name: codes_of(table.cells[name]) for name in names if _may_name(name, head[name])}
    ranks = {name: _rank(name, table.cells[name], codes[name]) for name in codes}
    labels = table.cells[label] if label else labels
    naming = [n for n in codes if ranks[n] is not None and not _is_stock(n, codes[n], labels)]

    # Of several that repeat, take one that does so often, then the surest, then the coarsest.
    def preference(name: str) -> tuple[bool, int | None, int]:
        return _names_rows(codes[name], None), ranks[name], _distinct(codes[name])

    group = _flagged(table, options.group_column, "--group-column", label)
    repeating = [name for name in naming if _distinct(codes[name]) < (codes[name] >= 0).sum()]
    if repeating and not options.group_column:
        group = min(repeating, key=preference)
    groups = codes_of(table.cells[group]) if group else None
    ids = [name for name in naming if name != group and _names_rows(codes[name], groups)]
    given = _flagged(table, options.id_column, "--id-column", label)
    ids += [given] if given and given not in ids else []

    time = _flagged(table, options.time_column, "--time-column", label)
    if not options.time_column:
        dated = [name for name in names if _may_be_time(name, head[name]) and name != group]
        steps = {name: _steps_in_order(table, name, options, bool(group)) for name in dated}
        time = max(filter(steps.get, steps), key=steps.__getitem__, default=None)
    measured = time if time and not options.time_column and not _are_dates(table, time) else None
    ids = [name for name in ids if name not in (group, time)]
    return Identifiers(group, time, tuple(ids), measured, (given,) if given else tuple(ids))


def _flagged(table: InputTable, given: str | None, flag: str, label: str) -> str | None:
    if not given or (given.lower() == NONE and not table.matches(given)):
        return None
    if (name := table.column(given, f"Check {flag}")) == label:
        raise InputError(f"{flag} {name!r} is the column of labels. Name another.")
    return name


def codes_of(cells: pd.Series) -> np.ndarray:
    """A number for each distinct value, in order of appearance, and -1 where a cell is missing."""
    names = as_names(as_text(cells), lower=True)
    return pd.factorize(names.remove_categories([""] if "" in names.categories else []))[0]


def _distinct(codes: np.ndarray) -> int:
    return int(codes.max()) + 1


def _parts(name: str) -> tuple[list[str], set[str]]:
    """A name's stem and numbering: `patient` and `id`, for `PatientID` or `patientid`."""
    words = []
    for word in words_of(name):
        joined = word.endswith("id") and word[:-2] in PEOPLE | THINGS | ROWS
        words += [word[:-2], "id"] if joined else [word]
    stem = [word for word in words if word not in NUMBERINGS]
    counts = bool(stem) and words[-1] == stem[-1] and not IDS.intersection(words)  # num_user
    return (words, set()) if counts else (stem, set(words) & NUMBERINGS)


def _may_name(name: str, head: np.ndarray) -> bool:
    stem, numbering = _parts(name)
    coded = any(isinstance(cell, str) and CODE.fullmatch(cell.strip()) for cell in head[:3])
    in_a_series = bool(re.search(r"\d", name)) and not numbering & IDS  # as subject1 and no2 are
    return coded or bool((numbering or (PEOPLE | THINGS | ROWS) & {*stem}) and not in_a_series)


def _rank(name: str, cells: pd.Series, codes: np.ndarray) -> int | None:
    """How surely it names subjects or rows, with 0 the surest. None if it does not."""
    (stem, numbering), distinct = _parts(name), _distinct(codes)
    values = distinct_sample(as_text(cells))
    if distinct < 3 or any(re.fullmatch(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?", v) for v in values):
        return None  # a flag, or a measurement
    noun = stem[-1] if stem and (numbering or len(stem) == 1) else ""
    coded = all(re.search(r"\d", value) for value in values)
    is_id = bool(numbering & IDS)

    if noun in PEOPLE and (is_id or distinct >= SEVERAL):
        return 0
    if noun in STUDIED and (coded or distinct >= SEVERAL / 2):
        return 0
    if noun in ("subject", "subj") and (is_id or (coded and _share_a_prefix(values))):
        return 0
    if noun in THINGS and (is_id or coded) and distinct >= (SEVERAL if numbering else MANY):
        return 1
    if (is_id and not stem) or (words_of(name) == ["name"] and distinct >= MANY):
        return 2
    if KINDS.intersection(stem[-1:]) or distinct < MANY:
        return None
    prefixes = {found[1] if (found := CODE.fullmatch(value)) else None for value in values}
    names_a_kind = bool(stem) and "code" in numbering  # as a diagnosis or a tariff has
    if is_id or (len(prefixes) == 1 and None not in prefixes and not names_a_kind):
        return 2
    is_numbering = noun in ROWS or (not stem and bool(numbering))
    return 3 if is_numbering and coded and distinct >= UNIQUE * (codes >= 0).sum() else None


def _is_stock(name: str, codes: np.ndarray, labels: pd.Series | None) -> bool:
    """Whether it names goods or outlets, each of which has several rows that differ in label."""
    if not GOODS.intersection(_parts(name)[0][-1:]) or 2 * _distinct(codes) > (codes >= 0).sum():
        return False
    if labels is None:
        return True
    rows = pd.DataFrame({"code": codes, "label": label_names(labels)})
    rows = rows[(codes >= 0) & ~rows.label.isin(["", "-1"])]
    pairs, alike = (_pairs(rows.value_counts(key)) for key in (["code"], ["code", "label"]))
    by_chance = _pairs(rows.value_counts("label")) / max(_pairs(pd.Series([len(rows)])), 1)
    return bool(alike <= pairs * (by_chance + OWN_LABEL * (1 - by_chance)))


def _pairs(sizes: pd.Series) -> float:
    return float((sizes * (sizes - 1) / 2).sum())


def _share_a_prefix(values: Iterable[str]) -> bool:
    """Whether they start alike, as S01 and S02 do, and Math101 and Bio101 do not."""
    return len({re.split(r"\d", value)[0] for value in values}) <= 2


def _names_rows(codes: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether its values hardly repeat, or never occur in two groups."""
    given = codes >= 0
    if _distinct(codes) >= UNIQUE * given.sum():
        return True
    if groups is None:
        return False
    return len(np.unique(codes[given] * (len(codes) + 1) + groups[given] + 1)) == _distinct(codes)


def _may_be_time(name: str, head: np.ndarray) -> bool:
    words = set(words_of(name))
    is_date = any(LIKE_A_DATE.fullmatch(str(cell).strip()) for cell in head)
    named = (words and words <= TIMES) or words & DATES
    return bool(is_date or named or _are_unix_times(name, head)) and not words & BIRTHS


def _are_unix_times(name: str, head: Iterable[object]) -> bool:
    is_named = bool(STAMPS.intersection(words_of(name)))
    return is_named and all(UNIX_TIME.fullmatch(str(cell).strip()) for cell in head)


def _steps_in_order(table: InputTable, name: str, options: ReadOptions, grouped: bool) -> int:
    """How many different times it has if they rise or fall with the rows, and otherwise 0."""
    try:
        times = times_of(table, name, options)
    except InputError:  # as a feature it is refused later
        return 0
    times = times[~np.isnan(times)]
    if len(times) < max(MANY, len(table.cells) / 2) or (count := len(np.unique(times))) < 3:
        return 0
    are_dates = _are_dates(table, name)
    if not are_dates and count < MANY and "year" not in words_of(name):
        return 0  # such as the months of the year, or the times of a dose
    steps = np.sign(np.diff(times))
    agreement = max((steps > 0).sum(), (steps < 0).sum()) / np.count_nonzero(steps)
    trend = abs(np.corrcoef(pd.Series(times).rank(), np.arange(len(times)))[0, 1])

    # Dates may start again for each town, or for subjects that share them. The days of the month
    # do so too, and are no dates.
    are_shared = count <= len(times) / SHARING
    in_runs = agreement >= IN_ORDER and are_dates and (are_shared or not grouped)
    return count if agreement == 1 or trend >= IN_ORDER or in_runs else 0


def _are_dates(table: InputTable, name: str) -> bool:
    """Points in time, however they are written."""
    cells = as_text(table.cells[name])
    if DATES & {*words_of(name)} or _are_unix_times(name, table.cells[name].head(HEAD)):
        return True
    return _are_months(cells) or bool(read_dates(cells))


def _are_months(cells: Text) -> bool:
    return all(re.fullmatch(r"\d{4}-\d\d", cell) for cell in distinct_sample(cells))


def times_of(table: InputTable, name: str, options: ReadOptions) -> np.ndarray:
    """Dates in days, or numbers as they are. NaN where a cell is missing."""
    cells = as_text(table.cells[name])
    if _are_months(cells):
        return days_of(pd.Series(cells.to_numpy(zero_copy_only=False)), ISO)
    try:
        found = columns.parse(table, [name], (), options)[name]
    except InputError as error:
        raise InputError(str(error).replace(f"; {columns.OTHERWISE}", "")) from None
    if isinstance(found, columns.Numeric):
        return found.values
    raise InputError(
        f"--time-column {name!r} of {table.source} has words. Write dates, as in 2024-01-31, or "
        "numbers there."
    )


def named(table: InputTable, names: Sequence[str], flag: str) -> set[str]:
    return {table.column(name, f"Check {flag}") for name in names}
