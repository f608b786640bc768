"""Abbasnejad, Dick and van den Hengel (2017): a Dirichlet-process mixture of VAEs.

a base VAE fits all rows; repeat: draw each row's component c, then fit each VAE to its own rows
P(c = k) is proportional to n_k exp(ELBO_k(x)), and P(new) to alpha exp(ELBO_base(x))
a new VAE starts as a copy of the base, and one that loses all its rows is closed
then, on the labels: loss = mean -log sum_k p(c = k|x) softmax(expert_k(code_k(x)))_y
"""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from methods.base import Method, Stage, Terms
from methods.data import Task, TrainData
from methods.info import SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE, Info, cite
from methods.networks.classifier import eval_no_grad
from methods.networks.components import random_state
from methods.networks.layers import Pixels
from methods.networks.likelihoods import likelihood_for
from methods.optim import Adam
from methods.pictures import COLUMNS, MAX_ROWS, grid
from methods.registry import register
from methods.schedules import in_rounds
from methods.settings import AS_PUBLISHED, Backbone, Batch, Settings, Widths
from methods.vae._bank import Bank, Stacked


class InfiniteSettings(Settings):
    steps: PositiveInt = 5000
    """Updates of the mixture, over all its sweeps."""
    lr: PositiveFloat = 6e-3
    base_steps: PositiveInt = 500
    """Updates before the first sweep."""
    expert_steps: PositiveInt = 300
    """Updates of the classifier."""
    sweeps: PositiveInt = 20
    """Gibbs sweeps over the assignments."""
    sweep_rows: PositiveInt = 12_000
    """Most unlabelled rows in a sweep; each draws them afresh."""
    initial: PositiveInt = 20
    """Components at the first sweep."""
    capacity: PositiveInt = 24
    """Most components at any time."""
    concentration: PositiveFloat = 2.0
    """The Dirichlet process's alpha."""
    component_batch: Batch = 24
    """Rows per VAE per step."""
    z: PositiveInt = 6
    """Size of each VAE's code."""
    vae_widths: Widths = (48,)
    """Hidden layers of each encoder; the decoders mirror them."""
    gate_temperature: PositiveFloat = 5.0
    """Divides the log-probabilities of the components in the classifier's gate."""
    l2: NonNegativeFloat = 0.01
    """Penalty on the experts' weights."""


@register
class InfiniteVAE(Method):
    name = "infinite_vae"
    info = Info(
        title="Infinite VAE",
        family="vae",
        idea="Let a Dirichlet process share the rows among VAEs, and gate experts by them.",
        assumption="clusters: rows that one small VAE explains share a class",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "The process is truncated at `capacity`, and starts from k-means on the base VAE's "
            "codes. A sweep draws all its rows' assignments at once, from the last sweep's counts, "
            "and those that choose a new component share one.",
            "The ELBO at the posterior mean stands in for the likelihood. The experts are linear.",
            "paper: the authors' recipe is not known; this is the quick one, larger and longer.",
            SECONDARY_SOURCE_NOTE,
        ),
        **cite(
            "Abbasnejad, M. Ehsan; Dick, Anthony; van den Hengel, Anton",
            "Infinite Variational Autoencoder for Semi-Supervised Learning",
            "CVPR",
            2017,
        ),
    )
    settings_type = InfiniteSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"base_steps": 60, "steps": 60, "sweeps": 2, "expert_steps": 50, "lr": 0.02},
        "paper": AS_PUBLISHED | {
            "base_steps": 5000, "steps": 100_000, "sweeps": 100, "sweep_rows": 100_000, "lr": 1e-3,
            "capacity": 50, "vae_widths": (100,), "z": 10, "component_batch": 64,
        },
    }  # fmt: skip
    counts: Tensor
    """Rows per member of the bank. Member 0 is the base VAE, which has them all."""
    members: Tensor

    def __init__(self, settings: InfiniteSettings, task: Task, backbone: Backbone) -> None:
        super().__init__(settings, task, backbone)
        s, self.pixels = settings, Pixels(task, settings.min_sd)
        likelihood = likelihood_for(task, self.pixels.size, binarise=False)
        self.bank = Bank(s.capacity + 1, self.pixels.size, s.vae_widths, s.z, likelihood)
        self.experts = Stacked(s.capacity, [s.z, task.classes])
        self.register_buffer("counts", torch.zeros(s.capacity + 1))

    def stages(self, data: TrainData) -> list[Stage]:
        s, size = self.settings, min(self.settings.sweep_rows, self.task.n_unlabelled)
        self.counts[0] = size
        rows = torch.randperm(self.task.n_unlabelled)[:size].to(data.device)
        self.register_buffer("members", rows.repeat(s.capacity + 1, 1))
        self.vae_optimiser = Adam(self.bank.parameters(), s)
        self.optimiser = Adam(self.experts.parameters(), s, lr=10 * s.lr)

        def fit(before: int, steps: int) -> Stage:
            def step(progress: Tensor) -> Terms:
                overall = (before + steps * progress) / (s.base_steps + s.steps)
                return self.vae_optimiser.minimise(self.vae_terms(data), overall)

            return Stage("autoencode", steps, step, predicts=False)

        def classify(progress: Tensor) -> Terms:
            return self.optimiser.minimise(self.loss(data, progress), progress)

        stages = [fit(0, before := s.base_steps)]
        for steps in in_rounds(s.steps, s.sweeps):
            stages += [Stage.once("sweep", lambda: self.sweep(data)), fit(before, steps)]
            before += steps
        return [*stages, Stage("experts", s.expert_steps, classify)]

    def vae_terms(self, data: TrainData) -> Terms:
        places = torch.rand(len(self.counts), self.settings.component_batch, device=data.device)
        rows = self.members.gather(1, (places * self.counts[:, None]).long())
        x = self.pixels(data.unlabelled_at(rows.flatten())).unflatten(0, rows.shape)
        in_use = self.counts > 0
        return {"bound": -(self.bank.bounds(x)[0].mean(1) * in_use).sum() / in_use.sum()}

    def assignment_logits(self, x: Tensor) -> Tensor:
        """A column per member; the first stands for a new component, if there is room for one."""
        room = self.settings.concentration * (self.counts == 0).any()
        prior = torch.cat([room[None], self.counts[1:]])
        return prior.log() + self.bank.bounds(self.pixels(x))[0].T

    def sweep(self, data: TrainData) -> None:
        rows = torch.randperm(self.task.n_unlabelled)[: self.members.shape[1]].to(data.device)
        stored, closed = data.x_unlabelled[rows], (self.counts == 0).nonzero()[:, 0]
        with eval_no_grad(self.bank):
            if self.counts[1:].any():
                choice = data.mapped(self.assignment_logits, stored).softmax(1).multinomial(1)[:, 0]
                choice[choice == 0] = closed[0] if len(closed) else 0
            else:
                choice = 1 + self.clusters(data.mapped(self.base_codes, stored))
        self.bank.copy_first(closed)
        for member in range(len(self.counts)):
            own = rows[choice == member] if member else rows
            self.members[member, : len(own)], self.counts[member] = own, len(own)

    def base_codes(self, x: Tensor) -> Tensor:
        return self.bank.bounds(self.pixels(x))[1][0]

    def clusters(self, codes: Tensor) -> Tensor:
        from sklearn.cluster import KMeans

        count = min(self.settings.initial, self.settings.capacity, len(codes))
        found = KMeans(count, random_state=random_state()).fit_predict(codes.cpu().numpy())
        return torch.from_numpy(found).to(codes.device)

    def log_predict(self, x: Tensor) -> Tensor:
        with eval_no_grad(self.bank):
            bounds, codes = self.bank.bounds(self.pixels(x))
        gate = (self.counts[1:, None].log() + bounds[1:]) / self.settings.gate_temperature
        return (gate.log_softmax(0)[..., None] + self.experts(codes[1:]).log_softmax(2)).logsumexp(
            0
        )

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        x, y = data.labelled(self.settings.labelled_batch)
        penalty = self.settings.l2 / 2 * self.experts.weights[0].square().sum()
        return {"cross_entropy": F.nll_loss(self.log_predict(x), y), "l2": penalty}

    def predict(self, x: Tensor) -> Tensor:
        return self.log_predict(x).exp()

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        """A row for each of the largest components."""
        z = torch.randn(len(self.counts), COLUMNS, self.settings.z, device=data.device)
        shown = 1 + self.counts[1:].topk(min(MAX_ROWS, int(self.counts[1:].count_nonzero())))[1]
        means = self.bank.likelihood.mean(self.bank.decoders(z)[shown].flatten(0, 1))
        return {"samples": grid(self.pixels.restore(means))}
