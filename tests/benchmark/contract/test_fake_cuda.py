"""The pretend card refuses what a real one does, and allows what it allows."""

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence

from benchmark.contract.clauses import Subject, _fault, runs_on_a_pretend_gpu
from benchmark.contract.fake_cuda import fake_gpu
from benchmark.contract.fake_cuda_memory import DeviceError
from benchmark.plugins.loading import load_plugins
from methods.graph import _base as graphs

PLANTED = """
import torch
from methods import register
from methods.baselines.supervised import Supervised

@register
class Planted(Supervised):
    name = "planted"
    backbones = ("mlp",)

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.loose = torch.ones(6, 6)

    def loss(self, data, progress):
        x, y = data.labelled(4)
        x = x + {}
        return dict(loss=torch.nn.functional.cross_entropy(self.classifier(x), y))
"""


@pytest.mark.parametrize(
    ("noise", "found"),
    [
        ("torch.randn(x.shape)", "mixes tensors"),
        ("self.loose", "mixes tensors"),
        ("x.cpu()", "mixes tensors"),
        ("torch.randn(x.shape).to(x.device)", "a graph would keep its first result"),
        ("torch.randn(())", "a graph would keep its first result"),
        ("torch.randn(x.shape, device=x.device)", None),
    ],
)
def test_the_contract_names_a_planted_fault_and_its_line(tmp_path, own_plugins, noise, found):
    (tmp_path / "planted.py").write_text(PLANTED.format(noise))
    load_plugins([tmp_path / "planted.py"])
    fault = _fault(runs_on_a_pretend_gpu, Subject("planted"))
    assert (found in fault and "planted.py, line 17" in fault) if found else fault is None


@pytest.mark.parametrize(
    "refused",
    [
        lambda card, host: card @ host,
        lambda card, host: host[card.long()],
        lambda card, host: host.sum().add_(card.sum()),
        lambda card, host: torch.stack([card.sum(), host.sum()]),
        lambda card, host: card[1:].numpy(),
        lambda card, host: np.asarray(card),
        lambda card, host: torch.nn.Linear(3, 1)(card),
        lambda card, host: torch.as_tensor(host, device="cuda") + host,
        lambda card, host: card.type(torch.FloatTensor) + card,
        lambda card, host: card.type("torch.LongTensor") + card,
        lambda card, host: torch.tensor([card.sum()] * 3) + card,
        lambda card, host: torch.zeros(card.sum().long() + 3) + card,
        lambda card, host: torch.randn(3, device=card.device, generator=torch.Generator()),
    ],
)
def test_refused(refused):
    with fake_gpu() as device, pytest.raises(DeviceError):
        refused(torch.zeros(3, device=device), torch.zeros(3))


@pytest.mark.parametrize(
    ("allowed", "kind"),
    [
        (lambda card, host: host.sum() * card, "cuda"),
        (lambda card, host: card[host.long()], "cuda"),
        (lambda card, host: card.copy_(host), "cuda"),
        (lambda card, host: host.type_as(card), "cuda"),
        (lambda card, host: torch.nn.Linear(3, 1).cuda()(card), "cuda"),
        (lambda card, host: host.type(torch.cuda.LongTensor), "cuda"),
        (lambda card, host: card.type(torch.int64), "cuda"),
        (lambda card, host: torch.nn.GRU(3, 2).cuda()(card[None])[0], "cuda"),
        (lambda card, host: torch.nn.LazyLinear(2).cuda()(card), "cuda"),
        (lambda card, host: torch.func.grad(lambda x: (x * card).sum())(card), "cuda"),
        (lambda card, host: torch.vmap(torch.sin)(card), "cuda"),
        (lambda card, host: card.normal_(generator=torch.Generator(card.device)), "cuda"),
        (lambda card, host: host.to("cuda" if torch.cuda.is_available() else "cpu"), "cuda"),
        (lambda card, host: pack_padded_sequence(card[:, None], host[:1] + 2).data, "cuda"),
        (lambda card, host: host[card.argmax()], "cpu"),
        (lambda card, host: host.copy_(card), "cpu"),
        (lambda card, host: card.to("cpu", torch.float64) + host, "cpu"),
    ],
)
def test_allowed(allowed, kind):
    with fake_gpu() as device:
        card, host = torch.zeros(3, device=device), torch.zeros(3)
        assert allowed(card, host).device.type == kind
        assert card.is_cuda and host.is_cpu


def test_destroying_a_graph_spoils_a_later_one():
    with fake_gpu():
        first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(first), torch.cuda.graph(second):
            pass
        second.replay()
        del first
        with pytest.raises(DeviceError, match="workspace"):
            second.replay()


def test_a_cards_neighbours_are_those_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(graphs, "NEIGHBOUR_BLOCK", 16)
    z = torch.randn(50, 5)
    distances, indices = graphs.nearest_neighbours(z, 7)
    with fake_gpu() as card:
        found = graphs.nearest_neighbours(z.to(card), 7)
    np.testing.assert_allclose(found[0], distances, rtol=1e-5)
    np.testing.assert_array_equal(found[1], indices)
