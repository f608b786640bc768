"""A small autoregressive density over a row's features (Germain and others, 2015)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods.data import Task
from methods.networks.layers import Pixels


class Autoregressive(nn.Module):
    """Each feature is predicted from those before it: Bernoulli pixels, or unit Gaussians."""

    sees: Tensor

    def __init__(self, task: Task, min_sd: float, width: int) -> None:
        super().__init__()
        self.pixels, self.images = Pixels(task, min_sd), task.kind != "vector"
        size = self.pixels.size
        self.hidden, self.output = nn.Linear(size, width), nn.Linear(width, size)
        sees = torch.arange(size) < torch.linspace(1, max(1, size - 1), width)[:, None]
        self.register_buffer("sees", sees.float(), persistent=False)

    def conditionals(self, x: Tensor) -> Tensor:
        h = F.linear(x, self.hidden.weight * self.sees, self.hidden.bias).relu()
        return F.linear(h, self.output.weight * (1 - self.sees.T), self.output.bias)

    def forward(self, x: Tensor) -> Tensor:
        """log p(x), up to a constant, with a gradient in x."""
        x = self.pixels(x)
        guess = self.conditionals(x)
        return (x * guess - F.softplus(guess) if self.images else -(x - guess).square() / 2).sum(1)
