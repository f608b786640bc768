"""What describes a method and has no effect on its results: its citation and its departures."""

import re
import textwrap
import unicodedata
from dataclasses import dataclass
from typing import Any

SHORT_RUN_NOTE = (
    "quick: small networks, a higher learning rate with warm-up and a final linear decay, "
    "and dense networks that leave out nearly constant pixels. The settings below give the "
    "values."
)
SAMPLING_NOTE = (
    "Unless a setting below says otherwise, batches are drawn with replacement, and weights start "
    "from PyTorch's defaults (or from data, under weight normalisation). Noise and dropout masks "
    "are random windows of a long sequence drawn once."
)
ADAM_NOTE = "All budgets: Adam with a linear decay, where the authors use momentum SGD."
PIXEL_NOISE_NOTE = (
    "paper: the authors add noise of sd 0.15 to standardised or ZCA-whitened images. Our pixels "
    "are in [0, 1], so the sd is 0.15 times theirs over the dataset."
)
SECONDARY_SOURCE_NOTE = (
    "The objective and recipe follow secondary sources, and were not checked against the paper."
)
USB_NOTE = (
    "The objective and the paper recipe follow USB (microsoft/Semi-supervised-learning), and were "
    "not checked against the paper."
)
AUTHORS_CODE_NOTE = (
    "The objective and the paper recipe follow the authors' code, and were not checked against "
    "the paper."
)
ADAPTED_RECIPE_NOTE = (
    "paper: the authors have no recipe for MNIST, so this one adapts theirs for other data."
)


@dataclass(frozen=True)
class Info:
    """A method's entry in the survey. Its objective is its module's docstring."""

    title: str
    family: str
    idea: str
    year: int | None = None
    citation: str = ""
    bibtex: str = ""
    assumption: str = ""
    components: tuple[str, ...] = ("classifier",)
    departures: tuple[str, ...] = ()
    """Its departures from the paper, beyond the sizes and weights in the table of settings."""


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
