"""Tables as LaTeX floats that fit a page of the article class, and need only booktabs."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from benchmark.report.model.blocks import by_backbone
from benchmark.report.model.cells import Row
from benchmark.report.model.table import Entry, Table
from benchmark.report.render.bibliography import citation_key
from benchmark.report.render.latex_text import escape, without_other_scripts
from benchmark.util.text import one_line

WIDTH = 90  # characters of \footnotesize text that fit a line
HEIGHT = 47  # and lines of it that fit a page, beside a title and a header
SMALLER = 1.15  # times as much of each in \scriptsize, which prose takes
LONGEST_NAME = 34
COUNTED = "(number of seeds)"
CITATION = " [00]"  # the room that one takes
MARKS = {"best": r"\textbf{\boldmath %s}", "tied": r"\textit{%s}", None: "%s"}

Registry = dict[str, dict[str, Any]]


def latex(
    tables: Iterable[Table], bibliography: str = "", methods: Sequence[dict[str, Any]] = ()
) -> str:
    """The floats. `methods` are the registry's entries, for their titles and citations."""
    registry = {method["name"]: method for method in methods}
    floats, labels = [], Counter[str]()
    for whole in tables:
        for table in _pages(_without_counts(_with_titles(whole, registry))):
            labels[kind := table.kind or "table"] += 1
            label = kind if labels[kind] == 1 else f"{kind}-{labels[kind]}"
            floats.append(_float(table, label, registry))
    references = "\n".join(f"% {one_line(line)}".rstrip() for line in bibliography.splitlines())
    start = r"% Needs \usepackage{booktabs}, and the references that --format bib writes."
    return "\n\n".join(filter(None, [start, *floats, references])) + "\n"


def latex_bibliography(bibliography: str) -> str:
    return without_other_scripts(bibliography) + "\n"


def _with_titles(table: Table, registry: Registry) -> Table:
    """One column names the method as its paper does, and the rows are in order of backbone."""
    if not table.methods:
        return table
    backbones = [row.backbone for row in by_backbone(list(table.methods))]
    pairs = zip(table.methods, table.rows, strict=True)
    ordered = sorted(pairs, key=lambda pair: backbones.index(pair[0].backbone))
    return replace(
        table,
        header=["method", *table.header[table.naming :]],
        rows=[[Entry(_title(r, registry) + CITATION), *row[table.naming :]] for r, row in ordered],
        methods=[row for row, _ in ordered],
        keys=max(1, table.keys - table.naming + 1),
    )


def _without_counts(table: Table) -> Table:
    """Where every score has the same number of seeds, the notes say so once."""
    scores = [entry for row in table.rows for entry in row if "±" in entry.text]
    counts = {entry.text.rpartition(" (")[2] for entry in scores}
    single = any(entry.text.endswith((" (1)", "ed)")) for row in table.rows for entry in row)
    if COUNTED not in table.caption or len(counts) != 1 or single:
        return table
    (count,) = counts
    rows = [[replace(e, text=e.text.removesuffix(f" ({count}")) for e in row] for row in table.rows]
    caption = table.caption.replace(COUNTED, f"of {count.removesuffix(')')} seeds")
    return replace(table, rows=rows, caption=caption)


def _title(row: Row, registry: Registry) -> str:
    title = registry.get(row.method, {}).get("title") or row.method
    return f"{title} ({row.variant})" if row.variant else title


def _cited_title(row: Row, registry: Registry) -> str:
    key = citation_key(registry.get(row.method, {}).get("bibtex", ""))
    return _cited(_title(row, registry), key)


def _cited(text: str, key: str) -> str:
    return escape(text) + (rf"~\cite{{{key}}}" if key else "")


def _as_printed(entry: Entry) -> str:
    return entry.text + (CITATION if entry.citation else "")


def _shares(table: Table) -> list[float | None]:
    """Each column's share of the line, or None for one that is as wide as its longest entry."""
    texts = [
        [name, *(_as_printed(row[i]) for row in table.rows)] for i, name in enumerate(table.header)
    ]
    if not table.prose:
        long = [i < table.keys and max(map(len, t)) > LONGEST_NAME for i, t in enumerate(texts)]
        return [LONGEST_NAME / WIDTH / sum(long) if folds else None for folds in long]

    # Each has room for its longest word, and the rest goes where there is most text.
    longest = [max(len(w) for text in column for w in re.split("[ _]", text)) for column in texts]
    words = [min(length, LONGEST_NAME) + 2 for length in longest]
    words[0] += len(CITATION) + 2 if table.methods else 0  # titles have many capitals
    beyond = [
        sum(max(len(text) - word, 0) for text in c) for c, word in zip(texts, words, strict=True)
    ]
    line = 1.02 - 0.024 * len(texts)
    spare = max(line * WIDTH * SMALLER - sum(words), 0)
    widths = [w + spare * more / max(sum(beyond), 1) for w, more in zip(words, beyond, strict=True)]
    return [line * width / sum(widths) for width in widths]


def _pages(whole: Table) -> Iterator[Table]:
    for table in [whole] if whole.prose else whole.cut(WIDTH, longest_key=LONGEST_NAME):
        for start, end in pairwise([0, *_page_ends(table)]):
            is_last = end == len(table.rows)
            continued = start and not table.title.endswith("(continued)")
            yield replace(
                table,
                title=table.title + (" (continued)" if continued else ""),
                rows=table.rows[start:end],
                methods=table.methods[start:end],
                caption=table.caption if is_last else "",
                commands=table.commands if is_last else (),
            )


def _page_ends(table: Table) -> list[int]:
    """Only the last page has the notes. A page ends with a backbone, if one ends on it."""
    scale, shares = SMALLER if table.prose else 1, _shares(table)
    heights = [
        _height(row, shares, scale) + 0.3 * table.prose + 1.5 * _starts_backbone(table, index)
        for index, row in enumerate(table.rows)
    ]
    room = HEIGHT * scale
    heights[-1] += min(len(table.caption) / WIDTH / scale + 2 * len(table.commands), room - 5)

    ends = [0]
    while (start := ends[-1]) < len(heights):
        end = start + max(
            1, sum(used <= room for used in accumulate(heights[start:], initial=2)) - 1
        )
        if end < len(heights):
            later = range(min(end, len(heights) - 3), (start + end) // 2, -1)
            end = next((i for i in later if _starts_backbone(table, i)), next(iter(later), end))
        ends.append(end)
    return ends[1:]


def _height(row: list[Entry], shares: list[float | None], scale: float) -> int:
    widths = [max(int(share * WIDTH * scale), 1) if share else 0 for share in shares]
    lines = [len(textwrap.wrap(_as_printed(e), w)) for e, w in zip(row, widths, strict=True) if w]
    return max([1, *lines])


def _starts_backbone(table: Table, index: int) -> bool:
    backbone = table.methods[index].backbone if table.methods else ""
    return bool(backbone) and (not index or backbone != table.methods[index - 1].backbone)


def _float(table: Table, label: str, registry: Registry) -> str:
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
        cells = [MARKS[entry.mark] % _cited(entry.text, entry.citation) for entry in row]
        if table.methods:
            cells[0] = _cited_title(table.methods[index], registry)
        body += [*_before(table, index), line(cells)]
    header = [
        escape(name) if share or index < table.keys else _stacked(name)
        for index, (name, share) in enumerate(zip(table.header, shares, strict=True))
    ]
    size = r"\scriptsize" if table.prose else r"\footnotesize"
    caption = re.sub(r"\((bold|italic) or [*~]\)", r"(\1)", table.caption)  # as on a terminal
    notes = [escape(caption), *(rf"\par\texttt{{{escape(c)}}}" for c in table.commands)]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{escape(table.title)}.}}\label{{tab:{label}}}",
            rf"\smallskip\centering{size}\setlength{{\tabcolsep}}{{4pt}}",
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"\toprule",
            line(header),
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            *([rf"\par\smallskip\raggedright {' '.join(notes)}"] if table.caption else []),
            r"\end{table}",
        ]
    )


def _stacked(name: str) -> str:
    lines = r"\\".join(map(escape, name.split(", ")))
    return rf"\shortstack[r]{{{lines}}}"


def _before(table: Table, index: int) -> list[str]:
    """A heading where a backbone starts, and a gap between rows of prose."""
    if not index and not _starts_backbone(table, 0):
        return [r"\midrule"]
    if _starts_backbone(table, index):
        heading = rf"\textit{{On the {escape(table.methods[index].backbone)} backbone}}"
        return [r"\midrule", rf"\multicolumn{{{len(table.header)}}}{{@{{}}l}}{{{heading}}} \\"]
    return [r"\addlinespace[2pt]"] if table.prose else []
