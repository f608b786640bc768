"""Our M2 beside a textbook loop and beside Pyro: python -m benchmark.speed.rivals [DEVICE [bf16]]

All three have the paper's networks, sum over all classes, and take batches of 1 labelled and 499
unlabelled rows from data that is already on the device. bf16 is for our first row alone.
"""

import importlib.util
import math
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmark.planning.grid import build_grid
from benchmark.speed.clock import rates
from benchmark.speed.steps import step_to_time
from benchmark.suite.model import load_suite
from benchmark.train.build import conditions, set_up
from benchmark.train.environment import device_name
from benchmark.train.inductor import has_compiler
from benchmark.train.loop import eager_stepper
from methods import TrainData
from methods.vae.m2 import M2Settings

SECONDS = 5.0


class Textbook(nn.Module):
    """M2 as tutorials write it: K copies of each unlabelled row, joined to one-hot labels."""

    def __init__(self, data: TrainData, s: M2Settings) -> None:
        super().__init__()
        self.data, self.s, self.k = data, s, data.task.classes
        pixels = math.prod(data.task.shape)

        def net(inputs: int, outputs: int) -> nn.Module:
            width = s.widths[0]
            return nn.Sequential(nn.Linear(inputs, width), nn.Softplus(), nn.Linear(width, outputs))

        self.classifier = net(pixels, self.k)
        self.encoder = net(pixels + self.k, 2 * s.z)
        self.decoder = net(s.z + self.k, pixels)
        self.to(data.device)

    def batch(self) -> tuple[Tensor, Tensor, Tensor]:
        x, y = self.data.labelled(self.s.labelled_batch)
        u = self.data.unlabelled(self.s.unlabelled_batch)
        return x.flatten(1).bernoulli(), F.one_hot(y, self.k).float(), u.flatten(1).bernoulli()

    def bound(self, x: Tensor, y: Tensor) -> Tensor:
        mean, log_var = self.encoder(torch.cat([x, y], 1)).chunk(2, 1)
        z = mean + (log_var / 2).exp() * torch.randn_like(mean)
        logits = self.decoder(torch.cat([z, y], 1))
        nll = F.binary_cross_entropy_with_logits(logits, x, reduction="none").sum(1)
        return nll + (mean**2 + log_var.exp() - log_var - 1).sum(1) / 2 + math.log(self.k)

    def loss(self) -> Tensor:
        return self.objective(*self.batch())

    def objective(self, x: Tensor, y: Tensor, u: Tensor) -> Tensor:
        every = torch.eye(self.k, device=u.device).repeat(len(u), 1)
        bounds = self.bound(u.repeat_interleave(self.k, 0), every).view(len(u), self.k)
        log_q = self.classifier(u).log_softmax(1)
        return (
            self.s.labelled_weight * self.bound(x, y).mean()
            + (log_q.exp() * (bounds + log_q)).sum(1).mean()
            + self.s.alpha * F.cross_entropy(self.classifier(x), y)
        )


def textbook_step(net: Textbook, compiled: bool = False) -> Callable[[], None]:
    """If `compiled`, with torch.compile and the fused Adam."""
    optimiser = torch.optim.Adam(net.parameters(), net.s.lr, fused=compiled or None)
    mode = "reduce-overhead" if net.data.device.type == "cuda" else None  # CUDA graphs, like ours
    objective = torch.compile(net.objective, mode=mode) if compiled else net.objective

    def step() -> None:
        optimiser.zero_grad()
        objective(*net.batch()).backward()
        optimiser.step()

    return step


def pyro_step(net: Textbook, compiled: bool = False) -> Callable[[], float]:
    """One SVI update for all three terms, with the class enumerated in parallel.

    If `compiled`, with Pyro's ELBO for torch's JIT.
    """
    import pyro
    from pyro import distributions as dist
    from pyro import poutine

    pyro.enable_validation(False)
    s, sample = net.s, pyro.sample

    prefix = "compiled" if compiled else "eager"  # Pyro has one store for all parameters

    def joined(a: Tensor, y: Tensor) -> Tensor:
        return torch.cat([a.expand(*y.shape[:-1], -1), y], -1)

    def generate(tag: str, x: Tensor, y: Tensor | None, weight: float) -> None:
        with pyro.plate(tag, len(x), dim=-1), poutine.scale(scale=weight / len(x)):
            drawn = sample(f"{tag} y", dist.OneHotCategorical(logits=x.new_zeros(net.k)), obs=y)
            z = sample(f"{tag} z", dist.Normal(x.new_zeros(s.z), 1).to_event(1))
            sample(
                f"{tag} x", dist.Bernoulli(logits=net.decoder(joined(z, drawn))).to_event(1), obs=x
            )

    def infer(tag: str, x: Tensor, y: Tensor | None, weight: float) -> None:
        with pyro.plate(tag, len(x), dim=-1), poutine.scale(scale=weight / len(x)):
            if y is None:
                q_y = dist.OneHotCategorical(logits=net.classifier(x))
                y = sample(f"{tag} y", q_y, infer={"enumerate": "parallel", "expand": True})
            mean, log_var = net.encoder(joined(x, y)).chunk(2, -1)
            sample(f"{tag} z", dist.Normal(mean, (log_var / 2).exp()).to_event(1))

    def model(x: Tensor, y: Tensor, u: Tensor) -> None:
        pyro.module(prefix, net)
        generate("labelled", x, y, s.labelled_weight)
        generate("unlabelled", u, None, 1.0)
        pyro.factor("classification", -s.alpha * F.cross_entropy(net.classifier(x), y))

    def guide(x: Tensor, y: Tensor, u: Tensor) -> None:
        infer("labelled", x, y, s.labelled_weight)
        infer("unlabelled", u, None, 1.0)

    estimator = pyro.infer.JitTraceEnum_ELBO if compiled else pyro.infer.TraceEnum_ELBO
    elbo = estimator(max_plate_nesting=1, ignore_jit_warnings=True)
    svi = pyro.infer.SVI(model, guide, pyro.optim.PyroOptim(torch.optim.Adam, {"lr": s.lr}), elbo)
    return lambda: svi.step(*net.batch())


def main(device: str = "auto", precision: str = "fp32") -> None:
    request = load_suite(
        methods="m2", budget="paper", no_supervised=True, device=device, precision=precision
    )
    (job,) = build_grid(request).jobs
    with conditions(job):
        method, data = set_up(job)
        stage = method.stages(data)[-1]
        step, _, notes = step_to_time(job, method, stage)
        for note in notes:
            print(note, file=sys.stderr)
        steps: dict[str, Callable[[], object]] = {
            "semibench": partial(step, 0.5),
            "semibench --eager": partial(eager_stepper(method, stage), 0.5),
        }
        rivals: dict[str, Callable[[Textbook, bool], Callable[[], object]]]
        rivals = {"textbook": textbook_step}
        if importlib.util.find_spec("pyro"):
            rivals["pyro"] = pyro_step
        else:
            print("Pyro is left out: install semibench's `pyro` extra.", file=sys.stderr)
        for name, rival in rivals.items():
            steps[name] = rival(Textbook(data, method.settings), False)
            if has_compiler(job.device):
                steps[f"{name}, compiled"] = rival(Textbook(data, method.settings), True)
        found = rates(steps, data.device, SECONDS)
    print(f"Paper-size M2 on {job.spec.dataset}, {device_name(job.device)}")
    for name, rate in found.items():
        ratio, minutes = found["semibench"] / rate, stage.steps / rate / 60
        print(f"{name:20}{rate:9.2f} steps/s{minutes:8.1f} min in all; ours is {ratio:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
