"""What a worker is given."""

from dataclasses import dataclass, field, replace

from benchmark.data.dataset import Dataset
from benchmark.data.splits import Split, make_split
from benchmark.plan.plugins import importable
from benchmark.plan.sources import Snapshot
from benchmark.records import NO_UNLABELLED, Spec
from methods import Method
from methods.registry import registered


@dataclass(frozen=True)
class Job:
    """One run, with all that a worker needs to do it. `notes` go into its record."""

    spec: Spec
    dataset: Dataset
    device: str
    plugins: Snapshot = field(default_factory=Snapshot)
    eager: bool = False
    checkpoint: bytes | None = None
    notes: tuple[str, ...] = ()
    compile: bool | None = None
    """None compiles the stages that are long enough to repay it."""
    memory: int = 0
    """The bytes that it needs, if they were estimated."""
    variant: int = 0
    """Its place among its method's trials, or values of a sweep."""

    @property
    def split(self) -> Split:
        """Under `no_unlabelled`, the labelled inputs take the place of the unlabelled ones."""
        split = make_split(self.dataset, self.spec.labels, self.spec.seed, self.spec.split)
        withheld = self.spec.control == NO_UNLABELLED
        return replace(split, unlabelled=split.labelled) if withheld else split

    @property
    def method(self) -> type[Method]:
        return registered()[self.spec.method]

    @property
    def portable(self) -> bool:
        """Whether another process can train it."""
        return importable(self.method, self.spec.backbone, self.dataset.augmentation, self.plugins)
