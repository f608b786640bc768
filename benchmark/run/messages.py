"""What a worker is given, and what it sends back. Workers need no disk of their own."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmark.data.dataset import Dataset
from benchmark.data.splits import Split, make_split
from benchmark.records import Record, Spec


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


@dataclass(frozen=True)
class Steps:
    done: int
    total: int


@dataclass(frozen=True)
class Checkpoint:
    content: bytes


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Outcome:
    record: Record
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Lost:
    """The worker or its machine died."""

    reason: str


@dataclass(frozen=True)
class Uncaptured:
    """The run must go on without CUDA graphs, in a fresh process."""

    reason: str


Ending = Outcome | Lost | Uncaptured
Message = Steps | Checkpoint | Note | Ending
