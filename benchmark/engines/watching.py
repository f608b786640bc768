"""Learning curves as they come: to a program's callback, and to TensorBoard."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmark.errors import InputError
from benchmark.storage.records import Point, Record, Spec
from benchmark.storage.store import Store

Callback = Callable[[Spec, Point], None]


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise InputError("--log tensorboard needs it. Install it with pip install tensorboard.")


class Watcher:
    """Called in the command's own thread, wherever the runs train."""

    def __init__(
        self, store: Store, tensorboard: bool = False, callback: Callback | None = None
    ) -> None:
        self.store, self.tensorboard, self.callback = store, tensorboard, callback
        self.writers: dict[Path, Any] = {}

    def point(self, spec: Spec, point: Point) -> None:
        if self.tensorboard:
            self._write(spec, point)
        if self.callback:
            self.callback(spec, point)

    def finish(self, spec: Spec, record: Record) -> None:
        """A run that was reused gets its curve from its record."""
        if self.tensorboard and not self._folder(spec).exists():
            for point in record.curve:
                self._write(spec, point)
        self.interrupt(spec)

    def interrupt(self, spec: Spec) -> None:
        if writer := self.writers.pop(self._folder(spec), None):
            writer.close()

    def close(self) -> None:
        while self.writers:
            self.writers.popitem()[1].close()

    def _folder(self, spec: Spec) -> Path:
        return self.store.root / "tensorboard" / self.store.place(spec)

    def _write(self, spec: Spec, point: Point) -> None:
        from torch.utils.tensorboard import SummaryWriter

        # What an earlier attempt wrote from this step on is hidden.
        if (folder := self._folder(spec)) not in self.writers:
            self.writers[folder] = SummaryWriter(str(folder), purge_step=point.step)
        writer = self.writers[folder]
        values = {f"loss/{name}": value for name, value in point.losses.items()}
        values |= {f"diagnostics/{name}": value for name, value in point.diagnostics.items()}
        values |= {} if point.error is None else {"error": point.error}
        for tag, value in values.items():
            writer.add_scalar(tag, value, point.step)
        writer.flush()
