"""The folders of data that ship with the package, and that a clone keeps beside it."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def _folder(in_a_wheel: str, in_a_clone: str) -> Path:
    installed = PACKAGE / in_a_wheel
    return installed if installed.is_dir() else PACKAGE.parent / in_a_clone


CONFIGS = _folder("configs", "configs")
REFERENCE_NAME = "results/reference"
REFERENCE = _folder("reference_records", REFERENCE_NAME)


def results_folder(given: str | Path) -> Path:
    """The folder that a user means. Outside a clone, results/reference is the shipped one."""
    folder = Path(given).expanduser()
    return REFERENCE if folder == Path(REFERENCE_NAME) and not folder.exists() else folder
