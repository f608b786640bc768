"""Tables for a terminal, and in Markdown."""

import io
import re
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.report.model.table import GAP, Table
from benchmark.util.text import one_line

TERMINAL_WIDTH = 80
HEADING = "\ue000"  # holds a heading's line in a table, since rich has no cell that spans columns


def terminal(tables: Iterable[Table]) -> str:
    console = Console(file=io.StringIO(), width=TERMINAL_WIDTH, color_system=None)
    with console.capture() as captured:
        for whole in tables:
            for table in [whole] if whole.prose or whole.wraps else whole.cut(TERMINAL_WIDTH):
                console.print(Text(one_line(table.title)))
                console.print(Text(_grid(table)), soft_wrap=True)
                console.print(Text(one_line(table.caption) + "\n" * bool(table.caption)))
            for command in whole.commands:
                console.print(Text(one_line(command)), soft_wrap=True)
    return "".join(line.rstrip() + "\n" for line in captured.get().rstrip().splitlines())


def _grid(table: Table) -> str:
    """The table's lines, with its headings."""
    console = Console(file=io.StringIO(), width=TERMINAL_WIDTH, color_system=None)
    with console.capture() as captured:
        console.print(_rich(table))
    headings = filter(None, map(table.heading_at, range(len(table.rows))))
    return "\n".join(
        textwrap.fill(one_line(next(headings, "")), TERMINAL_WIDTH, break_on_hyphens=False)
        if line.strip() == HEADING
        else line
        for line in captured.get().splitlines()
    )


def _folded(table: Table) -> list[list[str]]:
    """The text of the header and of each row.

    A table with headings that is too wide folds its header, and then its entries at their brackets.
    """
    signs = {"best": "* ", "tied": "~ ", None: ""}
    lines = [list(map(one_line, table.header))]
    for index, row in enumerate(table.rows):
        lines.append([signs[entry.mark] + one_line(entry.plain) for entry in row])
        repeated = table.grouped and not table.starts_group(index)
        lines[-1][0] = "" if repeated else " " * bool(table.headings) + lines[-1][0]
    if not (table.headings and table.wraps):
        return lines

    lines[0] = [name.replace(" ", "\n") for name in lines[0]]
    for column in reversed(range(len(table.header))):
        folded = ("\n".join(texts).split("\n") for texts in zip(*lines, strict=True))
        if sum(max(map(len, text)) + GAP for text in folded) <= TERMINAL_WIDTH + GAP:
            break
        for line in lines:
            line[column] = line[column].replace(" (", "\n(")
    return lines


def _rich(table: Table) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    header, *rows = _folded(table)
    for index, name in enumerate(header):
        left = table.prose or index < table.keys
        shown.add_column(Text(name), justify="left" if left else "right", overflow="fold")
    for index, row in enumerate(rows):
        if table.heading_at(index):
            shown.add_row(HEADING)
        shown.add_row(*map(Text, row))
    return shown


def markdown(tables: Iterable[Table]) -> str:
    blocks = []
    signs = {"best": "**{}**", "tied": "*{}*", None: "{}"}
    for table in tables:
        rule = [":--" if table.prose or i < table.keys else "--:" for i in range(len(table.header))]
        body = []
        for index, row in enumerate(table.rows):
            if heading := table.heading_at(index):
                body.append([f"**{markdown_text(heading)}**", *[""] * (len(row) - 1)])
            body.append([signs[entry.mark].format(markdown_text(entry.plain)) for entry in row])
        lines = [map(markdown_text, table.header), rule, *body]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        blocks += [f"## {markdown_text(table.title)}", grid, markdown_text(table.caption)]
        blocks.append("\n".join(f"    {one_line(command)}" for command in table.commands))
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_text(text: str) -> str:
    """An underscore inside a word is already literal in Markdown, so it is left readable."""
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
