"""Tells a library's modules, which are known by name alone, from a user's own files."""

import csv
import site
import sys
import sysconfig
from functools import cache
from importlib import metadata
from pathlib import Path

from methods.origins import file_of

OF_THIS_PYTHON = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


def is_library(module: str) -> bool:
    """Whether it was installed, here or elsewhere on the path, as a cluster's torch often is."""
    file = file_of(module)
    if any(map(file.is_relative_to, OF_THIS_PYTHON)):
        return True
    folders = filter(file.is_relative_to, map(Path, sys.path))
    return any(file.relative_to(folder).as_posix() in _installed_in(folder) for folder in folders)


@cache
def _installed_in(folder: Path) -> set[str]:
    """The files that an installer put there. An editable install lists none of its source."""
    lists = (
        found.read_text("RECORD") or "" for found in metadata.distributions(path=[str(folder)])
    )
    return {row[0] for text in lists for row in csv.reader(text.splitlines()) if row}
