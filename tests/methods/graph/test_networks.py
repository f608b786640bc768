"""The graph networks beside PyTorch Geometric's layers, or beside dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import ONE, assert_terms, blobs, fit, nll, outputs_of, training_data
from torch.nn import functional as F
from torch_geometric import nn as pyg

from methods.graph._sparse import SparseMatrix
from methods.graph.graphsage import sampled_mean


def small_graph(name, counts):
    """The last node has no edge."""
    dataset = blobs((12,))
    if counts:
        x = [1.0 * (x > np.quantile(x, 0.8, axis=0)) for x in (dataset.x_train, dataset.x_test)]
        dataset = replace(dataset, x_train=x[0].astype("f4"), x_test=x[1].astype("f4"))
    data = training_data(name, dataset, labels=6, problem="graph")
    assert data.task.counts == counts
    return replace(data, edges=data.edges[:, (data.edges < 89).all(0)])


@pytest.fixture(params=[False, True], ids=["dense", "counts"])
def trained(request):
    def train(name, **settings):
        data = small_graph(name, request.param)
        method = fit(name, data, scale=0.2, **settings).eval()
        return method, data, data.task.scale(data.examples())

    return train


def layer(module, **values):
    for name, value in values.items():
        module.get_parameter(name.replace("__", ".")).data = value.detach().clone()
    return module


def gcn_layer(weight):
    return layer(pyg.GCNConv(*weight.shape, bias=False), lin__weight=weight.T)


def assert_same(method, data, expected, first_weight):
    """In the logits, the loss, and the gradient that reaches the first layer."""
    torch.testing.assert_close(method(method.graph), expected, atol=1e-5, rtol=1e-4)
    terms, loss = method.loss(data, ONE), nll(expected[:6].softmax(1), data.y_labelled)
    assert_terms(terms, {"cross_entropy": loss})
    ours = torch.autograd.grad(terms["cross_entropy"], method.w0)[0]
    theirs = torch.cat(torch.autograd.grad(loss, first_weight)).T
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-3)


@given(st.integers(0, 100), st.floats(0, 1))
def test_a_sparse_product_and_its_gradient_are_the_dense_ones(seed, density):
    torch.manual_seed(seed)
    matrix = torch.randn(7, 5) * (torch.rand(7, 5) < density)
    rows, columns = matrix.nonzero()[torch.randperm(int(matrix.count_nonzero()))].T
    dense, grad = torch.randn(5, 3, requires_grad=True), torch.randn(7, 3)
    product = SparseMatrix(rows, columns, matrix[rows, columns], (7, 5)).times(dense)
    torch.testing.assert_close(product, matrix @ dense)
    torch.testing.assert_close(torch.autograd.grad(product, dense, grad)[0], matrix.T @ grad)


def test_gcn(trained):
    method, data, x = trained("gcn")
    first, second = gcn_layer(method.w0), gcn_layer(method.w1)
    assert_same(method, data, second(first(x, data.edges).relu(), data.edges), first.lin.weight)
    assert [group.weight_decay for group in method.optimiser.groups] == [5e-4, 0]


def test_gat(trained):
    method, data, x = trained("gat", output_heads=2)

    def attention(weight, ours, concat):
        heads, units = ours.bias.shape
        return layer(
            pyg.GATConv(len(weight), units, heads, concat),
            lin__weight=weight.T,
            att_dst=ours.a_own[None],
            att_src=ours.a_neighbour[None],
            bias=ours.bias.flatten() if concat else ours.bias.mean(0),
        )

    first, second = (
        attention(method.w0, method.first, True),
        attention(method.w1, method.second, False),
    )
    assert_same(method, data, second(F.elu(first(x, data.edges)), data.edges), first.lin.weight)


def test_graphsage(trained):
    method, data, x = trained("graphsage")

    def sage(weight, bias, normalize):
        own, other = weight.T.chunk(2)
        conv = pyg.SAGEConv(len(weight), len(own), normalize=normalize)
        return layer(conv, lin_r__weight=own, lin_l__weight=other, lin_l__bias=bias)

    first, second = sage(method.w0, method.b0, False), sage(method.w1, method.b1, False)
    h = second(first(x, data.edges).relu(), data.edges).relu()
    logits = method.head(h / h.norm(dim=1, keepdim=True).clamp(min=1e-12))
    assert_same(method, data, logits, [first.lin_r.weight, first.lin_l.weight])


def test_graphsage_samples_each_nodes_own_neighbours_evenly(trained):
    graph, nodes = trained("graphsage")[0].graph, torch.eye(90)
    mean, one = graph.mean.times(nodes), sampled_mean(nodes, graph, 1)
    assert one.sum(1).tolist() == [1] * 89 + [0] and not one[mean == 0].any()
    torch.testing.assert_close(sampled_mean(nodes, graph, 4000), mean, atol=0.05, rtol=0)


def test_appnp(trained):
    method, data, x = trained("appnp", teleport=0.2, iterations=4)
    w0 = method.w0.T.detach().requires_grad_()
    assert_same(method, data, pyg.APPNP(4, 0.2)((x @ w0.T).relu() @ method.w1, data.edges), w0)


def test_grand(trained, monkeypatch):
    settings = {"order": 3, "samples": 3, "temperature": 0.3, "weight": 2.0, "drop_node": 0.4}
    method, data, x = trained("grand", input_dropout=0.0, dropout=0.0, **settings)
    masks, dropout = [], F.dropout

    def spy(tensor, p, training=True):
        result = dropout(tensor, p, training)
        masks.extend([result] if p else [])
        return result

    monkeypatch.setattr(F, "dropout", spy)
    terms = method.train().loss(data, ONE)
    (kept,) = masks

    # As in the paper: propagate the features, and then apply the whole MLP.
    a = torch.eye(90).index_put((*data.edges,), ONE)
    a_hat = a / (a.sum(0) * a.sum(1, keepdim=True)).sqrt()
    mixed = sum(torch.linalg.matrix_power(a_hat, k) for k in range(4)) / 4
    p = [
        method.head((mixed @ (kept[:, s] * x) @ method.w0 + method.b0).relu()).softmax(1)
        for s in range(3)
    ]
    target = (sum(p) / 3) ** (1 / 0.3)
    target = (target / target.sum(1, keepdim=True)).detach()
    expected = {
        "cross_entropy": sum(nll(each[:6], data.y_labelled) for each in p) / 3,
        "consistency": 2 * sum(((each - target) ** 2).sum(1).mean() for each in p) / 3,
    }
    assert_terms(terms, expected)
    grads = [torch.autograd.grad(t["consistency"], method.w0) for t in (terms, expected)]
    torch.testing.assert_close(*grads, atol=1e-5, rtol=1e-3)


def test_vgae(trained, draws, monkeypatch):
    method, data, x = trained("vgae")
    h = gcn_layer(method.w0)(x, data.edges).relu()
    mean, log_var = gcn_layer(method.w1)(h, data.edges).chunk(2, 1)
    loops = torch.cat([data.edges, torch.arange(90).expand(2, -1)], 1)
    # No node is paired with itself: PyG caps the loss of so large a logit.
    first = torch.randint_like(loops[0], 90)
    random_pairs = torch.stack([first, (first + torch.randint_like(first, 1, 90)) % 90])
    monkeypatch.setattr(torch, "randint_like", lambda *_: random_pairs)

    terms = method.autoencoder_loss()
    theirs = pyg.VGAE(torch.nn.Identity())
    z = (mean + (log_var / 2).exp() * draws[-1]).double()
    both = theirs.recon_loss(z, loops, random_pairs) / 2
    terms["edges"] += terms.pop("non_edges")
    assert_terms(terms, {"edges": both, "kl": theirs.kl_loss(mean, log_var / 2) / 90})

    logits = outputs_of(method.head)
    method.loss(data, ONE)
    torch.testing.assert_close(logits[0][0][0], mean[:6], atol=1e-5, rtol=1e-4)


def test_label_propagation_is_harmonic_on_the_given_edges():
    data = small_graph("label_propagation", False)
    scores = fit("label_propagation", data, class_mass=False, steps=500).scores
    neighbours = pyg.SimpleConv("mean")(scores, data.edges)
    torch.testing.assert_close(scores[6:], neighbours[6:], atol=1e-4, rtol=0)
    assert scores[:6].argmax(1).equal(data.y_labelled) and scores[6:].sum() > 50


def test_poisson_takes_the_given_edges_alone():
    data = small_graph("poisson", False)
    other = replace(data, x_unlabelled=data.x_unlabelled.flip(0))
    assert fit("poisson", data).scores.equal(fit("poisson", other).scores)
    assert not fit("poisson", data).scores.equal(
        fit("poisson", replace(data, edges=data.edges[:, :0])).scores
    )
