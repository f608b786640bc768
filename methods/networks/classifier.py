"""The shared classifier on each backbone, and the kinds of forward pass that methods take."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from methods.augment.swap import ColumnSwap
from methods.augment.weak import WeakAugment
from methods.data import Task
from methods.networks.architectures import cnn, cnn6, wrn
from methods.networks.backbones import added_backbones, is_pretrained, like
from methods.networks.layers import ACTIVATIONS, Noise, Pixels, WeightNormLinear
from methods.networks.pretrained import pretrained
from methods.settings import Backbone, ClassifierSettings


class InputNoise(Noise):
    """Swap noise, then dropout and Gaussian noise, on `size` of the task's features."""

    def __init__(self, task: Task, size: int, s: ClassifierSettings) -> None:
        super().__init__(size, s.input_noise, s.input_dropout)
        self.swap_rate = s.swap_noise
        if self.swap_rate:
            self.swap = ColumnSwap(task, size)

    def forward(self, x: Tensor) -> Tensor:
        if self.training and self.swap_rate:
            x = self.swap(x, self.swap_rate)
        return super().forward(x)


class Classifier(nn.Module):
    """logits = head(top(trunk(x))). In training the trunk augments and noises its input.

    The trunk ends in `trunk_width` pre-activations, where a method may add another input.
    """

    def __init__(self, trunk: nn.Module, trunk_width: int, top: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.trunk = trunk
        self.top = top
        self.head = head
        self.trunk_width = trunk_width

    def features(self, x: Tensor) -> Tensor:
        """The last hidden layer's activations."""
        return self.top(self.trunk(x))

    def last_hidden_layer(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer before its noise, and after it, which gives the `features`."""
        *layers, noise = self.top.children()
        h = self.trunk(x)
        for layer in layers:
            h = layer(h)
        return h, noise(h)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))

    def augment(self, x: Tensor) -> Tensor:
        """The weak augmentation that `forward` would apply, if this backbone has any."""
        first = next(self.trunk.children(), None)
        return first(x) if isinstance(first, WeakAugment) else x

    def features_preaugmented(self, x: Tensor) -> Tensor:
        """The features of inputs that the caller has augmented, and perhaps mixed or perturbed."""
        for layer in self.trunk.children():
            if not isinstance(layer, WeakAugment):
                x = layer(x)
        return self.top(x)

    def forward_preaugmented(self, x: Tensor) -> Tensor:
        """The logits of inputs that the caller has augmented."""
        return self.head(self.features_preaugmented(x))

    def forward_without_noise(self, x: Tensor) -> Tensor:
        """Logits without noise or augmentation, normalised in training by the batch's statistics.

        The running statistics are those of noisy or augmented inputs. Targets made with them are
        biased towards some classes, and training on such targets merges classes.
        """
        with self.without_noise():
            return self.forward_preaugmented(x)

    def without_noise(self) -> AbstractContextManager[None]:
        noise_layers = nn.ModuleList(layer for layer in self.modules() if isinstance(layer, Noise))
        return eval_mode(noise_layers)


def forward_concat(network: Callable[[Tensor], Tensor], *batches: Tensor) -> Sequence[Tensor]:
    """The outputs for each batch, from one pass in which they share batch statistics."""
    return network(torch.cat(batches)).split([len(batch) for batch in batches])


@contextmanager
def frozen_statistics(network: nn.Module) -> Iterator[None]:
    """Each pass is normalised by its own batch, and leaves the running statistics alone."""
    layers = [m for m in network.modules() if isinstance(m, _BatchNorm) and m.track_running_stats]
    for layer in layers:
        layer.track_running_stats = False
    try:
        yield
    finally:
        for layer in layers:
            layer.track_running_stats = True


@contextmanager
def eval_mode(network: nn.Module) -> Iterator[None]:
    """No noise, augmentation or batch statistics. Afterwards each module has its own mode again."""
    modes = [(module, module.training) for module in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


@contextmanager
def eval_no_grad(network: nn.Module) -> Iterator[None]:
    """A context like `eval_mode`, without gradients too."""
    with eval_mode(network), torch.no_grad():
        yield


def build_classifier(task: Task, settings: ClassifierSettings, backbone: Backbone) -> Classifier:
    """The classifier on a backbone, whether built in, pretrained or registered."""
    if backbone == "mlp":
        return _mlp(task, settings)
    if is_pretrained(backbone):
        classifier = convolutional(task, settings, *pretrained(task, settings, backbone))
        classifier.top.set_submodule("0", nn.Identity())  # no ReLU: its features are final
        return classifier
    if added := added_backbones().get(backbone):
        network, width = added.build(task)
        build = convolutional if like(backbone) == "cnn" else _around
        return build(task, settings, [network], width)
    layers, width = {"cnn": cnn, "cnn6": cnn6, "wrn": wrn}[backbone](task)
    return convolutional(task, settings, layers, width)


def convolutional(
    task: Task, s: ClassifierSettings, layers: list[nn.Module], width: int
) -> Classifier:
    """A classifier around `layers`, which take images to `width` pre-activations."""
    return _around(task, s, layers, width, WeakAugment(task, enabled=s.augment))


def _around(
    task: Task, s: ClassifierSettings, layers: list[nn.Module], width: int, *first: nn.Module
) -> Classifier:
    noise = InputNoise(task, math.prod(task.shape), s)
    trunk = nn.Sequential(*first, noise, *layers)
    top = nn.Sequential(nn.ReLU(), Noise(width, s.hidden_noise, s.dropout))
    return Classifier(trunk, width, top, nn.Linear(width, task.classes))


def _mlp(task: Task, s: ClassifierSettings) -> Classifier:
    pixels = Pixels(task, s.min_sd)
    linear = WeightNormLinear if s.norm == "weight" else nn.Linear
    layers: list[nn.Module] = []
    for inputs, width in pairwise([pixels.size, *s.widths]):
        layers.append(linear(inputs, width))
        if s.norm in ("batch", "affine"):
            layers.append(nn.BatchNorm1d(width, affine=s.norm == "affine"))
        layers += [ACTIVATIONS[s.activation](), Noise(width, s.hidden_noise, s.dropout)]
    trunk = nn.Sequential(pixels, InputNoise(task, pixels.size, s), layers[0])
    head: nn.Module = (
        WeightNormLinear(s.widths[-1], task.classes, train_scale=True)
        if s.norm == "weight"
        else nn.Linear(s.widths[-1], task.classes)
    )
    if s.norm == "affine":
        head = nn.Sequential(head, nn.BatchNorm1d(task.classes))
    return Classifier(trunk, s.widths[0], nn.Sequential(*layers[1:]), head)
