"""What a worker is given."""

from dataclasses import dataclass
from pathlib import Path

from benchmark.data.dataset import Dataset
from benchmark.data.splits import Split, make_split
from benchmark.records import Spec


@dataclass(frozen=True)
class Job:
    """One run, with all that a worker needs to do it. `notes` go into its record."""

    spec: Spec
    dataset: Dataset
    device: str
    plugins: tuple[Path, ...] = ()
    eager: bool = False
    checkpoint: bytes | None = None
    notes: tuple[str, ...] = ()

    @property
    def split(self) -> Split:
        return make_split(self.dataset, self.spec.labels, self.spec.seed, self.spec.split)
