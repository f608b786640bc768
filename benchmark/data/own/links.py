"""Files that link a user's rows in pairs: a graph's edges, and a clustering's constraints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.data.constraints import MAX_PAIRS, contradiction
from benchmark.data.graphs import MAX_EDGES, undirected
from benchmark.data.intake import require_within
from benchmark.data.own.cells import as_names, as_text, like_a_number, listed
from benchmark.data.own.formats import read_table
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import Table, name_key
from benchmark.errors import InputError

ID_NAMES = ("id", "node", "node_id", "nodeid")
END_NAMES = (("source", "target"), ("from", "to"), ("src", "dst"), ("first", "second"))
TOGETHER = ("mustlink", "must", "ml", "same", "together", "yes", "true", "1", "+1")
APART = ("cannotlink", "cannot", "cl", "different", "apart", "no", "false", "0", "-1")
KINDS = (*TOGETHER, *APART)
SHOWN_LINKS = 10


def id_column(table: Table, options: ReadOptions) -> str | None:
    """The column by which a file of links names the rows, if there is such a file."""
    if not (options.edges or options.pairs_file):
        return None
    if options.id_column:
        return table.column(options.id_column, "Check --id-column")
    found = [match for name in ID_NAMES for match in table.matches(name)]
    if len(found) > 1:
        raise InputError(f"{table.source} has the columns {listed(found)}. Give --id-column one.")
    return found[0] if found else None


def _names(cells: pd.Series) -> np.ndarray:
    """An id may be spelt like a missing value, as Namibia's is."""
    names = np.asarray(as_names(as_text(cells)), object)
    spelt = cells.astype(object).where(cells.notna(), "").astype(str).str.strip()
    return np.where(names == "", spelt.to_numpy(object), names)


def _kind(name: str) -> str:
    return re.sub(r"(?<=[a-z])[-_ ]", "", name.lower())


def ids_of(table: Table, column: str) -> tuple[str, ...]:
    ids = _names(table.cells[column])
    if len(rows := np.flatnonzero((ids == "") | pd.Index(ids).duplicated())):
        fault = f"repeats the id {ids[rows[0]]!r:.60}" if ids[rows[0]] else "is empty"
        raise InputError(f"{table.place(rows[0], column)} {fault}. Give each row its own id.")
    return tuple(ids)


@dataclass(frozen=True)
class Known:
    """The rows that links may name: by their `ids` or, without any, by their number from 0."""

    count: int
    ids: Sequence[str] = ()

    @property
    def naming(self) -> str:
        return "by their ids" if self.ids else "by their number, from 0"

    def find(self, names: np.ndarray) -> np.ndarray:
        """Each one's row, or -1."""
        index = pd.Index(list(self.ids) or [str(row) for row in range(self.count)], object)
        return index.get_indexer(pd.Index(names, object))


@dataclass(frozen=True)
class Links:
    """`names` has a row for each link, whose two ends come first."""

    table: Table
    names: np.ndarray
    skipped: int
    """1 if the table's first row is a header."""

    @classmethod
    def read(cls, path: Path, width: int, known: Known, options: ReadOptions) -> "Links":
        """The columns count by their place, unless a header has the usual names for the ends."""
        table = read_table(path, (), replace(options, no_header=True, text_column=()))
        cells = table.without_empty_end().cells

        # pandas and R save the rows' numbers under an empty name.
        is_numbered = not table.header and _names(cells.iloc[:1, 0])[0] == ""
        cells = cells.iloc[:, int(is_numbered) :]
        if cells.shape[1] < width:
            third = ", and then must-link or cannot-link" * (width > 2)
            raise InputError(f"{path} needs {width} columns: two rows of the data{third}.")
        table = replace(table, cells=cells)
        names = np.column_stack([_names(cells[column]) for column in cells.columns])

        header = [name_key(name) for name in (cells.columns if table.header else names[0])]
        if ends := next((ends for ends in END_NAMES if set(ends) <= set(header)), None):
            places = [header.index(name) for name in ends]
            order = [*places, *(n for n in range(len(header)) if n not in places)]
            table, names = replace(table, cells=cells.iloc[:, order]), names[:, order]

        # A header names no known row, and has no number and no kind of link.
        first = names[0, :2]
        is_header = (known.find(first) < 0).all() and not any(map(like_a_number, first))
        is_header = is_numbered or (is_header and _kind(names[0, width - 1]) not in KINDS)
        if len(names) == (skipped := int(is_header and not table.header)):
            raise InputError(f"{path} has no rows under its header. Add some.")
        return cls(table, names[skipped:], skipped)

    def place(self, link: int) -> str:
        row, lines = link + self.skipped, self.table.lines
        return f"line {lines[row]}" if lines else f"row {row}"

    def ends(self, known: Known) -> np.ndarray:
        ends = known.find(self.names[:, :2].ravel()).reshape(-1, 2)
        if len(unknown := np.argwhere(ends < 0)):
            link, end = unknown[0]
            cure = (
                "Add it to the data, or check --id-column"
                if known.ids
                else f"Number the rows from 0 to {known.count - 1}, or give --id-column"
            )
            raise InputError(
                f"{self.table.source}, {self.place(link)}, names {self.names[link, end]!r:.60}, "
                f"which is no row of the data. {cure}."
            )
        return ends

    def remarks(self, width: int) -> list[str]:
        name, said = Path(self.table.source).name, []
        if self.skipped:
            header = ", ".join(map(str, self.table.cells.iloc[0, :width]))
            said.append(f"the first row of {name}, {header!r:.80}, is taken for a header.")
        elif not self.table.header and self.names[0].tolist() == [*map(str, range(width))]:
            said.append(
                f"the first row of {name} is taken for a link. If it is a header, remove it."
            )
        if (unused := self.names.shape[1] - width) > 0:
            said.append(f"further columns of {name}, which are not used: {unused}.")
        return said


def read_edges(path: Path, known: Known, options: ReadOptions) -> tuple[np.ndarray, list[str]]:
    """Each undirected edge once, and what was understood of the file."""
    links = Links.read(path, 2, known, options)
    require_within(path, len(links.names), MAX_EDGES, "edges", "Give a part of the graph")
    ends = links.ends(known)
    if not len(edges := undirected(ends)):
        raise InputError(f"{path} joins each row to itself alone. Give edges between rows.")
    loops = int((ends[:, 0] == ends[:, 1]).sum())
    said = (
        f"{path.name} names the rows {known.naming}. Its {len(ends)} links are {len(edges)} "
        f"undirected edges, {len(ends) - len(edges) - loops} repeats and {loops} loops. "
        f"Nodes without an edge: {known.count - len(np.unique(edges))}."
    )
    return edges, [said, *links.remarks(2)]


def read_pairs(path: Path, known: Known, options: ReadOptions) -> tuple[np.ndarray, list[str]]:
    """Each constraint once, and what was understood of the file."""
    links = Links.read(path, 3, known, options)
    require_within(path, len(links.names), MAX_PAIRS, "pairs", "Give a sample of them")
    ends = links.ends(known)
    kinds = list(map(_kind, links.names[:, 2]))
    if odd := [link for link, kind in enumerate(kinds) if kind not in KINDS]:
        raise InputError(
            f"{path}, {links.place(odd[0])}, has {links.names[odd[0], 2]!r:.60} in its third "
            "column. Write must-link or cannot-link there, or 1 or 0."
        )
    if {"0", "-1"} <= set(kinds):
        raise InputError(
            f"{path} has both 0 and -1 in its third column. Keep one, for cannot-link."
        )
    pairs = np.column_stack([np.sort(ends, 1), np.isin(kinds, TOGETHER)]).astype(np.int64)
    _require_no_contradiction(links, pairs)

    distinct = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
    if not len(distinct):
        raise InputError(f"{path} links each row to itself alone. Give pairs of two rows.")
    together = int(distinct[:, 2].sum())
    said = (
        f"{path.name} names the rows {known.naming}. It has {together} must-links, "
        f"{len(distinct) - together} cannot-links and {len(pairs) - len(distinct)} repeats."
    )
    return distinct, [said, *links.remarks(3)]


def _require_no_contradiction(links: Links, pairs: np.ndarray) -> None:
    def text(link: int) -> str:
        first, second = links.names[link, :2]
        return f"{first:.40} and {second:.40} ({links.place(link)})"

    if found := contradiction(pairs):
        apart, chain = found
        joined = f"must-links join them: {listed([*map(text, chain)], SHOWN_LINKS)}"
        raise InputError(
            f"{links.table.source} contradicts itself. It keeps apart {text(apart)}, but "
            f"{joined if chain else 'they are one row'}. Remove or correct one of these."
        )
