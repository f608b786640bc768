"""Tables for a terminal, and in Markdown."""

import io
import re
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.report.model.table import Table
from benchmark.util.text import one_line

TERMINAL_WIDTH = 80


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
