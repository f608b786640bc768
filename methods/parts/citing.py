"""A paper's year, citation and BibTeX, from one statement of it."""

import re
import textwrap
import unicodedata
from typing import Any


def cite(authors: str, title: str, venue: str, year: int, journal: bool = False) -> dict[str, Any]:
    """Fields for `Info`. `authors` reads "Family, Given; Family, Given"."""
    people = authors.split("; ")
    *others, last = names = [person.partition(",")[0] for person in people]
    word = next(w for w in re.findall(r"\w+", title) if len(w) > 3)
    key = unicodedata.normalize("NFKD", f"{names[0]}{year}{word}").lower()
    fields = {
        "title": f"{{{title}}}",
        "author": " and ".join(people),
        "journal" if journal else "booktitle": venue,
        "year": year,
    }
    lines = ",\n".join(
        textwrap.fill(
            f"  {name} = {{{value}}}", 80, subsequent_indent="    ", break_on_hyphens=False
        )
        for name, value in fields.items()
    )
    kind, listed = "article" if journal else "inproceedings", ", ".join(others)
    return {
        "year": year,
        "citation": f"{f'{listed} and ' if others else ''}{last}. {title}. {venue} {year}.",
        "bibtex": f"@{kind}{{{re.sub('[^a-z0-9]', '', key)},\n{lines}\n}}",
    }
