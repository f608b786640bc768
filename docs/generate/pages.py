"""The text files that the records and the docstrings decide.

In a page, the table or list under a line such as `<!-- generated: survey_mlp -->` is written by the
function of that name.
"""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmark.report.document import Report
from benchmark.report.leaderboard import leaderboard
from benchmark.storage.reading import load_declined
from benchmark.storage.submitted import leaderboard_version
from benchmark.submission.reading import load_submitted
from benchmark.util.shipped import REFERENCE
from docs.generate import front, images, influence, reference, reproduction, tasks, vectors
from docs.generate.lookup import ROOT, records

PAGES = front, images, influence, reference, reproduction, tasks, vectors
RESULT_PAGES = "images.md", "vectors.md", "tasks.md", "influence.md"
TABLES = {make.__name__: make for page in PAGES for make in page.TABLES}
MARKED_TABLE = re.compile(r"^(<!-- generated: (\w+) -->\n)(?:(?:\|| *- ).*\n)*", re.MULTILINE)


def with_tables(page: str) -> str:
    return MARKED_TABLE.sub(lambda marked: f"{marked[1]}{TABLES[marked[2]]()}\n", page)


@cache
def texts() -> dict[Path, str]:
    """Each file as it should be."""
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    pages += [REFERENCE / name for name in RESULT_PAGES]

    # The leaderboard and the full report also have the rows that others have submitted.
    shown, declined = [*records(), *load_submitted(REFERENCE)], load_declined(REFERENCE)
    ranked = replace(leaderboard(shown, declined), version=leaderboard_version())
    return {
        **{page: with_tables(page.read_text("utf-8")) for page in pages},
        REFERENCE / "leaderboard.md": ranked.render("md"),
        REFERENCE / "leaderboard.csv": ranked.render("csv"),
        REFERENCE / "report.md": Report(shown, declined, version=ranked.version).render("md"),
    }
