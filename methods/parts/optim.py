"""Optimiser and weight averaging as modules: all their state is buffers, updated in place."""

import copy
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from methods.parts.schedules import trapezoid
from methods.settings import Settings


class Adam(nn.Module):
    """torch's fused Adam, with the rate scheduled on the device. `lr` overrides the settings'."""

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        settings: Settings,
        lr: float | None = None,
    ) -> None:
        super().__init__()
        self.targets: list[Tensor] = [p for p in parameters if p.requires_grad]
        self.settings = settings
        self.lr = settings.lr if lr is None else lr
        self.means = self._state("mean", [torch.zeros_like(p) for p in self.targets])
        self.squares = self._state("square", [torch.zeros_like(p) for p in self.targets])
        self.counts = self._state("count", [p.new_zeros(()) for p in self.targets])

    def _state(self, name: str, tensors: list[Tensor]) -> list[Tensor]:
        for index, tensor in enumerate(tensors):
            self.register_buffer(f"{name}{index}", tensor)
        return tensors

    def minimise(
        self, terms: dict[str, Tensor], progress: Tensor, keep_graph: bool = False
    ) -> dict[str, Tensor]:
        """One update of this optimiser's parameters alone. Returns the terms, detached."""
        s = self.settings
        total = torch.stack(list(terms.values())).sum()
        raw = torch.autograd.grad(
            total, self.targets, retain_graph=keep_graph, materialize_grads=True
        )
        with torch.no_grad():
            # The fused kernel walks memory, so a gradient must be laid out like its parameter.
            grads = [
                g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
                for g, p in zip(raw, self.targets, strict=True)
            ]
            if s.max_norm:
                shrink = (s.max_norm / nn.utils.get_total_norm(grads)).clamp(max=1)
                grads = [g * shrink for g in grads]
            # The kernels behind torch.optim.Adam, whose wrapper takes seconds to import a compiler.
            kernel = torch._fused_adamw_ if s.decoupled else torch._fused_adam_
            torch._foreach_add_(self.counts, 1)
            kernel(
                self.targets, grads, self.means, self.squares, [], self.counts,
                lr=self.lr * trapezoid(progress, s.warmup, s.decay, s.final_lr),
                beta1=s.beta1, beta2=0.999, eps=1e-8, weight_decay=s.weight_decay,
                amsgrad=False, maximize=False,
            )  # fmt: skip
        return {name: term.detach() for name, term in terms.items()}


class Averaged(nn.Module):
    """An exponential moving average of a network, which is a plain mean until its horizon fills."""

    count: Tensor

    def __init__(self, network: nn.Module, horizon: float) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)
        self.horizon = max(horizon, 1.0)
        self.register_buffer("count", torch.zeros(()))

    def following(self, network: nn.Module) -> Callable[[], None]:
        """The function that moves the average one step towards `network`."""
        states = zip(self.network.state_dict().values(), network.state_dict().values(), strict=True)
        pairs = [(mean, new) for mean, new in states if mean.is_floating_point()]

        def update() -> None:
            weight = self.count.add_(1).clamp(max=self.horizon).reciprocal()
            for mean, new in pairs:
                mean.lerp_(new, weight)

        return update

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)
