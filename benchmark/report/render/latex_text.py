"""Any text as LaTeX that pdfLaTeX takes, with no packages."""

import unicodedata

from anyascii import anyascii

from benchmark.util.text import one_line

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
    "§": r"$\S$",
    "²": r"$^2$",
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


def escape(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    return escaped.replace("--", "-{}-")  # a flag, not a dash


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


def without_other_scripts(source: str) -> str:
    """Text that is LaTeX already, with the letters that pdfLaTeX lacks spelt in Latin ones."""
    composed = unicodedata.normalize("NFC", source)
    return "".join(c if c.isascii() else _character(c) for c in composed)
