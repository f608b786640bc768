"""A list of tables as one document, in any format that people read."""

import base64
import re
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

from benchmark.report.model.table import Table
from benchmark.report.render.bibliography import bibtex
from benchmark.report.render.latex import latex
from benchmark.report.render.text import markdown, terminal
from benchmark.util.files import write_atomically
from benchmark.util.text import one_line, without_control_codes


def present(
    format: str,
    tables: list[Table],
    methods: list[dict[str, Any]],
    pictures: Callable[[], list[Any]],
) -> str:
    """The document. `methods` are the registry's entries, for their titles and citations."""
    references = bibtex(methods, tables)
    if format == "latex":
        return latex(tables, references, methods)
    if format == "html":
        return _page(tables, references, pictures())
    if format == "table":
        return terminal(tables)
    code = "".join(f"    {one_line(line)}".rstrip() + "\n" for line in references.splitlines())
    return markdown(tables) + (f"\n## BibTeX\n\n{code}" if code else "")


def save_pictures(pictures: list[Any], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, picture in enumerate(pictures, 1):
        stem = f"{number:02}-{re.sub(r'[^A-Za-z0-9_]+', '-', picture.name)[:100]}"
        for ending, content in picture.files().items():
            write_atomically(folder / f"{stem}.{ending}", content)
        paths.append(folder / f"{stem}.png")
    return paths


def _page(tables: list[Table], bibliography: str, pictures: list[Any]) -> str:
    import jinja2

    source = (resources.files("benchmark.report.render") / "page.html").read_text("utf-8")
    template = jinja2.Template(
        source,
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=without_control_codes,
    )
    rows = [row for table in tables for row in table.methods]
    choices = {
        "family": [row.family for row in rows],
        "backbone": [row.backbone for row in rows if row.backbone],
        "dataset": [name for table in tables for name in table.datasets],
    }
    return template.render(
        tables=tables,
        filters={name: list(dict.fromkeys(values)) for name, values in choices.items()},
        bibliography=bibliography,
        pictures=pictures,
        base64=base64.b64encode,
    )
