"""Tables as LaTeX floats that need only the booktabs package."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from anyascii import anyascii

from benchmark.report.table import Entry, Table
from benchmark.text import one_line

WIDTH = 84  # characters of \footnotesize text that fit the article class's line
ROWS_PER_FLOAT = {False: 40, True: 9}  # by whether the table is prose
ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",  # after \\ or \midrule, a bare [ or * would be read as an argument
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
IN_THE_FONT = "ßæœøłÆŒØŁ\u2013\u2014\u2018\u2019\u201c\u201d"
GREEK = {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): name
    for name in (
        "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa",
        "lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi",
        "omega",
    )
} | {"Π": "Pi", "Γ": "Gamma"}  # fmt: skip
MARKS = {"best": r"\textbf{\boldmath %s}", "tied": r"\textit{%s}", None: "%s"}


def escape(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))


def _character(character: str) -> str:
    """What pdfLaTeX's default font lacks is spelt in Latin letters: it would stop there."""
    if character in ESCAPES:
        return ESCAPES[character]
    if character in GREEK:
        return rf"$\{GREEK[character]}$"
    parts = unicodedata.normalize("NFD", character)
    accented = character < "\u017f" and parts[0].isascii() and set(parts[1:]) <= set(ACCENTS)
    if accented or character in IN_THE_FONT:
        return character
    spelt = anyascii(character) or f"U+{ord(character):04X}"
    return "".join(ESCAPES.get(part, part) for part in spelt)


def latex(tables: Iterable[Table], bibliography: str = "") -> str:
    floats = []
    for whole in tables:
        size = ROWS_PER_FLOAT[whole.prose]
        for table in [whole] if whole.prose else whole.cut(WIDTH):
            starts = range(0, len(table.rows), size)
            floats += [_float(replace(table, rows=table.rows[i : i + size])) for i in starts]
    references = "\n".join(f"% {one_line(line)}".rstrip() for line in bibliography.splitlines())
    return (
        "\n\n".join(filter(None, [r"% Needs \usepackage{booktabs}.", *floats, references])) + "\n"
    )


def _cell(entry: Entry) -> str:
    return MARKS[entry.mark] % escape(entry.text)


def _float(table: Table) -> str:
    count = len(table.header)
    if table.prose:
        columns, start = (
            "".join(f"p{{{share:.3f}\\linewidth}}" for share in _shares(table)),
            r"\raggedright ",
        )
        header, end = [start + escape(name) for name in table.header], r" \tabularnewline"
    else:
        columns, start, end = "l" * table.keys + "r" * (count - table.keys), "", r" \\"
        stacks = (r"\\".join(map(escape, name.split(", "))) for name in table.header)
        header = [rf"\shortstack[r]{{{stack}}}" for stack in stacks]
    body = []
    for index, row in enumerate(table.rows):
        cells = [start + _cell(entry) for entry in row]
        if table.prose:  # a long name may break at an underscore
            cells = [cell.replace(r"\_", r"\_\allowbreak{}") for cell in cells]
        if table.grouped and not table.starts_group(index):
            cells[0] = ""
        elif index and (table.grouped or table.prose):
            body.append(r"\addlinespace")
        body.append(" & ".join(cells) + end)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{escape(table.title)}. {escape(table.caption)}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"\toprule",
            " & ".join(header) + end,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _shares(table: Table) -> list[float]:
    """Each column's share of the line: room for its longest word, and more for long texts."""
    weights = []
    for index, name in enumerate(table.header):
        texts = [name, *(row[index].text for row in table.rows)]
        word = max(len(word) for text in texts for word in re.split("[ _]", text))
        longest = max(map(len, texts))
        weights.append(max(word + 3, min(longest, 16), min(longest // 3, 22)))
    return [(1.02 - 0.024 * len(weights)) * weight / sum(weights) for weight in weights]
