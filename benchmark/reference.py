"""The reference records, which ship with the package. They are read, and never written to."""

from importlib import resources
from pathlib import Path

NOTE = "taken from the reference records, which have no weights"


def reference_folder() -> Path:
    return Path(str(resources.files("benchmark.reference_records")))
