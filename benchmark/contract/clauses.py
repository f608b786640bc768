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

from benchmark.contract.fake_cuda import fake_gpu
from benchmark.contract.shares import negligible_terms
from benchmark.contract.trials import (
    CPU,
    as_task,
    blobs,
    build,
    fit,
    to_train_data,
    trial_split,
    unmasked,
)
from benchmark.data.dataset import Dataset
from benchmark.problems import regression
from benchmark.recipes.scope import GRAPH, SLOW_BACKBONES, inputs_of, problems_of
from benchmark.train.build import with_labelled_augmentation
from benchmark.train.checkpoint import Header, UntrackedState, dump_checkpoint, restore_checkpoint
from benchmark.train.cuda_graphs import CaptureError, graph_stepper
from benchmark.train.loop import (
    TrainState,
    ends,
    evaluating,
    predict_examples,
    predict_rows,
    seeded,
    train,
)
from benchmark.train.packing import pack, unpack
from benchmark.train.static import static_faults
from methods import ClassifierSettings, Method, Terms, TrainData
from methods.networks.backbones import like
from methods.registry import registered
from methods.training.optim import Optimiser

BRIEF = 0.04
SHAPES = (((1, 9, 6), 2), ((3, 10, 12), 13), ((5,), 3))
NOT_THE_METHOD = ("site-packages", str(Path(__file__).parent))  # in a traceback
log = logging.getLogger("benchmark")


class BreachError(Exception):
    pass


def require(holds: object, fault: str) -> None:
    if not holds:
        raise BreachError(fault)


class Subject:
    """A method's runs on the 8x8 digits, as one of its problems, which the clauses share."""

    def __init__(self, name: str, problem: str | None = None) -> None:
        self.name, self.kind = name, registered()[name]
        self.problem = problem or problems_of(self.kind)[0]
        self.dataset = as_task(name, problem=self.problem)
        self.x, self.data = self.dataset.x_test, to_train_data(name, self.dataset)
        backbones = [b for b in self.kind.backbones if b not in SLOW_BACKBONES]
        self.backbones = [b for b in backbones if like(b) == "mlp" or self.problem != GRAPH]
        self.backbone = (self.backbones or self.kind.backbones)[0]

    @cached_property
    def trained(self) -> Method:
        return fit(self.name, self.data, backbone=self.backbone)

    @cached_property
    def usual(self) -> np.ndarray:
        return self.brief()

    def brief(
        self, data: TrainData | None = None, scale: float = BRIEF, **options: Any
    ) -> np.ndarray:
        data = data or self.data
        method = fit(self.name, data, backbone=self.backbone, scale=scale, **options)
        return self.predictions(method, data)

    def predictions(self, method: Method, data: TrainData | None = None) -> np.ndarray:
        """The predictions for the test rows, and then any for the training examples."""
        own = predict_examples(method, data or self.data)
        return np.concatenate([predict_rows(method, self.x), *([] if own is None else [own])])

    def blobs(self, shape: tuple[int, ...] = (1, 6, 6), classes: int = 3) -> Dataset:
        return as_task(self.name, blobs(shape, classes), self.problem)


def learns(t: Subject) -> None:
    # A graph's test nodes are the last of its examples.
    predicted, y = t.predictions(t.trained), t.dataset.y_test
    predicted = predicted[-len(y) :] if t.problem == GRAPH else predicted[: len(y)]
    if not t.dataset.problem.has_classes:
        r2 = regression.scores(predicted, y)["scores"]["r2"]
        require(r2 > 0.6, f"the smoke budget has an R² of {r2:.2f} on the digits, not 0.6")
        return
    require(np.allclose(predicted.sum(1), 1, atol=1e-5), "predict must give rows that sum to 1")
    accuracy = 1 - t.dataset.problem.error(predicted, y) / 100
    require(accuracy > 0.6, f"the smoke budget gets {accuracy:.0%} of the digits right, not 60%")


def repeats_and_resumes_exactly(t: Subject) -> None:
    """A run resumes from within and between stages. The run that is cut is also evaluated."""
    cuts, whole = {}, TrainState()
    with seeded(0, CPU):
        method = build(t.name, t.data, t.backbone, scale=BRIEF)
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
        np.array_equal(t.predictions(method), t.usual),
        "one seed gave two results: draw from torch's random state, and change nothing in predict",
    )
    for step, checkpoint in cuts.items():
        with seeded(0, CPU):
            method = build(t.name, t.data, t.backbone, scale=BRIEF)
            stages = method.stages(t.data)
            position = restore_checkpoint(method, checkpoint).position
            list(train(method, stages, position))
        require(
            np.array_equal(t.predictions(method), t.usual) and position == whole,
            f"resuming at step {step} changed the result: keep all state in parameters and buffers",
        )


def predicts_each_row_on_its_own(t: Subject) -> None:
    together = predict_rows(t.trained, t.x)
    for rows in ([5], [300, 2, 17]):
        apart = predict_rows(t.trained, t.x[rows])
        unit = t.data.task.y_sd
        require(np.allclose(apart, together[rows], atol=1e-5 * unit), "a row depends on its batch")


def uses_unlabelled_rows_as_declared(t: Subject) -> None:
    x, rows = t.dataset.x_train.copy(), trial_split(t.dataset).unlabelled
    rows = rows[rows < len(x)]  # not a graph's test nodes
    x[rows] = np.flip(x[rows], 2 if x.ndim > 2 else 1)
    edges = None if t.dataset.edges is None else t.dataset.edges[::2]
    other = to_train_data(t.name, replace(t.dataset, x_train=x, edges=edges))
    if t.kind.uses_unlabelled:
        # The statistics stay, so that pixel selection alone cannot pass for using the rows.
        other = replace(other, task=t.data.task)
        change = np.abs(t.brief(other) - t.usual).max()
        if change <= 1e-4:  # so short a run may mask them all, or hardly move under SGD
            longer: dict[str, Any] = {"scale": 1.0, **unmasked(t.name)}
            change = np.abs(t.brief(other, **longer) - t.brief(**longer)).max()
        require(change > 1e-4, "other unlabelled rows leave its predictions as they were")
    else:
        require(np.array_equal(t.brief(other), t.usual), "unlabelled rows change its predictions")


def every_loss_term_has_a_gradient(t: Subject) -> None:
    """The terms are those given to `minimise`, with any `threshold` at 0 so that it masks none."""
    moved: Counter[str] = Counter()
    minimise = Optimiser.minimise

    def spy(
        optimiser: Optimiser, terms: Terms, progress: torch.Tensor, keep_graph: bool = False
    ) -> Terms:
        for name, term in terms.items():
            require(term.requires_grad, f"the {name} term is cut off from the parameters")
            grads = torch.autograd.grad(
                term, optimiser.params, retain_graph=True, allow_unused=True
            )
            moved[name] += any(grad is not None and bool(grad.any()) for grad in grads)
        return minimise(optimiser, terms, progress, keep_graph)

    with mock.patch.object(Optimiser, "minimise", spy):
        t.brief(**unmasked(t.name))
    idle = [name for name, steps in moved.items() if not steps]
    require(not idle, f"the gradient is always zero for {', '.join(idle)}")


def labelled_images_get_strong_augmentation(t: Subject) -> None:
    """A method on `cnn` trains otherwise with it, whether the data or the method applies it."""
    if "cnn" not in t.backbones or not issubclass(t.kind.settings_type, ClassifierSettings):
        return
    dataset = t.blobs()
    data = to_train_data(t.name, dataset, labels=6)
    if dataset.inputs != "images" or t.kind.declines(data.task, "cnn"):
        return

    def trained_with(share: float) -> np.ndarray:
        with seeded(0, CPU):
            method = build(t.name, data, "cnn", scale=0.02, strong=share)
            stages = method.stages(with_labelled_augmentation(data, method))
            list(train(method, stages, TrainState()))
        return predict_rows(method, dataset.x_test)

    require(
        not np.array_equal(trained_with(0.0), trained_with(1.0)),
        "the setting strong has no effect: pass the labelled batch through a LabelledAugment",
    )


def weights_open_again(t: Subject) -> None:
    again = unpack(*pack(t.trained, build(t.name, t.data, t.backbone).state_dict()))
    require(
        np.array_equal(predict_rows(again, t.x), predict_rows(t.trained, t.x)),
        "the saved model predicts otherwise: build all that predict needs in __init__",
    )


def takes_any_shape_or_declines(t: Subject) -> None:
    for backbone in t.backbones:
        for shape, classes in SHAPES:
            dataset = t.blobs(shape, classes)
            data = to_train_data(t.name, dataset, labels=classes)
            in_scope = dataset.inputs in inputs_of(t.kind)
            if in_scope and not t.kind.declines(data.task, backbone):
                method = fit(t.name, data, backbone=backbone, scale=0.02)
                predict_rows(method, dataset.x_test)
                with evaluating(method):
                    pictures = method.pictures(data)
                fits = all(grid.shape[2:] == shape for grid in pictures.values())
                require(fits, f"its pictures are not grids of {shape}")
                generates = "generator" in t.kind.info.components
                require("samples" in pictures or not generates, "its generator gives no samples")


def static_steps_are_static(t: Subject) -> None:
    data = to_train_data(t.name, t.blobs(), labels=6)
    for backbone in t.backbones:
        method = build(t.name, data, backbone)
        for stage in method.stages(data):
            if stage.static:
                found = "; ".join(sorted(static_faults(method, stage)))
                require(not found, f"stage {stage.name!r} cannot be replayed on a GPU: {found}")
            else:
                stage.step(torch.tensor(0.5))


def runs_on_a_pretend_gpu(t: Subject) -> None:
    """It takes a real GPU's path: graphs, predictions, pictures, a checkpoint and weights."""
    dataset = t.blobs()
    for backbone in t.backbones:
        with fake_gpu() as gpu, seeded(0, gpu):
            data = to_train_data(t.name, dataset, labels=6, device=str(gpu))
            method = build(t.name, data, backbone, scale=1e-6)
            keys, position = list(method.state_dict()), TrainState()
            list(train(method, method.stages(data), position, stepper=graph_stepper))
            predict_rows(method, dataset.x_test)
            predict_examples(method, data)
            with evaluating(method):
                method.pictures(data)
            restore_checkpoint(method, dump_checkpoint(method, Header(position=position)))
            pack(method, keys)


CLAUSES: tuple[Callable[[Subject], None], ...] = (
    learns,
    repeats_and_resumes_exactly,
    predicts_each_row_on_its_own,
    uses_unlabelled_rows_as_declared,
    every_loss_term_has_a_gradient,
    labelled_images_get_strong_augmentation,
    weights_open_again,
    takes_any_shape_or_declines,
    static_steps_are_static,
    runs_on_a_pretend_gpu,
)


def faults(name: str) -> dict[str, str | None]:
    """The clauses on each of the method's problems. Those of the later ones say which."""
    first, *others = problems_of(registered()[name])
    found = _faults(Subject(name, first))

    # A warning, not a fault: a term that is slight in so short a run may matter in a long one.
    if not (found["learns"] or found["every loss term has a gradient"]):
        for term, share in negligible_terms(name).items():
            log.warning(
                "the %s term never has more than %.2g%% of any parameter's gradient, so it may do "
                "nothing. Raise its weight, or train a control without it.", term, 100 * share,
            )  # fmt: skip
    for problem in others:
        on_it = _faults(Subject(name, problem))
        found |= {f"{clause} ({problem})": fault for clause, fault in on_it.items()}
    return found


def _faults(trial: Subject) -> dict[str, str | None]:
    return {clause.__name__.replace("_", " "): _fault(clause, trial) for clause in CLAUSES}


def _fault(clause: Callable[[Subject], None], trial: Subject) -> str | None:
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
