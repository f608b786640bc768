"""The BibTeX entries that a report cites."""

import re
from collections.abc import Iterable
from typing import Any

from benchmark.report.model.table import Table
from benchmark.util.shipped import CONFIGS


def citation_key(entry: str) -> str:
    """The key of a BibTeX entry, or nothing if it has none that LaTeX can cite."""
    key = re.match(r"\s*@\w+\s*\{([-:.\w]+),", entry, re.ASCII)
    return key[1] if key else ""


def published_papers() -> dict[str, str]:
    """The entries of published.bib, by key.

    It repeats the entries of methods, since a report has only those of its own records.
    """
    text = (CONFIGS / "published.bib").read_text("utf-8")
    return {citation_key(entry): entry for entry in re.findall(r"^@.*?^\}", text, re.M | re.S)}


def bibtex(methods: Iterable[dict[str, Any]], tables: Iterable[Table]) -> str:
    """The methods' papers, and then any others that the tables cite."""
    own = [method["bibtex"] for method in methods if method["bibtex"]]
    cited = {entry.citation for table in tables for row in table.rows for entry in row}
    missing = cited - set(map(citation_key, own))
    others = [entry for key, entry in published_papers().items() if key in missing]
    return "\n\n".join({_paper(entry): entry for entry in [*own, *others]}.values())


def _paper(entry: str) -> tuple[str, str]:
    """Its key and its title's letters, since records may word one paper's entry differently."""
    title = re.search(r"\btitle = (.*?\}),\n", entry, re.S)
    return citation_key(entry), re.sub(r"\W", "", title[1] if title else entry)
