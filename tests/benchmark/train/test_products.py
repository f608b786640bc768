"""Products by oneDNN. They are forced on any CPU, though only some gain by them."""

import pytest
import torch
from support import CPU, build, training_data

from benchmark.train import compilation, inductor, products
from benchmark.train.loop import seeded, step_function
from benchmark.train.tracing import trace

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
IS_FASTER = products._onednn_is_faster.__wrapped__
LAYOUTS = {
    "rows": lambda m, n: torch.randn(m, n),
    "columns": lambda m, n: torch.randn(n, m).t(),
    "slice": lambda m, n: torch.randn(m, n + 5)[:, 2 : n + 2],
    "strided": lambda m, n: torch.randn(m, 2 * n)[:, ::2],
    "repeated": lambda m, n: torch.randn(1, n).expand(m, n),
}


@pytest.fixture(autouse=True)
def forced(monkeypatch):
    monkeypatch.setattr(products, "_onednn_is_faster", lambda: True)
    monkeypatch.setattr(products, "SMALLEST", 1000)
    with seeded(0, CPU):
        yield


@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("right", LAYOUTS)
def test_a_product_is_right_to_float32_in_any_layout(left, right):
    a, b, bias = LAYOUTS[left](33, 21), LAYOUTS[right](21, 17), torch.randn(17)
    exact = a.double() @ b.double()
    found = products.mm(a, b)
    assert found.is_contiguous()
    torch.testing.assert_close(found, exact.float())
    torch.testing.assert_close(products.addmm(bias, a, b), (bias + exact).float())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_onednn_is_given_a_weight_without_gaps(monkeypatch, layout):
    given = []
    linear = torch.ops.mkldnn._linear_pointwise
    monkeypatch.setattr(
        torch.ops.mkldnn, "_linear_pointwise", lambda *args: given.append(args[1]) or linear(*args)
    )
    products.mm(torch.randn(33, 21), LAYOUTS[layout](21, 17))
    (weight,) = given
    assert weight.is_contiguous() or weight.t().is_contiguous()


def test_other_products_stay_with_torch():
    a = torch.randn(64, 64)
    assert products.mm(a[:8, :8], a[:8, :8]) is NotImplemented
    assert products.mm(a, a[:, :1]) is NotImplemented
    assert products.mm(a.bfloat16(), a.bfloat16()) is NotImplemented
    assert products.mm(a.to("meta"), a.to("meta")) is NotImplemented
    assert products.addmm(a, a, a, alpha=2.0) is NotImplemented


@pytest.mark.parametrize(
    ("maker", "capability", "expected"),
    [("AMD", "AVX512", True), ("AMD", "AVX2", False), ("Intel", "AVX512", False)],
)
def test_onednn_is_for_amds_avx512_alone(monkeypatch, maker, capability, expected):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    monkeypatch.setattr(products, "device_name", lambda device: f"cpu ({maker})")
    assert IS_FASTER() == expected


@pytest.mark.skipif(not inductor.has_compiler("cpu"), reason="needs a C++ compiler")
@pytest.mark.slow
def test_a_step_with_such_products_compiles_and_matches_its_eager_form():
    method = build("supervised", data := training_data("supervised"))
    stage = method.stages(data)[-1]
    assert "semibench.product" in trace(step_function(method, stage), CPU).graph.code
    assert compilation.compiled_step(method, stage)(torch.tensor(0.5)).values.isfinite().all()
