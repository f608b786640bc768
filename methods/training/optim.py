"""Optimisers as modules: all their state is buffers, updated in place.

That is what lets a run resume exactly and a step be replayed on a GPU.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, cast

import torch
from torch import Tensor, nn

from methods.settings import OptimiserSettings, Settings
from methods.training.schedules import geometric, trapezoid

Parameters = Iterable[nn.Parameter] | Iterable[Mapping[str, Any]]
"""Parameters or, as in torch.optim, groups: `params`, and optionally `lr` and `weight_decay`."""

Schedule = Callable[[Tensor], Tensor]
"""A further factor on the learning rate, as a function of progress."""


def set_own_lr(parameter: nn.Parameter, lr: float) -> None:
    """Gives a parameter its own peak learning rate, in whichever optimiser and group it is put."""
    vars(parameter)["own_lr"] = lr


@dataclass(frozen=True)
class _Group:
    part: slice
    """The group's place among the optimiser's `params`."""
    lr: float | None
    weight_decay: float


class Optimiser(nn.Module):
    """An optimiser whose groups all follow the settings' schedule.

    `lr` overrides the settings' learning rate. Parameters that need no gradient are left alone.

    To freeze a module, call `.requires_grad_(False).eval()` on it.
    """

    schedule: Schedule | None = None

    def __init__(
        self, parameters: Parameters, settings: OptimiserSettings, lr: float | None = None
    ) -> None:
        super().__init__()
        if lr is None:
            lr = cast(Settings, settings).lr
        self.settings = settings
        self.lr = lr
        self.params: list[Tensor] = []
        self.groups: list[_Group] = []

        given: list[Any] = list(parameters)
        grouped = any(isinstance(item, Mapping) for item in given)
        for group in given if grouped else [{"params": given}]:
            self._add_group(**group)
        if grouped and len({*map(id, self.params)}) < len(self.params):
            raise ValueError("a parameter is in more than one group")

    def _add_group(
        self,
        params: Tensor | Iterable[Tensor],
        lr: float | None = None,
        weight_decay: float | None = None,
    ) -> None:
        members = [params] if isinstance(params, Tensor) else params
        trained = [p for p in members if p.requires_grad]
        decay = self.settings.weight_decay if weight_decay is None else weight_decay
        for rate, alike in groupby(trained, lambda p: getattr(p, "own_lr", lr)):
            start = len(self.params)
            self.params += alike
            self.groups.append(_Group(slice(start, len(self.params)), rate, decay))

    def _state(self, name: str, tensors: list[Tensor]) -> list[Tensor]:
        for index, tensor in enumerate(tensors):
            self.register_buffer(f"{name}{index}", tensor)
        return tensors

    def minimise(
        self, terms: dict[str, Tensor], progress: Tensor, keep_graph: bool = False
    ) -> dict[str, Tensor]:
        """One update of this optimiser's parameters alone. Returns the terms, detached.

        Give `keep_graph=True` if another optimiser will use the same forward pass.
        """
        s = self.settings
        loss = torch.stack(list(terms.values())).sum()
        raw = torch.autograd.grad(
            loss, self.params, retain_graph=keep_graph, materialize_grads=True
        )
        with torch.no_grad():
            # A fused kernel walks memory, so a gradient must be laid out like its parameter.
            grads = [
                g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
                for g, p in zip(raw, self.params, strict=True)
            ]
            if s.max_norm:
                shrink = (s.max_norm / nn.utils.get_total_norm(grads)).clamp(max=1)
                grads = [g * shrink for g in grads]
            shape = geometric if s.geometric_decay else trapezoid
            share = shape(progress, s.warmup, s.decay, s.final_lr)
            for group in self.groups:
                lr = (self.lr if group.lr is None else group.lr) * share
                if self.schedule:
                    lr = lr * self.schedule(progress)
                self._update(group.part, grads[group.part], lr, group.weight_decay)
        return {name: term.detach() for name, term in terms.items()}

    def _update(self, part: slice, grads: list[Tensor], lr: Tensor, weight_decay: float) -> None:
        raise NotImplementedError


class Adam(Optimiser):
    """torch's fused Adam, or AdamW if the settings say `decoupled`."""

    def __init__(
        self, parameters: Parameters, settings: OptimiserSettings, lr: float | None = None
    ) -> None:
        super().__init__(parameters, settings, lr)
        self.means = self._state("mean", [torch.zeros_like(p) for p in self.params])
        self.squares = self._state("square", [torch.zeros_like(p) for p in self.params])
        self.counts = self._state("count", [p.new_zeros(()) for p in self.params])

    def _update(self, part: slice, grads: list[Tensor], lr: Tensor, weight_decay: float) -> None:
        s = self.settings
        if s.root_epsilon:
            # Once the kernel has decayed it, this is as if each squared gradient were larger by
            # root_epsilon. So their corrected mean is too.
            torch._foreach_add_(self.squares[part], s.root_epsilon * (1 - s.beta2) / s.beta2)

        # The kernels behind torch.optim.Adam, whose wrapper takes seconds to import a compiler.
        kernel = torch._fused_adamw_ if s.decoupled else torch._fused_adam_
        torch._foreach_add_(self.counts[part], 1)
        kernel(
            self.params[part], grads, self.means[part], self.squares[part], [], self.counts[part],
            lr=lr, beta1=s.beta1, beta2=s.beta2, eps=1e-8, weight_decay=weight_decay,
            amsgrad=False, maximize=False,
        )  # fmt: skip


class SGD(Optimiser):
    """torch's SGD, with the settings' `beta1` as its momentum."""

    def __init__(
        self,
        parameters: Parameters,
        settings: OptimiserSettings,
        lr: float | None = None,
        nesterov: bool = False,
        schedule: Schedule | None = None,
    ) -> None:
        super().__init__(parameters, settings, lr)
        self.nesterov = nesterov
        self.schedule = schedule
        self.velocities = self._state("velocity", [torch.zeros_like(p) for p in self.params])

    def _update(self, part: slice, grads: list[Tensor], lr: Tensor, weight_decay: float) -> None:
        momentum = self.settings.beta1
        members = zip(self.params[part], grads, self.velocities[part], strict=True)
        for parameter, grad, velocity in members:
            if weight_decay and self.settings.decoupled:
                parameter.mul_(1 - lr * weight_decay)
            elif weight_decay:
                grad = grad.add(parameter, alpha=weight_decay)
            velocity.mul_(momentum).add_(grad)
            direction = grad.add(velocity, alpha=momentum) if self.nesterov else velocity
            parameter.addcmul_(direction, lr, value=-1)
