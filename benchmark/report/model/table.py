"""A table of text, in no format yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from benchmark.report.model.cells import Row

NOT_RUN = "\u2013"
GAP = 2  # characters between columns


@dataclass(frozen=True)
class Entry:
    """A cell's text. A page sorts by `value`, and `mark` is for the best and its ties."""

    text: str
    value: float | None = None
    mark: Literal["best", "tied"] | None = None
    citation: str = ""
    """A BibTeX key, which LaTeX cites after the text."""
    source: str = ""
    """The paper whose figures its row has. Formats that cannot cite it give this."""

    @property
    def plain(self) -> str:
        return f"{self.text}: {self.source}" if self.source else self.text


@dataclass(frozen=True)
class Table:
    """A table whose first `keys` columns name a row, and are repeated when it is cut.

    Rows with the same first entry form a group if `grouped`. `prose` tables align left.
    On a terminal, those and tables that say `wraps` fold their text rather than being cut.
    """

    title: str
    header: list[str]
    rows: list[list[Entry]] = field(default_factory=list)
    caption: str = ""
    keys: int = 1
    grouped: bool = False
    prose: bool = False
    wraps: bool = False
    compact: bool = False
    """Whether LaTeX takes the smallest type, if it must, to keep the table in one float."""
    kind: str = ""
    """Its name for `--tables`."""
    datasets: tuple[str, ...] = ()
    methods: Sequence[Row] = ()
    """The method of each row, where its first `naming` entries say only that."""
    naming: int = 0
    headings: Sequence[str] = ()
    """The heading over each row. It is shown where it changes."""
    commands: tuple[str, ...] = ()
    """Commands to follow the caption, each on a line of its own. LaTeX leaves them out."""

    def heading_at(self, index: int) -> str:
        """The heading that starts at a row, if one does."""
        starts = self.headings and (index == 0 or self.headings[index] != self.headings[index - 1])
        return self.headings[index] if starts else ""

    def starts_group(self, index: int) -> bool:
        return self.grouped and (index == 0 or self.rows[index][0] != self.rows[index - 1][0])

    def cut(
        self,
        width: int,
        longest_key: int | None = None,
        size: Callable[[Entry], int] = lambda entry: len(entry.plain) + 2 * bool(entry.mark),
        fold_at: str = " ",
    ) -> Iterator["Table"]:
        """Pieces at most about `width` characters wide; the last has the caption.

        The key columns fold beyond `longest_key`, or else half of the width.
        A column's name folds at `fold_at`.
        """
        longest = [
            GAP + max([*map(len, name.split(fold_at)), *(size(row[i]) for row in self.rows)])
            for i, name in enumerate(self.header)
        ]
        keys = list(range(self.keys))
        if longest_key:
            sum_of_keys = sum(min(key, longest_key + GAP) for key in longest[: self.keys])
        else:
            sum_of_keys = min(sum(longest[: self.keys]), width // 2)
        room = width + GAP - sum_of_keys
        pieces: list[list[int]] = [[]]
        for index in range(self.keys, len(self.header)):
            if pieces[-1] and sum(longest[i] for i in [*pieces[-1], index]) > room:
                pieces.append([])
            pieces[-1].append(index)
        for piece in pieces:
            yield replace(
                self,
                title=self.title if piece is pieces[0] else f"{self.title} (continued)",
                header=[self.header[i] for i in keys + piece],
                rows=[[row[i] for i in keys + piece] for row in self.rows],
                caption=self.caption if piece is pieces[-1] else "",
            )


def entries(*texts: object) -> list[Entry]:
    return [Entry(str(text)) for text in texts]
