"""Tables from the UCI repository, read in place from its zip files."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

URL = "https://archive.ics.uci.edu/static/public"


@dataclass(frozen=True)
class UCITable:
    """A table in an archive, whose `members` are a training and any test file, without headers."""

    number: int
    archive: str
    members: tuple[str, ...]
    separator: str = ","
    label: int = -1
    test_rows: int = 0
    """The number of the one file's last rows that are the test set by custom."""
    folder: str = "tabular"
    measured: bool = False
    """Whether its label is a value, not a class."""

    @property
    def file(self) -> str:
        return f"{self.folder}/{self.archive}"

    @property
    def url(self) -> str:
        return f"{URL}/{self.number}/{self.archive}"

    def read(self, root: Path) -> list[tuple[np.ndarray, np.ndarray]]:
        """Numbers as they are, and then each column of words one-hot. Classes are in order."""
        import pandas as pd

        try:
            with zipfile.ZipFile(root / self.file) as archive:
                parts = [
                    pd.read_csv(
                        archive.open(member), sep=self.separator, header=None, comment="|",
                        skipinitialspace=True,
                    )
                    for member in self.members
                ]  # fmt: skip
        except (zipfile.BadZipFile, KeyError) as error:
            raise ValueError(f"{root / self.file} is damaged ({error}); replace it") from None

        table = pd.concat(parts, ignore_index=True)
        labels = table.pop(table.columns[self.label]).astype(str).str.rstrip(".")
        if self.measured:
            y = labels.astype(float).to_numpy()
        else:
            y = np.unique(labels.to_numpy(str), return_inverse=True)[1]
        x = pd.get_dummies(table).to_numpy(np.float32)
        end = len(parts[0]) - self.test_rows
        return [(x[:end], y[:end]), (x[end:], y[end:])] if end < len(y) else [(x, y)]


TABLES = {
    "adult": UCITable(2, "adult.zip", ("adult.data", "adult.test")),
    "letter": UCITable(
        59, "letter+recognition.zip", ("letter-recognition.data",), label=0, test_rows=4000
    ),
    "magic": UCITable(159, "magic+gamma+telescope.zip", ("magic04.data",)),
    "pendigits": UCITable(
        81, "pen+based+recognition+of+handwritten+digits.zip", ("pendigits.tra", "pendigits.tes")
    ),
    "satimage": UCITable(146, "statlog+landsat+satellite.zip", ("sat.trn", "sat.tst"), r"\s+"),
    "spambase": UCITable(94, "spambase.zip", ("spambase.data",)),
}
