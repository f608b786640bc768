"""Which of a table's first rows is its header, if any is."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from benchmark.data.own.cells import MISSING, like_a_number
from benchmark.data.own.tables import name_key
from benchmark.errors import InputError

HEADER_WITHIN = 50
TOP_ROWS = 250
EDGE_COLUMNS = 30  # of a wide table, only so many on each side are looked at

Row = Sequence[str]


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def usual_width(rows: Sequence[Row]) -> int:
    """The usual width of the later rows, as the first may be a title."""
    return Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]


def names_found(row: Row, wanted: Collection[str]) -> int:
    return len(set(map(name_key, row)).intersection(wanted))


class _Top:
    """What each column holds in the first rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows, self.width = rows, usual_width(rows)

    def counts(self, column: int) -> Counter[str]:
        cells = (row[column].strip() for row in self.rows if len(row) == self.width)
        return Counter(cell for cell in cells if cell not in MISSING)

    @cached_property
    def kinds(self) -> dict[int, tuple[bool, Counter[str]]]:
        """Whether each column is numeric, and its values if they repeat."""
        columns, kinds = range(self.width), {}
        for column in {*columns[:EDGE_COLUMNS], *columns[-EDGE_COLUMNS:]}:
            counts = self.counts(column)
            numeric = 2 * sum(n for cell, n in counts.items() if like_a_number(cell))
            repeats = 2 * len(counts) <= counts.total()
            kinds[column] = numeric >= counts.total() > 0, counts if repeats else Counter()
        return kinds

    def is_data(self, row: Row, wanted: Collection[str]) -> bool:
        """Whether it is like the rows under it. A class may have the name of its column."""
        cells = [cell.strip() for cell in row]
        if len(cells) != self.width or 2 * sum(map(bool, cells)) <= self.width:
            return False
        positions = ([str(n + start) for n in range(self.width)] for start in (0, 1))
        if names_found(row, wanted) and cells in positions:
            return False

        fits, copies = [], self.rows.count(row)  # a header may be repeated
        for column, (numeric, counts) in self.kinds.items():
            cell = cells[column]
            if cell in MISSING:
                continue
            if numeric and not like_a_number(cell):
                return False
            if counts and counts[cell] <= copies and name_key(cell) in wanted:
                return False
            if numeric or counts:
                fits.append(numeric or counts[cell] > copies)
        return 2 * sum(fits) > len(fits)


def find_header(source: object, rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The first row above the data that names the most `wanted` columns.

    `rows` are not blank. Among equals, a header has more names than a title.
    """
    top, above = _Top(rows), []
    for row in rows[:HEADER_WITHIN]:
        named = names_found(row, wanted)
        beyond_doubt = named == len(wanted) > 1
        if not beyond_doubt and top.is_data(row, wanted):
            break
        above.append((named, sum(bool(name.strip()) for name in row)))

    named, names = best = max(above, default=(0, 0))
    if not named and 2 * names < top.width and len(above) < len(rows[:HEADER_WITHIN]):
        raise InputError(
            f"{source} has no header, or none that names the column {min(wanted)!r}: its first "
            "row is like the others. Add --no-header, which names the columns 0, 1, 2 and so on "
            "and takes the last for the labels; or give --label-column."
        )
    return above.index(best)


def first_of_the_data(rows: Sequence[Row]) -> int:
    """The first row of data without a header. A comment or a title has fewer cells."""
    width = usual_width(rows)
    return next(index for index, row in enumerate(rows) if 2 * len(row) > width)
