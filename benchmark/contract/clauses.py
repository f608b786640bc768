"""The contract. Each clause trains a method briefly on small data, and raises if it falls short."""

import logging
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

from benchmark.contract.pretend_card import pretend_card
from benchmark.contract.shares import negligible_terms
from benchmark.contract.trials import (
    CPU,
    LABELS,
    blobs,
    build,
    digits,
    fit,
    training_data,
    unmasked,
)
from benchmark.data.splits import make_split
from benchmark.train.checkpoint import Header, UntrackedState, dump_checkpoint, restore_checkpoint
from benchmark.train.cuda_graphs import CaptureError, graph_stepper
from benchmark.train.loop import Position, ends, evaluating, predict_rows, seeded, train
from benchmark.train.packing import pack, unpack
from benchmark.train.static import static_faults
from methods import Method, Terms, TrainData
from methods.optim import Optimiser
from methods.registry import registered

BRIEF = 0.04
SHAPES = (((1, 9, 6), 2), ((3, 10, 12), 13), ((5,), 3))
NOT_THE_METHOD = ("site-packages", str(Path(__file__).parent))  # in a traceback
log = logging.getLogger("benchmark")


class BreachError(Exception):
    pass


def require(holds: object, fault: str) -> None:
    if not holds:
        raise BreachError(fault)


class Trial:
    """A method's runs on the 8x8 digits, which the clauses share."""

    def __init__(self, name: str) -> None:
        self.name, self.kind, self.x = name, registered()[name], digits().x_test
        self.data = training_data(name)
        self.backbones = [backbone for backbone in self.kind.backbones if backbone != "wrn"]

    @cached_property
    def trained(self) -> Method:
        return fit(self.name, self.data)

    @cached_property
    def usual(self) -> np.ndarray:
        return self.brief()

    def brief(self, data: TrainData | None = None, **options: Any) -> np.ndarray:
        return predict_rows(fit(self.name, data or self.data, scale=BRIEF, **options), self.x)


def learns(t: Trial) -> None:
    predicted = predict_rows(t.trained, t.x)
    require(np.allclose(predicted.sum(1), 1, atol=1e-5), "predict must give rows that sum to 1")
    accuracy = (predicted.argmax(1) == digits().y_test).mean()
    require(accuracy > 0.6, f"the smoke budget gets {accuracy:.0%} of the digits right, not 60%")


def repeats_and_resumes_exactly(t: Trial) -> None:
    """From within and between stages. The run that is cut is also evaluated."""
    cuts, whole = {}, Position()
    with seeded(0, CPU):
        method = build(t.name, t.data, scale=BRIEF)
        stages, untracked = method.stages(t.data), UntrackedState(method)
        wanted = {end - back for end in ends(stages)[-4:] for back in (0, 1)}
        with untracked.watching():
            for resumable in train(method, stages, whole, read_every=1):
                if resumable and whole.step in wanted:
                    predict_rows(method, t.x[:3])
                    with evaluating(method):
                        method.pictures(t.data)
                    cuts[whole.step] = dump_checkpoint(method, Header(position=whole))
    require(not untracked.found(), f"{untracked.found()} is outside the state_dict")
    require(
        np.array_equal(predict_rows(method, t.x), t.usual),
        "one seed gave two results: draw from torch's random state, and change nothing in predict",
    )
    for step, checkpoint in cuts.items():
        with seeded(0, CPU):
            method = build(t.name, t.data, scale=BRIEF)
            stages = method.stages(t.data)
            position = restore_checkpoint(method, checkpoint).position
            list(train(method, stages, position))
        require(
            np.array_equal(predict_rows(method, t.x), t.usual) and position == whole,
            f"resuming at step {step} changed the result: keep all state in parameters and buffers",
        )


def predicts_each_row_on_its_own(t: Trial) -> None:
    together = predict_rows(t.trained, t.x)
    for rows in ([5], [300, 2, 17]):
        apart = predict_rows(t.trained, t.x[rows])
        require(np.allclose(apart, together[rows], atol=1e-5), "a row depends on its batch")


def uses_unlabelled_rows_as_declared(t: Trial) -> None:
    x, rows = digits().x_train.copy(), make_split(digits(), LABELS, 0, "test").unlabelled
    x[rows] = x[rows, :, ::-1]
    other = training_data(t.name, replace(digits(), x_train=x))
    if t.kind.uses_unlabelled:
        # The statistics stay, so that pixel selection alone cannot pass for using the rows.
        change = np.abs(t.brief(replace(other, task=t.data.task)) - t.usual).max()
        require(change > 1e-4, "other unlabelled rows leave its predictions as they were")
    else:
        require(np.array_equal(t.brief(other), t.usual), "unlabelled rows change its predictions")


def every_loss_term_has_a_gradient(t: Trial) -> None:
    """Of the terms given to `minimise`, with a `threshold` setting at 0 so that it masks none."""
    moved: Counter[str] = Counter()
    minimise = Optimiser.minimise

    def spy(
        optimiser: Optimiser, terms: Terms, progress: torch.Tensor, keep_graph: bool = False
    ) -> Terms:
        for name, term in terms.items():
            require(term.requires_grad, f"the {name} term is cut off from the parameters")
            grads = torch.autograd.grad(
                term, optimiser.targets, retain_graph=True, allow_unused=True
            )
            moved[name] += any(grad is not None and bool(grad.any()) for grad in grads)
        return minimise(optimiser, terms, progress, keep_graph)

    with mock.patch.object(Optimiser, "minimise", spy):
        t.brief(**unmasked(t.name))
    idle = [name for name, steps in moved.items() if not steps]
    require(not idle, f"the gradient is always zero for {', '.join(idle)}")


def weights_open_again(t: Trial) -> None:
    again = unpack(*pack(t.trained, build(t.name, t.data).state_dict()))
    require(
        np.array_equal(predict_rows(again, t.x), predict_rows(t.trained, t.x)),
        "the saved model predicts otherwise: build all that predict needs in __init__",
    )


def takes_any_shape_or_declines(t: Trial) -> None:
    for backbone in t.backbones:
        for shape, classes in SHAPES:
            dataset = blobs(shape, classes)
            data = training_data(t.name, dataset, labels=classes)
            if not t.kind.declines(data.task, backbone):
                method = fit(t.name, data, backbone=backbone, scale=0.02)
                predict_rows(method, dataset.x_test)
                with evaluating(method):
                    pictures = method.pictures(data)
                fits = all(grid.shape[2:] == shape for grid in pictures.values())
                require(fits, f"its pictures are not grids of {shape}")
                generates = "generator" in t.kind.info.components
                require("samples" in pictures or not generates, "its generator gives no samples")


def static_steps_are_static(t: Trial) -> None:
    data = training_data(t.name, blobs((1, 6, 6)), labels=6)
    for backbone in t.backbones:
        method = build(t.name, data, backbone)
        for stage in method.stages(data):
            if stage.static:
                found = "; ".join(sorted(static_faults(method, stage)))
                require(not found, f"stage {stage.name!r} cannot be replayed on a GPU: {found}")
            else:
                stage.step(torch.tensor(0.5))


def runs_on_a_pretend_gpu(t: Trial) -> None:
    """By the path of a real one: graphs, predictions, pictures, a checkpoint and weights."""
    dataset = blobs((1, 6, 6))
    for backbone in t.backbones:
        with pretend_card() as card, seeded(0, card):
            data = training_data(t.name, dataset, labels=6, device=str(card))
            method = build(t.name, data, backbone, scale=1e-6)
            keys, position = list(method.state_dict()), Position()
            list(train(method, method.stages(data), position, stepper=graph_stepper))
            predict_rows(method, dataset.x_test)
            with evaluating(method):
                method.pictures(data)
            restore_checkpoint(method, dump_checkpoint(method, Header(position=position)))
            pack(method, keys)


CLAUSES: tuple[Callable[[Trial], None], ...] = (
    learns,
    repeats_and_resumes_exactly,
    predicts_each_row_on_its_own,
    uses_unlabelled_rows_as_declared,
    every_loss_term_has_a_gradient,
    weights_open_again,
    takes_any_shape_or_declines,
    static_steps_are_static,
    runs_on_a_pretend_gpu,
)


def faults(name: str) -> dict[str, str | None]:
    trial = Trial(name)
    found = {clause: _fault(clause, trial) for clause in CLAUSES}

    # A warning, not a fault: a term that is slight in so short a run may matter in a long one.
    if not (found[learns] or found[every_loss_term_has_a_gradient]):
        for term, share in negligible_terms(name).items():
            log.warning(
                "the %s term never has more than %.2g%% of any parameter's gradient, so it may do "
                "nothing. Raise its weight, or train a control without it.", term, 100 * share,
            )  # fmt: skip
    return {clause.__name__.replace("_", " "): fault for clause, fault in found.items()}


def _fault(clause: Callable[[Trial], None], trial: Trial) -> str | None:
    try:
        clause(trial)
    except BreachError as breach:
        return str(breach)
    except Exception as error:
        cause = error.__cause__ if isinstance(error, CaptureError) else None
        frames = traceback.extract_tb((cause or error).__traceback__)
        theirs = [f for f in frames if not any(part in f.filename for part in NOT_THE_METHOD)]
        frame = theirs[-1:] or frames[-1:]
        return f"{type(error).__name__}: {error} ({frame[0].filename}, line {frame[0].lineno})"
    return None
