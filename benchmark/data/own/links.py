"""Files that link a user's rows in pairs: a graph's edges, and a clustering's constraints.

Edges are undirected and unweighted. A row whose `weight` is 0 is no edge, and repeats and loops are
left out. Lines that start with `#` or `%` are comments.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmark.data.graphs import MAX_EDGES, undirected
from benchmark.data.intake import require_within
from benchmark.data.own.arrays import ARRAY_ENDINGS
from benchmark.data.own.cells import as_names, as_written, like_a_number, listed, plain_number
from benchmark.data.own.formats import read_cells
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import InputTable
from benchmark.errors import InputError

ID_NAMES = ("id", "node", "node_id", "nodeid")
END_NAMES = (
    ("source", "target"), ("from", "to"), ("src", "dst"), ("first", "second"), ("node1", "node2"),
    ("id1", "id2"), ("u", "v"),
)  # fmt: skip
LINK_ID = re.compile(r"(edge|link|pair)(id|no|number|index)|index")
WEIGHT = re.compile(r"(edge)?weights?|w|value|count|strength|similarity|connected|linked|(is)?edge")
AS_A_LIST = "Give a row for each link, with its two ends"
TOGETHER = ("mustlink", "must", "ml", "same", "together", "yes", "true", "1", "+1")
APART = ("cannotlink", "cannot", "cl", "different", "apart", "no", "false", "0", "-1")
KINDS = (*TOGETHER, *APART)


def id_column(table: InputTable, options: ReadOptions) -> str | None:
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
    names = as_names(as_written(cells))
    return np.array([*map(plain_number, names.categories)], object)[names.codes]


def numberings(table: InputTable, others: Collection[str], count: int) -> dict[str, np.ndarray]:
    """The columns, named or not, that give each row a number up to `count`, but not its place."""
    named = [(name, table.cells[name]) for name in table.cells.columns if name not in others]
    found = {}
    for name, cells in [*named, *(("", cells) for _, cells in table.unnamed.items())]:
        if re.fullmatch(r"\d+(\.0*)?(e\+\d+)?", str(cells.iloc[0]).strip()):
            values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
            numbers = np.isin(values, np.arange(count + 1)).all() and pd.Index(values).is_unique
            if numbers and (values != np.arange(len(values))).any():
                found[name] = values
    return found


def keyword(name: str) -> str:
    """A name in one spelling: `mustlink` for `Must-link`, and `node1` for `node_1`."""
    return re.sub(r"(?<=[a-z])[-_ ]", "", name.lower())


def ids_of(table: InputTable, column: str) -> tuple[str, ...]:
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
    numberings: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The columns of the first rows whose numbers the links may mean instead."""

    @property
    def naming(self) -> str:
        return "by their ids" if self.ids else "by their number, from 0"

    def find(self, names: np.ndarray) -> np.ndarray:
        """Each one's row, or -1."""
        index = pd.Index(list(self.ids) or [str(row) for row in range(self.count)], object)
        return index.get_indexer(pd.Index(names, object))


def _uncommented(marks: tuple[str, ...], line: str) -> str:
    """A comment, or Excel's `sep=` line, becomes blank. numpy.savetxt's header is a comment too."""
    if not line.lstrip().startswith(marks):
        return "\n" if re.fullmatch(r'"?sep=."?', line.strip("\r\n")) else line
    rest = line.lstrip("#% ")
    keys = {keyword(cell.strip()) for cell in re.split(r"[,;\t]", rest)}
    return rest if any(keys.issuperset(ends) for ends in END_NAMES) else "\n"


def _is_title(row: np.ndarray, known: Known) -> bool:
    return not any(row[1:]) and _is_header(row[:1], known)


def _is_header(row: np.ndarray, known: Known) -> bool:
    """Whether it names no known row, and has no number and no kind of link."""
    ends = row[:2]
    unknown = (known.find(ends) < 0).all() and not any(map(like_a_number, ends))
    return bool(unknown) and keyword(row[-1]) not in KINDS


def _named_ends(header: Sequence[str]) -> list[int]:
    keys = list(map(keyword, header))
    return next(([*map(keys.index, ends)] for ends in END_NAMES if set(ends) <= set(keys)), [])


def _column_order(header: Sequence[str], names: np.ndarray) -> list[int]:
    """The ends first: those with the usual names, or else the first that are no kinds or ids."""
    columns = range(names.shape[1])
    ids = [n for n in columns if LINK_ID.fullmatch(keyword(header[n])) and len(columns) > 2]
    others = [n for n in columns if n not in ids and not keyword(names[-1, n]).endswith("link")]
    places = _named_ends(header) or others[:2]
    return [*places, *(n for n in columns if n not in {*places, *ids}), *ids]


def _require_a_list(path: Path, header: Sequence[str], names: np.ndarray, known: Known) -> None:
    """Refuses a file that lacks a row for each link, whose first two columns are no ends."""
    rows, width = names.shape
    further = [n for n in range(2, width) if not WEIGHT.fullmatch(keyword(header[n]))]
    if not further or _named_ends(header) or keyword(names[-1, -1]).endswith("link"):
        return
    if rows <= 3 and width > 4:
        form, cure = "an edge_index, with a column for each link", "transpose it"
    elif width >= max(known.count, 4):
        form, cure = "an adjacency matrix", "numpy.argwhere(matrix) has them"
    elif not pd.Index(names[:, 0]).is_unique or (known.find(names[1:, 1:].ravel()) < 0).any():
        return
    elif width > 3 and len(further) == width - 2 and rows >= known.count:
        form, cure = "a list of each row's neighbours", "name those columns source and target"
    elif keyword(header[0]) == "id" and len(set(names[1:, 2])) > 2:
        form, cure = "links that have an id of their own", "name those columns source and target"
    else:
        return
    raise InputError(f"{path} looks like {form}. {AS_A_LIST}: {cure}.")


@dataclass(frozen=True)
class Links:
    """A file of links. `names` has a row for each, whose two ends come first."""

    table: InputTable
    names: np.ndarray
    above: np.ndarray
    """The rows above the links: any titles, and a header."""
    header: Sequence[str]
    """The names of the columns of `names`, which are empty without a header."""

    @classmethod
    def read(cls, path: Path, width: int, known: Known, options: ReadOptions) -> "Links":
        if path.suffix.lower() in ARRAY_ENDINGS:
            raise InputError(f"{path} is an array. {AS_A_LIST}, in a table such as a CSV file.")
        starts = {name[0] for name in known.ids}  # a hashtag is no comment
        marks = tuple(f"{mark} " if mark in starts else mark for mark in "#%")
        options = replace(options, no_header=True, text_column=())
        table = read_cells(path, (), options, edit_line=partial(_uncommented, marks))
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

        header = list(header if table.header else names[start])
        _require_a_list(path, header, names[start:], known)
        order = _column_order(header, names)
        names, header = names[:, order], [header[n] for n in order]
        if not table.header and (is_numbered or _is_header(names[start, :width], known)):
            start += 1
        elif not table.header:
            header = [""] * len(header)
        if start == len(names):
            raise InputError(f"{path} has no rows under its header. Add some.")
        return cls(table, names[start:], names[:start], header)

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
        for name, numbers in known.numberings.items():
            if len(np.setdiff1d(ends, numbers)) <= known.count - len(numbers):
                column = f"its column {name!r}" if name else "its column without a name"
                cure = (
                    f"add --id-column {name!r}" if name else "name it, and give it to --id-column"
                )
                raise InputError(
                    f"{self.table.source} may name the rows of the data by {column}, or by their "
                    f"places, which differ. For the column, {cure}; for the places, add a column "
                    "`id` that counts from 0."
                )
        return ends

    def are_edges(self, nodes: int) -> np.ndarray:
        """A mask of the links that are edges. One whose weight is 0 is not."""
        edges = np.ones(len(self.names), bool)
        all_pairs = 4 * len(self.names) >= nodes * (nodes - 1)
        for column, name in list(enumerate(map(keyword, self.header)))[2:]:
            is_weight = WEIGHT.fullmatch(name) or self.names[0, column - 1] == "{'weight':"
            is_unnamed = column == 2 and (not name or name.isdigit())
            if not (is_weight or is_unnamed or all_pairs or name == "label"):
                continue
            cells = pd.Series(self.names[:, column], dtype=str).str.lower().str.rstrip(",}")
            values = pd.to_numeric(cells.replace("false", "0"), errors="coerce").to_numpy()
            if is_weight and (values < 0).any():
                raise InputError(
                    f"{self.table.source}, {self.place(int((values < 0).argmax()))}, has a "
                    "negative weight, and an edge says that two nodes are alike. Remove such rows, "
                    "or the weights."
                )
            if is_weight:
                edges &= values != 0
            elif (values == 0).any() and not LINK_ID.fullmatch(name):
                raise InputError(
                    f"{self.table.source}, {self.place(int((values == 0).argmax()))}, has a 0 "
                    "after its ends, which may mean no edge. If so, give it the header "
                    "source,target,weight; if not, keep only the columns of the ends."
                )
        return edges

    def remarks(self, width: int) -> list[str]:
        name, said = Path(self.table.source).name, []
        if len(self.above):
            rows = [f"{', '.join(filter(None, row))!r:.60}" for row in self.above]
            said.append(f"in {name}, taken for a title or a header: {listed(rows, 3)}.")
        elif not self.table.header and self.names[0].tolist() == [*map(str, range(width))]:
            said.append(
                f"the first row of {name} is taken for a link. If it is a header, remove it."
            )
        if (further := self.names.shape[1] - width) > 0:
            ends = " and ".join(f"{end!r:.40}" for end in self.header[:2] if end) or "the first two"
            said.append(f"of the columns of {name}, {ends} are the ends. Further ones: {further}.")
        return said


def read_edges(path: Path, known: Known, options: ReadOptions) -> tuple[np.ndarray, list[str]]:
    """Each undirected edge once, and what was understood of the file."""
    links = Links.read(path, 2, known, options)
    require_within(path, len(links.names), MAX_EDGES, "edges", "Give a part of the graph")
    ends = links.ends(known)[links.are_edges(known.count)]
    if not len(ends):
        raise InputError(f"every weight in {path} is 0, which is no edge. Give edges.")
    if not len(edges := undirected(ends)):
        raise InputError(f"{path} joins each row to itself alone. Give edges between rows.")
    loops = int((ends[:, 0] == ends[:, 1]).sum())
    said = (
        f"{path.name} names the rows {known.naming}. Its {len(ends)} links are {len(edges)} "
        f"undirected edges, {len(ends) - len(edges) - loops} repeats and {loops} loops. "
        f"Nodes without an edge: {known.count - len(np.unique(edges))}."
    )
    if zeros := len(links.names) - len(ends):
        said += f" Rows with a weight of 0, which are no edges: {zeros}."
    return edges, [said, *links.remarks(2)]
