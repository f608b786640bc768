"""Distribution alignment (Berthelot and others, 2020), and the running means that it needs."""

from torch import Tensor, nn
from torch.nn import functional as F

import methods
from methods.training.fixmatch_base import MatchSettings

ALIGNMENT_NOTE = "The running means are EMAs, whose horizon is a share of the run (`memory`)."


class AlignmentSettings(MatchSettings):
    align: bool = True
    """Apply distribution alignment to q."""
    memory: methods.Share = 0.01
    """Horizon of the running means, as a share of the steps."""


class RunningMean(nn.Module):
    """An EMA of what it is called with. Make it in `stages`."""

    mean: Tensor

    def __init__(self, start: Tensor, s: AlignmentSettings) -> None:
        super().__init__()
        self.weight = 1 / max(1, s.memory * s.steps)
        self.register_buffer("mean", start.clone())

    def forward(self, value: Tensor) -> Tensor:
        return self.mean.lerp_(value, self.weight)


def align(q: Tensor, mean_q: Tensor, target: Tensor | float = 1.0) -> Tensor:
    """normalise(q * target / mean q). The default target is uniform."""
    return F.normalize(q * target / (mean_q + 1e-6), p=1)
