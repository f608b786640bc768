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


def _is_title(row: np.ndarray, known: Known) -> bool:
    return not any(row[1:]) and _is_header(row[:1], known)


def _is_header(row: np.ndarray, known: Known) -> bool:
    """It names no known row, and has no number and no kind of link."""
    ends = row[:2]
    unknown = (known.find(ends) < 0).all() and not any(map(like_a_number, ends))
    return bool(unknown) and _kind(row[-1]) not in KINDS


def _column_order(header: Sequence[str], names: np.ndarray) -> list[int]:
    """The ends first: those with the usual names, or else the first that are no kinds of link."""
    keys, columns = list(map(name_key, header)), range(names.shape[1])
    if ends := next((ends for ends in END_NAMES if set(ends) <= set(keys)), None):
        places = [keys.index(name) for name in ends]
    else:
        places = [n for n in columns if not _kind(names[-1, n]).endswith("link")][:2]
    return [*places, *(n for n in columns if n not in places)]


@dataclass(frozen=True)
class Links:
    """`names` has a row for each link, whose two ends come first."""

    table: Table
    names: np.ndarray
    above: np.ndarray
    """The rows above the links: any titles, and a header."""

    @classmethod
    def read(cls, path: Path, width: int, known: Known, options: ReadOptions) -> "Links":
        table = read_table(path, (), replace(options, no_header=True, text_column=()))
        names = np.column_stack([_names(table.cells[column]) for column in table.cells.columns])
        filled = (names != "").any(0)
        names, header = names[:, filled], table.cells.columns[filled]

        # A title has one cell. pandas and R save the rows' numbers under an empty name.
        start = 0
        while start < len(names) - 1 and _is_title(names[start], known):
            start += 1
        is_numbered = not table.header and names.size > 0 and names[start, 0] == ""
        names = names[:, int(is_numbered) :]
        if names.shape[1] < width:
            third = ", and then must-link or cannot-link" * (width > 2)
            raise InputError(f"{path} needs {width} columns: two rows of the data{third}.")

        names = names[:, _column_order(header if table.header else names[start], names)]
        if not table.header and (is_numbered or _is_header(names[start, :width], known)):
            start += 1
        if start == len(names):
            raise InputError(f"{path} has no rows under its header. Add some.")
        return cls(table, names[start:], names[:start])

    def place(self, link: int) -> str:
        row, lines = link + len(self.above), self.table.lines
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
        if len(self.above):
            rows = [f"{', '.join(filter(None, row))!r:.60}" for row in self.above]
            said.append(f"in {name}, taken for a title or a header: {listed(rows, 3)}.")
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
