"""The docs' links and commands. test_reference.py holds their generated tables."""

import re
import shlex

import pytest
import typer
from support import ROOT

from benchmark.cli.commands import app

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("results/reference/*.md"))]
SOURCES = ("benchmark", "methods", "configs", "docs", "tests", ".ci", ".github")
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = (re.sub(r"\]\(.*?\)", "", h) for h in re.findall(r"(?m)^#+ (.+)", prose(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link, page)] == []


def test_every_page_that_the_code_names_exists():
    files = [ROOT / "pyproject.toml", *(f for name in SOURCES for f in (ROOT / name).rglob("*"))]
    texts = (f for f in files if f.is_file() and f.suffix in ("", ".py", ".toml", ".yaml", ".yml"))
    page = re.compile(r"\b(?:docs|results/reference)/[\w/-]+\.md(?:#[\w-]+)?")
    named = {(f.name, link) for f in texts for link in page.findall(f.read_text("latin-1"))}
    assert named and [pair for pair in named if not resolves(pair[1], MANUAL[0])] == []


def test_the_readme_lists_every_page():
    readme = prose(MANUAL[0])
    assert [page.name for page in MANUAL[1:] if f"](docs/{page.name})" not in readme] == []


def test_every_command_in_the_docs_has_its_flags():
    commands = typer.main.get_command(app).commands
    texts = [path.read_text("utf-8") for path in (*PAGES, *ROOT.glob("docs/examples/*/*.py"))]
    lines = re.findall(r"(?m)^bench (\w+)(.*)", "\n".join(texts).replace("\\\n", ""))
    assert len(lines) > 50
    for name, rest in lines:
        known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
        flags = {word for word in shlex.split(rest, comments=True) if word.startswith("--")}
        assert flags <= known, (name, rest)
