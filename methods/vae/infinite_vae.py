"""Abbasnejad, Dick and van den Hengel (2017): a Dirichlet-process mixture of VAEs.

a base VAE fits all examples; repeat: sample each one's component c, then fit each VAE to its own
P(c = k) is proportional to n_k exp(ELBO_k(x)), and P(new) to alpha exp(ELBO_base(x))
a new VAE starts as a copy of the base, and one that loses all its examples is closed
then, on the labels: loss = mean -log sum_k p(c = k|x) softmax(expert_k(z_k(x)))_y
"""

from typing import Annotated

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import methods
from methods.info import SECONDARY_SOURCE_NOTE, SHORT_RUN_NOTE
from methods.networks.importance import draw_classes, log_p_x, log_standard_normal
from methods.networks.layers import Pixels
from methods.networks.likelihoods import Normal, likelihood_for
from methods.networks.pictures import COLUMNS, MAX_ROWS, grid
from methods.settings import AS_PUBLISHED
from methods.training.schedules import in_rounds
from methods.training.scikit import random_state
from methods.vae._bank import StackedMLP, VAEBank

EXPERT_LR_FACTOR = 10  # the experts' learning rate, as a multiple of the VAEs'


class InfiniteSettings(methods.Settings):
    steps: PositiveInt = 5000
    """Updates of the mixture, over all its sweeps."""
    lr: PositiveFloat = 6e-3
    base_steps: PositiveInt = 500
    """Updates before the first sweep."""
    expert_steps: PositiveInt = 300
    """Updates of the classifier."""
    sweeps: PositiveInt = 20
    """Gibbs sweeps over the assignments."""
    sweep_rows: PositiveInt = 30_000
    """Most unlabelled examples in a sweep; each sweep samples them afresh."""
    initial: PositiveInt = 28
    """Components at the first sweep."""
    capacity: PositiveInt = 32
    """Most components at any time."""
    concentration: PositiveFloat = 2.0
    """The Dirichlet process's alpha."""
    component_batch: methods.Batch = 24
    """Examples per VAE per step."""
    z: PositiveInt = 6
    """Size of each VAE's latent."""
    vae_widths: methods.Widths = (48,)
    """Hidden layers of each encoder; the decoders mirror them."""
    gate_temperature: Annotated[PositiveFloat, methods.Search(times=2)] = 15.0
    """The temperature of the components' log-probabilities in the classifier's gate.
    Raise it where there are more components than the labels can name."""
    l2: Annotated[NonNegativeFloat, methods.Search(times=10)] = 0.01
    """Penalty on the experts' weights."""


@methods.register
class InfiniteVAE(methods.GenerativeMethod):
    name = "infinite_vae"
    info = methods.Info(
        title="Infinite VAE",
        family="vae",
        idea="Let a Dirichlet process share the examples among VAEs, and gate experts by them.",
        assumption="clusters: examples that one small VAE explains share a class",
        components=("generator", "encoder", "classifier"),
        departures=(
            SHORT_RUN_NOTE,
            "The process is truncated at `capacity`, and starts from k-means on the base VAE's "
            "latents. A sweep samples all its assignments at once, from the last sweep's counts, "
            "and the examples that choose a new component share one.",
            "The ELBO at the posterior mean stands in for the likelihood. The experts are linear.",
            "The classifier's gate is softened by `gate_temperature`: bounds differ by so many "
            "nats that it would otherwise pick one component.",
            "paper: the authors' recipe is not known; this is the quick one, larger and longer.",
            SECONDARY_SOURCE_NOTE,
        ),
        **methods.cite(
            "Abbasnejad, M. Ehsan; Dick, Anthony; van den Hengel, Anton",
            "Infinite Variational Autoencoder for Semi-Supervised Learning",
            "CVPR",
            2017,
        ),
    )
    settings: InfiniteSettings
    backbones = ("mlp",)
    budgets = {
        "smoke": {"base_steps": 60, "steps": 60, "sweeps": 2, "expert_steps": 50, "lr": 0.02},
        "paper": AS_PUBLISHED | {
            "base_steps": 5000, "steps": 100_000, "sweeps": 100, "sweep_rows": 100_000, "lr": 1e-3,
            "capacity": 50, "vae_widths": (100,), "z": 10, "component_batch": 64,
        },
    }  # fmt: skip
    counts: Tensor
    """How many examples each VAE has. VAE 0 is the base, which has all; a closed one has none."""
    members: Tensor
    """The indices of each VAE's unlabelled examples. Only the first `counts` are valid."""

    def __init__(
        self, settings: InfiniteSettings, task: methods.Task, backbone: methods.Backbone
    ) -> None:
        super().__init__(settings, task, backbone)
        s = settings
        self.pixels = Pixels(task, s.min_sd)
        likelihood = likelihood_for(task, self.pixels.size, binarise=False)
        self.bank = VAEBank(s.capacity + 1, self.pixels.size, s.vae_widths, s.z, likelihood)
        self.experts = StackedMLP(s.capacity, [s.z, task.classes])
        self.register_buffer("counts", torch.zeros(s.capacity + 1))

    def stages(self, data: methods.TrainData) -> list[methods.Stage]:
        s = self.settings
        sweep_size = min(s.sweep_rows, self.task.n_unlabelled)
        self.counts[0] = sweep_size
        indices = torch.randperm(self.task.n_unlabelled)[:sweep_size].to(data.device)
        self.register_buffer("members", indices.repeat(s.capacity + 1, 1))
        self.vae_optimiser = methods.Adam(self.bank.parameters(), s)
        self.optimiser = methods.Adam(self.experts.parameters(), s, lr=EXPERT_LR_FACTOR * s.lr)

        def fit_vaes(steps_before: int, steps: int) -> methods.Stage:
            start = torch.tensor(steps_before, device=data.device)  # so sweeps share compiled code

            def step(progress: Tensor) -> methods.Terms:
                # One learning rate schedule spans all these stages.
                overall = (start + steps * progress) / (s.base_steps + s.steps)
                return self.vae_optimiser.minimise(self.vae_loss(data), overall)

            return methods.Stage("autoencode", steps, step, predicts=False)

        def fit_experts(progress: Tensor) -> methods.Terms:
            return self.optimiser.minimise(self.loss(data, progress), progress)

        stages = [fit_vaes(0, s.base_steps)]
        steps_before = s.base_steps
        for steps in in_rounds(s.steps, s.sweeps):
            stages.append(methods.Stage.once("sweep", lambda: self.sweep(data)))
            stages.append(fit_vaes(steps_before, steps))
            steps_before += steps
        return [*stages, methods.Stage("experts", s.expert_steps, fit_experts)]

    def vae_loss(self, data: methods.TrainData) -> methods.Terms:
        # A batch for each VAE, from its own examples.
        uniform = torch.rand(len(self.counts), self.settings.component_batch, device=data.device)
        indices = self.members.gather(1, (uniform * self.counts[:, None]).long())
        x = self.pixels(data.unlabelled_at(indices.flatten())).unflatten(0, indices.shape)

        # The negative ELBO, averaged over the open VAEs.
        elbo, _ = self.bank.elbo_and_latent(x)
        is_open = self.counts > 0
        return {"bound": -(elbo.mean(1) * is_open).sum() / is_open.sum()}

    def assignment_logits(self, x: Tensor) -> Tensor:
        """log P(c), unnormalised. The base VAE's column, the first, stands for a new component."""
        has_room = (self.counts == 0).any()
        new_component = self.settings.concentration * has_room
        prior = torch.cat([new_component[None], self.counts[1:]])
        elbo, _ = self.bank.elbo_and_latent(self.pixels(x))
        return prior.log() + elbo.T

    def sweep(self, data: methods.TrainData) -> None:
        """A Gibbs sweep: assigns each of a fresh sample of unlabelled examples to a component."""
        indices = torch.randperm(self.task.n_unlabelled)[: self.members.shape[1]].to(data.device)
        stored = data.x_unlabelled[indices]
        closed = (self.counts == 0).nonzero()[:, 0]

        with methods.eval_no_grad(self.bank):
            if self.counts[1:].any():
                logits = data.mapped(self.assignment_logits, stored)
                component = logits.softmax(1).multinomial(1)[:, 0]
                # The examples that chose a new component open the first closed VAE.
                component[component == 0] = closed[0] if len(closed) else 0
            else:
                # The first sweep has no components to choose from.
                component = 1 + self.k_means(data.mapped(self.infer_latent, stored))

        # A new VAE starts as a copy of the base.
        self.bank.copy_first(closed)
        for vae in range(len(self.counts)):
            members = indices if vae == 0 else indices[component == vae]
            self.members[vae, : len(members)] = members
            self.counts[vae] = len(members)

    def infer_latent(self, x: Tensor) -> Tensor:
        """The base VAE's posterior mean. Each component's lies in a space of its own."""
        _, z = self.bank.elbo_and_latent(self.pixels(x))
        return z[0]

    def k_means(self, z: Tensor) -> Tensor:
        """Each example's cluster."""
        from sklearn.cluster import KMeans

        count = min(self.settings.initial, self.settings.capacity, len(z))
        clusters = KMeans(count, random_state=random_state()).fit_predict(z.cpu().numpy())
        return torch.from_numpy(clusters).to(z.device)

    def log_predict(self, x: Tensor) -> Tensor:
        """log sum_k p(c = k|x) p(y|z_k(x)), over the components, which leave out the base VAE."""
        with methods.eval_no_grad(self.bank):
            elbo, z = self.bank.elbo_and_latent(self.pixels(x))
        gate_logits = (self.counts[1:, None].log() + elbo[1:]) / self.settings.gate_temperature
        log_gate = gate_logits.log_softmax(0)
        log_experts = self.experts(z[1:]).log_softmax(2)
        return (log_gate[..., None] + log_experts).logsumexp(0)

    def loss(self, data: methods.TrainData, progress: Tensor) -> methods.Terms:
        """The experts' loss, with the VAEs frozen."""
        x, y = data.labelled(self.settings.labelled_batch)
        penalty = self.settings.l2 / 2 * self.experts.weights[0].square().sum()
        return {"cross_entropy": F.nll_loss(self.log_predict(x), y), "l2": penalty}

    def predict(self, x: Tensor) -> Tensor:
        return self.log_predict(x).exp()

    def pictures(self, data: methods.TrainData) -> dict[str, Tensor]:
        """A row of samples for each of the largest components."""
        z = torch.randn(len(self.counts), COLUMNS, self.settings.z, device=data.device)
        n_open = int(self.counts[1:].count_nonzero())
        largest = 1 + self.counts[1:].topk(min(MAX_ROWS, n_open)).indices
        means = self.bank.likelihood.mean(self.bank.decoders(z)[largest].flatten(0, 1))
        return {"samples": grid(self.pixels.restore(means))}

    def component_shares(self) -> Tensor:
        """p(c), in which the base VAE has no share."""
        return F.pad(self.counts[1:] / self.counts[1:].sum(), (1, 0))

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        c = self.component_shares().multinomial(n, replacement=True)
        z = torch.randn(n, self.settings.z, device=c.device)
        return self.pixels.restore(self.bank.likelihood.sample(self.bank.decoders.chosen(z, c)))

    def reconstruct(self, x: Tensor) -> Tensor:
        """The reconstruction by each example's likeliest component."""
        elbo, z = self.bank.elbo_and_latent(self.pixels(x))
        c = (self.component_shares().log() + elbo.T).argmax(1)
        decoded = self.bank.decoders.chosen(z[c, torch.arange(len(x))], c)
        return self.pixels.restore(self.bank.likelihood.mean(decoded))

    def log_importance_weights(self, x: Tensor, draws: int) -> Tensor:
        """log p(c) p(z) p(x|c,z) / q(c|x) q(z|x,c)."""
        pixels, shares = self.pixels(x), self.component_shares()
        elbo, _ = self.bank.elbo_and_latent(pixels)
        c, log_ratio_c = draw_classes((shares.log() + elbo.T).softmax(1), shares, draws)

        encoded = self.bank.encoders(pixels.expand(self.bank.count, -1, -1))
        q_z = Normal.from_output(encoded[c, torch.arange(len(x))])
        z = q_z.sample()
        log_ratio_z = log_standard_normal(z) + q_z.nll(z)

        decoded = self.bank.decoders.chosen(z, c)
        log_p = log_p_x(x, decoded, self.bank.likelihood, self.pixels, self.task)
        return log_p + log_ratio_c + log_ratio_z
