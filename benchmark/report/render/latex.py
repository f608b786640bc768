"""Tables as LaTeX floats that fit a page of the article class, and need only booktabs."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, compress, pairwise
from typing import Any, NamedTuple

from benchmark.report.model.cells import Row
from benchmark.report.model.table import NOT_RUN, Entry, Table
from benchmark.report.render.bibliography import citation_key
from benchmark.report.render.latex_text import escape, without_other_scripts
from benchmark.util.text import one_line


class Font(NamedTuple):
    """A size of type, with how much of it fits a page."""

    command: str
    width: int
    """The characters that a table may be wide."""
    line: int
    """The characters of a line of notes. A wider table stands out into the margins."""
    height: int
    """The lines beside a title and a header."""


USUAL = Font(r"\footnotesize", 90, 90, 47)
PROSE = Font(r"\scriptsize", 103, 103, 54)
SMALL = Font(r"\scriptsize", 92, 97, 58)
WIDE = SMALL._replace(width=120)
SMALLEST = Font(r"\fontsize{6}{6.6}\selectfont", 140, 112, 74)
"""Its 140 characters take about 450 pt, which leaves margins of an inch on A4."""
LONGEST_NAME = 34
MOST_WAITING = 15  # floats; LaTeX stops when it has too many to place
COUNTED = "(number of seeds)"
CITATION = " [00]"  # the room that one takes
MARKS = {"best": r"\textbf{\boldmath %s}", "tied": r"\textit{%s}", None: "%s"}

Registry = dict[str, dict[str, Any]]


def latex(
    tables: Iterable[Table], bibliography: str = "", methods: Sequence[dict[str, Any]] = ()
) -> str:
    """The floats. `methods` are the registry's entries, for their titles and citations."""
    registry = {method["name"]: method for method in methods}
    floats: list[str] = []
    labels = Counter[str]()
    for whole in tables:
        font, pages = _in_fewest_floats(_without_counts(_with_titles(whole, registry)))
        for table in pages:
            labels[kind := table.kind or "table"] += 1
            label = kind if labels[kind] == 1 else f"{kind}-{labels[kind]}"
            flush = "\\clearpage\n" * (len(floats) % MOST_WAITING == 0 < len(floats))
            floats.append(flush + _float(table, label, font))
    references = "\n".join(f"% {one_line(line)}".rstrip() for line in bibliography.splitlines())
    start = r"% Needs \usepackage{booktabs}, and the references that --format bib writes."
    return "\n\n".join(filter(None, [start, *floats, references])) + "\n"


def latex_bibliography(bibliography: str) -> str:
    return without_other_scripts(bibliography) + "\n"


def _with_titles(table: Table, registry: Registry) -> Table:
    """The table with one column that names each method as its paper does, under its backbone."""
    if not table.naming:
        return table

    def name(row: Row) -> Entry:
        about = registry.get(row.method, {})
        title = (about.get("title") or row.method) + f" ({row.variant})" * bool(row.variant)
        return Entry(title, citation=citation_key(about.get("bibtex", "")))

    pairs = zip(table.methods, table.rows, strict=True)
    backbones = [f"On the {row.backbone} backbone" for row in table.methods if row.backbone]
    return replace(
        table,
        header=["method", *table.header[table.naming :]],
        rows=[[row[0] if row[0].source else name(r), *row[table.naming :]] for r, row in pairs],
        headings=table.headings or (backbones if table.naming > 1 else ()),
        keys=max(1, table.keys - table.naming + 1),
    )


def _without_counts(table: Table) -> Table:
    """Where every score has the same number of seeds, the notes say so once."""
    scores = [entry for row in table.rows for entry in row if "±" in entry.text]
    counts = {entry.text.rpartition(" (")[2] for entry in scores}
    texts = [entry.text for row in table.rows for entry in row[table.keys :]]
    single = any(text.endswith((" (1)", "ed)")) for text in texts)
    if COUNTED not in table.caption or len(counts) != 1 or single:
        return table
    (count,) = counts
    rows = [[replace(e, text=e.text.removesuffix(f" ({count}")) for e in row] for row in table.rows]
    caption = table.caption.replace(COUNTED, f"of {count.removesuffix(')')} seeds")
    return replace(table, rows=rows, caption=caption)


def _as_printed(entry: Entry) -> str:
    """Text as wide as the entry in print, where a score does not break at its ±."""
    return entry.text.replace(" ± ", "~±~") + CITATION * bool(entry.citation)


def _shares(table: Table) -> list[float | None]:
    """Each column's share of the line, or None for one that is as wide as its longest entry."""
    rows = [row for row in table.rows if not row[0].source]
    texts = [[name, *(_as_printed(row[i]) for row in rows)] for i, name in enumerate(table.header)]
    if not table.prose:
        long = [i < table.keys and max(map(len, t)) > LONGEST_NAME for i, t in enumerate(texts)]
        return [LONGEST_NAME / USUAL.width / sum(long) if folds else None for folds in long]

    # Each has room for its longest word, and the rest goes where there is most text.
    split = [[word for text in column for word in re.split("[ _]", text)] for column in texts]
    longest = [max(len(word) + word.count("±") for word in column) for column in split]  # ± is wide
    words = [min(length, LONGEST_NAME) + 2.5 for length in longest]
    words[0] += len(CITATION) + 2.5 if table.naming else 0  # titles have many capitals
    beyond = [
        sum(max(len(text) - word, 0) for text in c) for c, word in zip(texts, words, strict=True)
    ]
    line = 1.02 - 0.024 * len(texts)
    spare = max(line * PROSE.width - sum(words), 0)
    widths = [w + spare * more / max(sum(beyond), 1) for w, more in zip(words, beyond, strict=True)]
    return [line * width / sum(widths) for width in widths]


def _in_fewest_floats(table: Table) -> tuple[Font, list[Table]]:
    """The largest type that the table allows and that takes fewest floats, with those floats."""
    fonts = [SMALL, WIDE] if table.wraps or table.compact else [PROSE if table.prose else USUAL]
    layouts = [(font, list(_pages(table, font))) for font in fonts + [SMALLEST] * table.compact]
    return min(layouts, key=lambda layout: len(layout[1]))


def _pages(whole: Table, font: Font) -> Iterator[Table]:
    def width(entry: Entry) -> int:
        """A compact table has each sd as a subscript, and a paper's name spans the keys."""
        saved = 2 * (whole.compact and "±" in entry.text) - 2 * bool(entry.mark)
        wider = sum(map(str.isupper, entry.text)) // 2  # a capital is half as wide again
        return 0 if entry.source else len(_as_printed(entry)) + wider - saved

    for table in [whole] if whole.prose else whole.cut(font.width, LONGEST_NAME, width, ", "):
        if whole.compact and table.header != whole.header:
            table = _without_empty_rows(table)
        for start, end in pairwise([0, *_page_ends(table, font)]):
            continued = start and not table.title.endswith("(continued)")
            yield replace(
                table,
                title=table.title + (" (continued)" if continued else ""),
                rows=table.rows[start:end],
                headings=table.headings[start:end],
                caption=table.caption if end == len(table.rows) else "",
            )


def _without_empty_rows(table: Table) -> Table:
    kept = [any(entry.text.strip(NOT_RUN) for entry in row[table.keys :]) for row in table.rows]
    rows, headings = compress(table.rows, kept), compress(table.headings, kept)
    return replace(table, rows=list(rows), headings=list(headings))


def _page_ends(table: Table, font: Font) -> list[int]:
    """The row before which each page ends: at a heading if it can. The last page has the notes."""
    widths = [max(int(share * font.line), 1) if share else 0 for share in _shares(table)]

    def height(index: int) -> float:
        folded = zip(table.rows[index], widths, strict=True)
        lines = [len(textwrap.wrap(_as_printed(entry), width)) for entry, width in folded if width]
        heading = 1.6 + len(table.heading_at(index)) // font.line
        return max([1, *lines]) + 0.3 * table.prose + heading * bool(table.heading_at(index))

    heights = list(map(height, range(len(table.rows))))
    heights[-1] += min(len(table.caption) / font.line, font.height - 5)
    ends = [0]
    while (start := ends[-1]) < len(heights):
        fitting = sum(used <= font.height for used in accumulate(heights[start:], initial=2)) - 1
        if (end := start + max(1, fitting)) < len(heights):
            later = range(min(end, len(heights) - 3), (start + end) // 2, -1)
            end = next(filter(table.heading_at, later), next(iter(later), end))
        ends.append(end)
    return ends[1:]


def _cell(entry: Entry, compact: bool) -> str:
    text = escape(entry.text)
    if compact:
        text = re.sub(r" \$\\pm\$ ([\d.]+)", r"$_{\\pm\1}$", text)
    citation = rf"~\cite{{{entry.citation}}}" * bool(entry.citation)
    return MARKS[entry.mark] % text.replace(r" $\pm$ ", r"~$\pm$~") + citation


def _float(table: Table, label: str, font: Font) -> str:
    shares = _shares(table)
    columns = "".join(
        f"p{{{share:.3f}\\linewidth}}" if share else "l" if index < table.keys else "r"
        for index, share in enumerate(shares)
    )

    def line(cells: list[str]) -> str:
        folded = (
            # A long name may break at an underscore or a slash.
            r"\raggedright " + re.sub(r"\\_|/", r"\g<0>\\allowbreak{}", cell) if share else cell
            for cell, share in zip(cells, shares, strict=True)
        )
        return " & ".join(folded) + (r" \tabularnewline" if shares[-1] else r" \\")

    body: list[str] = []
    for index, row in enumerate(table.rows):
        cells = [_cell(entry, table.compact) for entry in row]
        body += _before(table, index, font)
        if row[0].source:
            name = rf"\multicolumn{{{table.keys}}}{{@{{}}l}}{{\quad {cells[0]}}}"
            body.append(" & ".join([name, *cells[table.keys :]]) + r" \\")
        else:
            body.append(line(cells))
    header = [
        escape(name) if share or index < table.keys else _stacked(name)
        for index, (name, share) in enumerate(zip(table.header, shares, strict=True))
    ]
    tabular = [
        rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"\toprule",
        line(header),
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if font.width > font.line:
        tabular = [r"\makebox[\linewidth]{%", *tabular[:-1], r"\end{tabular}}"]
    caption = re.sub(r"\((bold|italic) or [*~]\)", r"(\1)", table.caption)  # as on a terminal
    gap = 4 if font in (USUAL, PROSE) else 3
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{escape(table.title)}.}}\label{{tab:{label}}}",
            rf"\smallskip\centering{font.command}\setlength{{\tabcolsep}}{{{gap}pt}}",
            *tabular,
            *([rf"\par\smallskip\raggedright {escape(caption)}"] if caption else []),
            r"\end{table}",
        ]
    )


def _stacked(name: str) -> str:
    lines = r"\\".join(map(escape, name.split(", ")))
    return rf"\shortstack[r]{{{lines}}}"


def _before(table: Table, index: int, font: Font) -> list[str]:
    """A rule and any heading where a group of rows starts, and a gap between rows of prose."""
    if heading := table.heading_at(index):
        column = r"p{\linewidth}@{}" if len(heading) > 0.8 * font.line else "l"
        text = r"\raggedright" * (column != "l") + rf"\textit{{{escape(heading)}}}"
        span = rf"\multicolumn{{{len(table.header)}}}{{@{{}}{column}}}{{{text}}} \\"
        return [r"\midrule", span]
    return [r"\midrule"] if not index else [r"\addlinespace[2pt]"] * table.prose
