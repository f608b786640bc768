"""bf16 reaches the layers' products, and nothing else."""

import pytest
import torch
from support import CPU, METHODS, build, training_data

import benchmark
from benchmark.planning.grid import build_grid
from benchmark.train.execute import execute
from benchmark.train.loop import eager_stepper, seeded
from benchmark.train.precision import in_bf16
from benchmark.train.step_check import try_steps
from methods import Stage
from methods.networks.likelihoods import Bernoulli
from methods.registry import registered


def test_a_likelihood_of_bf16_logits_is_taken_in_float32():
    layer, z, x = torch.nn.Linear(20, 784), 5 * torch.randn(8, 20), torch.rand(8, 784)

    def step(progress):
        logits = layer(z)
        return {"logits": logits, "nll": Bernoulli(784, False).nll(logits, x)}

    found = in_bf16(Stage("train", 1, step)).step(None)
    logits = found["logits"].double()
    assert torch.equal(logits, logits.bfloat16().double()) and not torch.equal(logits, layer(z))
    exact = (torch.nn.functional.softplus(logits) - logits * x).sum(1)
    assert (found["nll"] - exact).abs().max() < 1e-3


@pytest.mark.parametrize("name", [name for name in METHODS if registered()[name].tf32])
def test_every_static_stage_has_nearly_its_float32_terms(name):
    with seeded(0, CPU):
        data = training_data(name)
        method = build(name, data, scale=1e-6)
        for stage in method.stages(data):
            if stage.static:
                exact, rounded = (
                    try_steps(method, eager_stepper(method, s)).terms
                    for s in (stage, in_bf16(stage))
                )
                assert rounded.dtype == torch.float32 and not torch.equal(rounded, exact)
                first = len(exact) // 3
                assert (rounded - exact)[:first].norm() < 0.05 * exact[:first].norm()
            stage.step(torch.tensor(0.5))


def test_a_method_that_needs_float32_keeps_it_and_says_so(caplog):
    def files(precision):
        suite = benchmark.load_suite(
            "smoke", methods="vat", datasets="digits", scale=0.1, precision=precision
        )
        return list(execute(build_grid(suite).jobs[0]))[-1].files

    assert files("bf16") == files("fp32") and "bf16 has no effect on vat" in caplog.text
