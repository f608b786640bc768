"""The reference records, which ship with the package. They are read, and never written to."""

from pathlib import Path

from benchmark.util.shipped import REFERENCE

NOTE = "taken from the reference records, which have no weights"


def reference_folder() -> Path:
    return REFERENCE
