"""The base of the GANs: several players, each with an optimiser and a loss of its own."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn

from methods.base import Stage, Terms
from methods.data import TrainData
from methods.ema import EMAMethod
from methods.optim import Adam
from methods.pictures import COLUMNS, grid


class Player(NamedTuple):
    """With a rate of its own, a player also has the momentum 0.5 that GANs usually take."""

    networks: list[nn.Module]
    lr: float | None = None


class Game(EMAMethod):
    """Player "C" holds the classifier. With `pretrain_steps` it first trains on `alone`."""

    generator: nn.Module

    def players(self) -> dict[str, Player]:
        """In the order of their moves: one whose gradient passes through another moves first."""
        raise NotImplementedError

    def losses(self, data: TrainData, progress: Tensor) -> dict[str, Terms]:
        """Each player's terms. A term moves only its own player's networks."""
        raise NotImplementedError

    def alone(self, data: TrainData, overall: Tensor) -> Terms:
        raise NotImplementedError

    def preparations(self, data: TrainData) -> list[Stage]:
        """Stages just before the game."""
        return []

    @property
    def early(self) -> float:
        """The share of C's updates that come before the game; it has one schedule over all."""
        before = getattr(self.settings, "pretrain_steps", 0)
        return before / (before + self.settings.steps)

    def overall(self, progress: Tensor) -> Tensor:
        return self.early + (1 - self.early) * progress if self.early else progress

    def averaging(self, step: Callable[[Tensor], Terms]) -> Callable[[Tensor], Terms]:
        update = self.ema.updater(self.classifier)

        def both(progress: Tensor) -> Terms:
            terms = step(progress)
            update()
            return terms

        return both

    def stages(self, data: TrainData) -> list[Stage]:
        s, adams = self.settings, {}
        for name, (networks, lr) in self.players().items():
            own = s if lr is None else s.model_copy(update={"beta1": 0.5})
            adams[name] = Adam(nn.ModuleList(networks).parameters(), own, lr)
        self.optimisers = nn.ModuleDict(adams)
        shared = getattr(s, "shared_pass", True)

        def pretrain(progress: Tensor) -> Terms:
            overall = self.early * progress
            return adams["C"].minimise(self.alone(data, overall), overall)

        def play(progress: Tensor) -> Terms:
            log: Terms = {}
            losses = self.losses(data, progress) if shared else None
            for name in adams if shared else reversed(adams):
                terms = (losses or self.losses(data, progress))[name]
                at = self.overall(progress) if name == "C" else progress
                log |= adams[name].minimise(terms, at, keep_graph=shared)
            return log

        first = (
            [Stage("pretrain", s.pretrain_steps, self.averaging(pretrain))] if self.early else []
        )
        game = Stage("game" if self.early else "train", s.steps, self.averaging(play))
        return [*self.calibration(data), *first, *self.preparations(data), game]

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        return {"samples": grid(self.generator(COLUMNS**2))}
