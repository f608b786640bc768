"""What a loaded model can do besides predicting, if its method is generative.

A method refuses what it has no network for. On an encoder's vectors there are only `encode` and
`log_likelihood`.
"""

import logging
import math
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from benchmark.data.intake import MAX_BYTES, Intake
from benchmark.data.own import appearance, restoring
from benchmark.data.own.new_rows import new_rows
from benchmark.errors import InputError
from benchmark.train import drawing
from benchmark.train.calibration import Blend
from benchmark.train.loop import DivergedError
from benchmark.util.names import look_up
from methods import GenerativeMethod, Method, Task

T = TypeVar("T")
MAX_SEED = 2**32 - 1
log = logging.getLogger("benchmark")


class Generating:
    """The generative part of a loaded model. Its `x` is whatever `predict` takes.

    Examples come back in the data's own units: as an array, or for a table as a DataFrame.
    """

    members: dict[str, Method]
    intake: Intake
    blend: Blend | None
    classes: list[str]
    task: Task

    def sample(self, n: int, label: Any = None, *, seed: int = 0) -> Any:
        """`n` new examples, all of the class `label` if one is given. A seed fixes them."""
        return self.restored(*self.draw(n, label, seed))

    def encode(self, x: Any) -> np.ndarray:
        """A row of latent values for each example."""
        stored = self._stored(x)
        return self._ask("encode", "m1", lambda m: drawing.mapped(m, m.infer_latent, stored))

    def reconstruct(self, x: Any) -> Any:
        """Each example, decoded from its latent."""
        self._require_own_inputs("reconstruct")
        stored = self._stored(x)

        def of(method: GenerativeMethod) -> np.ndarray:
            def decoded(batch: Tensor) -> Tensor:
                return drawing.as_stored(method.task, method.reconstruct(batch))

            return drawing.mapped(method, decoded, stored)

        return self.restored(self._ask("reconstruct", "m1", of), like=x)

    def analogies(self, x: Any) -> Any:
        """Each example's style in every class: an array (examples, classes, ...).

        A DataFrame has a row for each example and class, in that order.
        """
        self._require_own_inputs("make analogies")
        stored, k = self._stored(x), len(self.classes)
        self._require_room(len(stored) * k, "Give fewer examples at a time")

        def of(method: GenerativeMethod) -> np.ndarray:
            def in_every_class(batch: Tensor) -> Tensor:
                labels = torch.arange(k, device=batch.device)[:, None].expand(k, len(batch))
                each = [drawing.as_stored(method.task, method.analogy(batch, y)) for y in labels]
                return torch.stack(each, 1).flatten(0, 1)

            return drawing.mapped(method, in_every_class, stored)

        y = np.tile(np.arange(k), len(stored))
        found = self.restored(self._ask("make analogies", "m2", of), y, like=x)
        return found if isinstance(found, pd.DataFrame) else found.reshape(-1, k, *found.shape[1:])

    def log_likelihood(self, x: Any, *, draws: int = drawing.DRAWS, seed: int = 0) -> np.ndarray:
        """Each example's importance-weighted bound on log p(x), in nats. More draws tighten it."""
        draws, seed = _whole("number of draws", draws, 1), _whole("seed", seed, 0, MAX_SEED)
        stored = self._stored(x)

        def of(method: GenerativeMethod) -> np.ndarray:
            return drawing.log_likelihood(method, stored, self.intake, draws, seed)

        return self._ask("give a log-likelihood", "m2", of)

    def draw(self, n: int, label: Any, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Samples as pixels or features, with their classes' indices if the model has classes."""
        n, seed = _whole("count", n, 1), _whole("seed", seed, 0, MAX_SEED)
        self._require_own_inputs("sample")
        self._require_room(n, "Draw fewer at a time, each time with another seed")
        index = None if label is None else self._index_of(label)

        def of(method: GenerativeMethod) -> tuple[np.ndarray, np.ndarray | None]:
            if index is not None and not method.is_conditional:
                drawing.draw_samples(method, 1)  # it may have no generator at all
                raise NotImplementedError("its generator takes no class, so leave out the label")
            return drawing.draw_samples(method, n, index, seed)

        return self._ask("sample" if index is None else "sample a class", "m2", of)

    def restored(self, stored: np.ndarray, y: np.ndarray | None = None, like: Any = None) -> Any:
        """Pixels or features in the data's own form, and with the axes or index of `like`."""
        intake, task = self.intake, self.task
        if task.kind != "vector":
            if not isinstance(like, np.ndarray | Tensor) or like.ndim < 3:
                return restoring.as_images(stored, intake)
            blank = np.zeros((1, *like.shape[1:]), np.uint8)
            given = appearance.of_array(blank, intake.signals, task.shape[0])
            return restoring.as_images(stored, intake, given.axes)

        if restoring.is_array(intake) and not isinstance(like, pd.DataFrame):
            # A column that was left out keeps its place, so that the others keep theirs.
            places = intake.layout.columns if intake.layout else None
            return self.as_table(stored).reindex(columns=places).to_numpy(float)
        table = self.as_table(stored, y)
        if isinstance(like, pd.DataFrame):
            table.index = like.index.repeat(len(table) // len(like))
        return table

    def as_table(self, stored: np.ndarray, y: np.ndarray | None = None) -> pd.DataFrame:
        """Features under the data's own columns, with one for any classes `y`."""
        n_trained = max(method.task.n_examples for method in self.members.values())
        return restoring.as_table(stored, self.intake, n_trained, y)

    def _stored(self, x: Any) -> np.ndarray:
        return new_rows(x, self.intake, self.task.shape).x

    def _index_of(self, label: Any) -> int:
        name = str(label.item() if isinstance(label, Tensor) else label)
        if name not in self.classes:
            name = look_up(name.removesuffix(".0"), self.classes, "class")
        return self.classes.index(name)

    def _ask(self, action: str, example: str, work: Callable[[GenerativeMethod], T]) -> T:
        """The work of the model's method or, in a blend, of the weightiest member that can."""
        weights = self.blend.members if self.blend else {}
        reasons = []
        for name in sorted(self.members, key=lambda name: -weights.get(name, 1)):
            method = self.members[name]
            try:
                if not isinstance(method, GenerativeMethod):
                    raise NotImplementedError(_why_not_generative(method))
                result = work(method)
            except NotImplementedError as reason:
                reasons.append(f"{method.name} cannot {action}: {reason}.")
            except DivergedError as error:
                raise InputError(
                    f"{method.name} cannot {action}: {error}. Train it again."
                ) from None
            else:
                if len(self.members) > 1:
                    log.warning("of this blend, the member %s is used to %s.", name, action)
                return result
        said = " ".join(dict.fromkeys(reasons))
        raise InputError(f"{said} A method that can is {example}, as in --methods {example}.")

    def _require_own_inputs(self, action: str) -> None:
        if encoder := self.intake.encoder:
            raise InputError(
                f"this model cannot {action}: it has seen only the vectors of the encoder "
                f"{encoder.name}, which cannot be turned back into {encoder.kind}."
                + " Train without --encoder."
                * (encoder.kind == "images")
            )

    def _require_room(self, rows: int, cure: str) -> None:
        most = MAX_BYTES // (4 * math.prod(self.task.shape))
        if rows > most:
            raise InputError(f"{rows:,} examples are more than the limit of {most:,}. {cure}.")


def _why_not_generative(method: Method) -> str:
    if "generator" in method.info.components:
        return "its class does not extend methods.GenerativeMethod"
    return "it is no VAE or GAN"


def _whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        upper = "" if most == math.inf else f" to {most}"
        raise InputError(f"the {name} is {value!r}. Give a whole number from {least}{upper}.")
    return int(value)
