"""A table of text, and how each format shows it. Whatever a name holds, it stays text."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.report.cells import Row
from benchmark.util.text import one_line

TERMINAL_WIDTH = 80


@dataclass(frozen=True)
class Entry:
    """`value` is what a page sorts by. `mark` is for the best and those tied with it."""

    text: str
    value: float | None = None
    mark: Literal["best", "tied"] | None = None
    citation: str = ""
    """A key of published.bib, which LaTeX cites after the text."""


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name a row, and are repeated when a wide table is cut.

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
    kind: str = ""
    """Its name for `--tables`."""
    datasets: tuple[str, ...] = ()
    methods: Sequence[Row] = ()
    """Whose each row is, where its first `naming` entries say only that."""
    naming: int = 0
    commands: tuple[str, ...] = ()
    """To follow the caption, each on a line of its own."""

    def starts_group(self, index: int) -> bool:
        return self.grouped and (index == 0 or self.rows[index][0] != self.rows[index - 1][0])

    def cut(self, width: int, gap: int = 2, longest_key: int | None = None) -> Iterator["Table"]:
        """Pieces at most about `width` characters wide; the last has the caption.

        The key columns fold beyond `longest_key`, or else half of the width.
        """
        longest = [
            max(
                [
                    *map(len, name.split()),
                    *(len(row[i].text) + 2 * bool(row[i].mark) for row in self.rows),
                ]
            )
            + gap
            for i, name in enumerate(self.header)
        ]
        keys = list(range(self.keys))
        if longest_key:
            sum_of_keys = sum(min(size, longest_key + gap) for size in longest[: self.keys])
        else:
            sum_of_keys = min(sum(longest[: self.keys]), width // 2)
        room = width + gap - sum_of_keys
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


def terminal(tables: Iterable[Table]) -> str:
    console = Console(file=io.StringIO(), width=TERMINAL_WIDTH, color_system=None)
    with console.capture() as captured:
        for whole in tables:
            for table in [whole] if whole.prose or whole.wraps else whole.cut(TERMINAL_WIDTH):
                console.print(Text(one_line(table.title)))
                console.print(_rich(table))
                console.print(Text(one_line(table.caption) + "\n" * bool(table.caption)))
            for command in whole.commands:
                console.print(Text(one_line(command)), soft_wrap=True)
    return "".join(line.rstrip() + "\n" for line in captured.get().rstrip().splitlines())


def _rich(table: Table) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    signs = {"best": "* ", "tied": "~ ", None: ""}
    for index, name in enumerate(table.header):
        left = table.prose or index < table.keys
        shown.add_column(Text(one_line(name)), justify="left" if left else "right", overflow="fold")
    for index, row in enumerate(table.rows):
        cells = [Text(signs[entry.mark] + one_line(entry.text)) for entry in row]
        if table.grouped and not table.starts_group(index):
            cells[0] = Text()
        shown.add_row(*cells)
    return shown


def markdown(tables: Iterable[Table]) -> str:
    blocks = []
    signs = {"best": "**{}**", "tied": "*{}*", None: "{}"}
    for table in tables:
        rule = [":--" if table.prose or i < table.keys else "--:" for i in range(len(table.header))]
        body = [[signs[e.mark].format(markdown_text(e.text)) for e in row] for row in table.rows]
        lines = [map(markdown_text, table.header), rule, *body]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"## {markdown_text(table.title)}", grid, markdown_text(table.caption)]
        blocks.append("\n".join(f"    {one_line(command)}" for command in table.commands))
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_text(text: str) -> str:
    """An underscore inside a word is already literal in Markdown, so it is left readable."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
