"""Progress on standard error: live bars on a terminal, and plain lines in a log."""

import logging
import time
from collections import deque
from dataclasses import dataclass, field
from statistics import median
from typing import Self

from rich import progress as bars
from rich.console import Console

from benchmark.storage.records import Record, Spec
from benchmark.util.text import duration, one_line

LOG_EVERY_SECONDS = 30
FEWEST_PACES, MOST_PACES = 3, 200
log = logging.getLogger("benchmark")


def label(spec: Spec) -> str:
    fold = f" fold {spec.fold}" if spec.folds else ""
    return (
        f"{spec.title} ({spec.backbone}) {spec.dataset}/{spec.supervision} seed {spec.seed}{fold}"
    )


@dataclass
class _Running:
    bar: bars.TaskID
    since: float = 0.0
    share: float = 0.0
    paces: deque[float] = field(default_factory=lambda: deque(maxlen=MOST_PACES))
    """The seconds that the whole run would take, at the pace of each recent stretch of steps."""

    def reach(self, share: float) -> None:
        now = time.monotonic()
        if 0 < self.share < share:
            self.paces.append((now - self.since) / (share - self.share))
        self.since, self.share = now, share

    def whole(self) -> float | None:
        """Seconds at the median pace, which a pause to compile a step does not change."""
        return median(self.paces) if len(self.paces) >= FEWEST_PACES else None

    def left(self) -> float | None:
        whole = self.whole()
        return None if whole is None else whole * (1 - self.share)


class Progress:
    def __init__(self, specs: dict[int, Spec], shown: bool) -> None:
        self.specs, self.workers = specs, 1
        self.noted: set[tuple[int, str]] = set()
        self.console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self.bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.fields[left]}"),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not (shown and self.console.is_terminal),
        )
        self.overall = self.bars.add_task("all runs", total=len(specs), left="")
        self.running: dict[int, _Running] = {}
        self.took: dict[int, float] = {}
        self.logged = time.monotonic() - LOG_EVERY_SECONDS * 2 / 3

    def announce(self, reused: int, from_reference: int) -> None:
        if reused:
            self.say(f"Finished runs reused: {reused} (--force retrains them).")
        if from_reference:
            self.say(f"Reference records copied: {from_reference} (--no-reference trains them).")

    def begin(self, runs: int, devices: set[str], workers: int) -> None:
        self.workers = workers
        self.say(f"Runs to train: {runs}, on {', '.join(sorted(devices))}, {workers} at a time.")

    def note(self, index: int, text: str) -> None:
        if (index, text) not in self.noted:
            self.noted.add((index, text))
            log.warning("%s: %s.", label(self.specs[index]), one_line(text).rstrip("."))

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.bars.stop()

    def say(self, line: str) -> None:
        self.console.print(line, soft_wrap=True)

    def advance(self, index: int, done: int, total: int) -> None:
        if index not in self.running:
            bar = self.bars.add_task(label(self.specs[index]), total=1, left="")
            self.running[index] = _Running(bar)
        run = self.running[index]
        run.reach(done / total)
        shares, left = sum(r.share for r in self.running.values()), _left(self._remaining())
        self.bars.update(run.bar, completed=run.share, left=_left(run.left()))
        self.bars.update(self.overall, completed=len(self.took) + shares, left=left)
        if self.bars.disable and left and time.monotonic() - self.logged >= LOG_EVERY_SECONDS:
            self.logged = time.monotonic()
            runs = (f"{self.specs[i].title} {r.share:.0%}" for i, r in self.running.items())
            self.say(f"[{len(self.took)}/{len(self.specs)}] {', '.join(runs)}; {left}")

    def withdraw(self, index: int) -> None:
        if run := self.running.pop(index, None):
            self.bars.remove_task(run.bar)

    def finish(self, index: int, record: Record) -> None:
        self.withdraw(index)
        self.took[index] = record.wall_seconds
        outcome = f"{record.problem.progress(record.loss or 0)} in {duration(record.wall_seconds)}"
        if record.failure:
            outcome = (
                f"{record.status}: {record.failure.strip().splitlines()[-1]} (see {record.folder})"
            )
        self.say(f"[{len(self.took)}/{len(self.specs)}] {label(record)}: {outcome}")

    def _remaining(self) -> float | None:
        """A waiting run is expected to take as long as others of its method, or else of any."""
        known = self.took | {i: whole for i, r in self.running.items() if (whole := r.whole())}
        lefts = [left for run in self.running.values() if (left := run.left()) is not None]
        if not lefts:
            return None
        by_method = {self.specs[index].method: seconds for index, seconds in known.items()}
        mean = sum(known.values()) / len(known)
        waiting = sum(
            by_method.get(spec.method, mean / 8 if spec.family == "baseline" else mean)
            for index, spec in self.specs.items()
            if index not in known
        )
        return max(*lefts, (sum(lefts) + waiting) / self.workers)


def _left(seconds: float | None) -> str:
    return "" if seconds is None else f"about {duration(seconds)} left"
