"""A user's graph, and `--score unlabelled`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import digits, doc_example

import benchmark
from benchmark.data.control_splits import without_unlabelled
from benchmark.data.handover import make_train_data
from benchmark.planning.grid import build_grid
from benchmark.train.weights import load_weights

pytestmark = pytest.mark.usefixtures("in_this_process")
GRAPH = {"datasets": "nodes.csv", "edges": "edges.csv", "budget": "smoke"}
DIGITS = {"datasets": "digits", "budget": "smoke", "labels": 20}
Y = np.arange(120) % 3
EDGES = [(n, (n + step) % 120) for n in range(120) for step in (3, 6, 21, 45)]


def graph(ids=True, counts=False):
    """The edges join nodes of one class, and the features say little. Half have a label."""
    random = np.random.RandomState(0)
    x = np.eye(12)[Y] + random.randn(120, 12)
    frame = pd.DataFrame(1 * (x > 1.2) if counts else x).add_prefix("f")
    frame["label"] = np.where(np.arange(120) < 60, np.array(list("abc"))[Y], "")
    (frame.assign(id=1000 - frame.index) if ids else frame).to_csv("nodes.csv", index=False)
    edges = pd.DataFrame(EDGES, columns=["source", "target"])
    (1000 - edges if ids else edges).to_csv("edges.csv", index=False)


def job(**options):
    return build_grid(benchmark.load_suite(**{"methods": "gcn"} | GRAPH | options)).jobs[0]


def edges_read(**options):
    dataset = job(**options).dataset
    rows = np.concatenate([dataset.train_rows, dataset.test_rows])
    return sorted(map(sorted, rows[dataset.edges].tolist()))


@pytest.mark.parametrize("counts", [False, True])
def test_from_a_graph_to_predictions(counts, bench):
    graph(counts=counts)
    *methods, baseline = benchmark.run(methods="appnp,label_propagation", **GRAPH)
    assert baseline.error > 20 and "transductive" in benchmark.leaderboard(methods).render()
    for record in methods:
        written = pd.read_csv(record.folder / "training_rows.csv")
        assert record.error < 10 and (written.id == 1000 - written.row).all()
        assert (written.predicted == np.array(list("abc"))[Y[written.row]]).mean() > 0.9

    # The same graph, with its nodes in another order.
    network, propagation = methods
    assert load_weights(network.folder)[0].task.counts == counts
    pd.read_csv("nodes.csv")[::-1].drop(columns="label").to_csv("new.csv", index=False)
    again = pd.DataFrame(benchmark.classify(network.folder, "new.csv", edges="edges.csv"))
    written = pd.read_csv(network.folder / "training_rows.csv")
    assert again.predicted[119 - written.row].tolist() == written.predicted.tolist()
    assert "--edges" in bench("predict", network.folder, "new.csv")[2]
    assert "training_rows.csv" in bench("predict", propagation.folder, "new.csv")[2]


def test_new_nodes_that_have_numbers_of_their_own_are_refused_until_a_column_decides(bench):
    graph(ids=False)
    (network,) = benchmark.run(methods="appnp", no_supervised=True, **GRAPH)
    expected = benchmark.predict(network.folder, "nodes.csv", edges="edges.csv")
    shuffled = pd.read_csv("nodes.csv").sample(frac=1, random_state=0)
    shuffled.to_csv("new.csv", index_label="paper")
    status, _, said = bench("predict", network.folder, "new.csv", "--edges", "edges.csv")
    assert status == 2 and "--id-column" in said

    options = {"edges": "edges.csv", "id_column": "paper"}
    found = [row["predicted"] for row in benchmark.classify(network.folder, "new.csv", **options)]
    assert found == np.array(list("abc"))[expected.argmax(1)][shuffled.index].tolist()
    shuffled.to_csv("new.csv", index_label="id")
    found = benchmark.predict(network.folder, "new.csv", edges="edges.csv")
    np.testing.assert_allclose(found, expected[shuffled.index], atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "0,5\n7,2\n",
        "from,to,weight\n5,0,0.3\n0,5,0.3\n2,7,1\n4,4,1\n",
        "# Directed graph: papers\n# FromNodeId\tToNodeId\n0\t5\n2\t7\n",
        "0 5\n2 7\n",
        ",source,target\n0,0.0,5.0\n1,2.0,7.0\n",
        '"","from","to"\n"1",0,5\n"2",2,7\n',
        ",0,1\n0,0,5\n1,2,7\n",
        "edge_id,Source,Target\n8,0,5\n9,2,7\n",
        "Citations,,\nfrom,,to\n0,,5\n2,,7\n",
        "0 5 {}\n2 7 {}\n",
        "# Edges from paper to paper\n# Nodes: 120\n0 5\n# more\n2 7\n",
        "% sym unweighted\n% 2 120 120\n0 5\n2 7\n",
        "sep=,\nsource,target\n0,5\n2,7\n",
        "0.000e+00 5.000e+00\n2.000e+00 7.000e+00\n",
        "edge_id,a,b\n0,0,5\n1,2,7\n",
        "# source,target,weight\n0,5,1\n3,4,0.0\n2,7,2\n",
        "0 5 {'weight': 1}\n3 4 {'weight': 0}\n2 7 {'weight': 2}\n",
        "from,to,type\n0,5,0\n2,7,1\n",
    ],
)
def test_edges_as_people_write_them(text):
    graph(ids=False)
    Path("edges.csv").write_text(text)
    assert edges_read() == [[0, 5], [2, 7]]


def test_ids_are_no_feature_and_edges_follow_them_across_files():
    graph()
    assert edges_read() == sorted(map(sorted, EDGES)) and job().dataset.x_train.shape[1] == 12
    nodes = pd.read_csv("nodes.csv").rename(columns={"id": "paper"})
    nodes[:60].to_csv("nodes.csv", index=False)
    nodes[60:].drop(columns="label").to_csv("more.csv", index=False)
    assert edges_read(id_column="paper", unlabelled_data="more.csv") == sorted(map(sorted, EDGES))


def test_bad_graphs_are_refused():
    graph(ids=False)
    Path("edges.csv").write_text("1,2\n3,120\n")
    with pytest.raises(benchmark.InputError, match=r"line 2, names '120'.* from 0 to 119"):
        job()
    graph()
    with pytest.raises(benchmark.InputError, match="bench run"):
        benchmark.select("nodes.csv", edges="edges.csv")
    pd.read_csv("nodes.csv").assign(id=7).to_csv("nodes.csv", index=False)
    with pytest.raises(benchmark.InputError, match="repeats the id '7'"):
        job()


MATRIX = pd.crosstab(*np.transpose(EDGES))
NO_NAMES = {"header": False, "index": False}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (MATRIX, NO_NAMES, "adjacency matrix"),
        (MATRIX, {}, "adjacency matrix"),
        (pd.DataFrame(EDGES).T, NO_NAMES, "edge_index"),
        (pd.DataFrame(EDGES[:50]).T, {"index": False}, "edge_index"),
        (pd.DataFrame(np.add.outer(range(120), [0, 3, 6, 9]) % 120), NO_NAMES, "neighbours"),
        (pd.DataFrame(EDGES).assign(w=[0, 1] * 240), NO_NAMES, "source,target,weight"),
        (pd.DataFrame(EDGES, columns=[*"uv"]).assign(weight=-1), {}, "negative weight"),
    ],
)
def test_what_is_no_plain_list_of_edges_is_refused(table, options, message):
    graph(ids=False)
    table.to_csv("edges.csv", **options)
    with pytest.raises(benchmark.InputError, match=message):
        job()


@pytest.mark.parametrize("name", ["", "paper"])
def test_a_column_with_the_numbers_of_the_edges_must_be_named(name):
    graph(ids=False)
    nodes = pd.read_csv("nodes.csv")
    nodes.to_csv("nodes.csv", index_label=name)
    assert edges_read() == sorted(map(sorted, EDGES))
    nodes.sample(frac=1, random_state=0).to_csv("nodes.csv", index_label=name)
    with pytest.raises(benchmark.InputError, match="--id-column"):
        job()


def test_nodes_without_features_are_for_the_methods_that_use_none(caplog):
    graph()
    pd.read_csv("nodes.csv")[["id", "label"]].to_csv("nodes.csv", index=False)
    *methods, baseline = benchmark.run(methods="gcn,label_propagation,poisson", **GRAPH)
    assert [record.error for record in methods] == [0, 0] and baseline.one_class
    assert "gcn declines" in caplog.text


def test_without_unlabelled_nodes_only_the_edges_between_labelled_ones_are_left():
    graph()
    planned = job()
    split = without_unlabelled(planned.split)
    data = make_train_data(planned.dataset, split)
    labelled = {*planned.dataset.train_rows[split.labelled]}
    assert data.edges.shape[1] == 2 * sum({*edge} <= labelled for edge in EDGES) > 0
    assert data.y_labelled[data.edges[0]].equal(data.y_labelled[data.edges[1]])


def test_all_takes_what_applies_and_an_old_plugin_declines(own_plugins, caplog):
    graph()
    networks = {"gcn", "gat", "graphsage", "appnp", "grand", "vgae"}
    planned = {run.spec.method for run in benchmark.plan(**GRAPH, set="m2.alpha=2")}
    assert planned == {*networks, "label_propagation", "poisson", "supervised"}
    assert "declines" not in caplog.text and "--set m2.alpha has no effect" in caplog.text
    assert not networks & {run.spec.method for run in benchmark.plan(**DIGITS)}

    example = doc_example("class Confident(")
    child = "import methods\n@register\nclass Child(methods.get('supervised')): name = 'child'"
    Path("mine.py").write_text(f"{example}\n{child}\n")
    with_plugins = {run.spec.method for run in benchmark.plan(**GRAPH, plugin="mine.py")}
    assert with_plugins == planned | {"child"}
    assert caplog.text.count("it takes images and vectors, not graphs") == 1


def test_unlabelled_scores_the_hidden_labels_of_the_rows_that_trained():
    options = DIGITS | {"methods": "poisson", "controls": "no_unlabelled"}
    held_out, transductive = benchmark.run(**options), benchmark.run(**options, score="unlabelled")
    for record in transductive:
        written = pd.read_csv(record.folder / "predictions.csv")
        y = digits().y_train[np.searchsorted(digits().train_rows, written.row)]
        assert len(y) == len(digits().y_train) - 20 and record.format_version == 2
        assert record.error == pytest.approx(100 * (written.predicted != y).mean())

    # The graph's own nodes have their own scores, not those of their neighbours.
    written = pd.read_csv(transductive[0].folder / "predictions.csv")
    assert (
        written.predicted.tolist()
        == load_weights(transductive[0].folder)[0].scores[20:].argmax(1).tolist()
    )

    sheets = benchmark.leaderboard([*held_out, *transductive]).sheets
    assert ["transductive" in sheet.protocol.title for sheet in sheets] == [False, True]
    assert [len(cell.values) for sheet in sheets for cell in sheet.cells.values()] == [1] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "dev"}, "no dev split"),
        ({"folds": 2}, "only one"),
        ({"labels": "100%"}, "hides none"),
        ({"controls": "ALL-LABELS"}, "would show the labels"),
    ],
)
def test_unlabelled_is_refused_where_it_would_leak_or_score_nothing(options, message):
    with pytest.raises(benchmark.InputError, match=message):
        benchmark.plan(**DIGITS | {"methods": "logistic", "score": "unlabelled"} | options)


def test_without_edges_no_label_reaches_a_node():
    graph()
    options = GRAPH | {"controls": "no_unlabelled", "no_supervised": True}
    method, control = benchmark.run(methods="poisson", **options)
    assert method.error < 10 and control.one_class
