"""Small files in Planetoid's layout, with the names that Python 2 wrote."""

import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import benchmark
from benchmark.data import planetoid
from benchmark.data.sources import load_dataset
from benchmark.planning.grid import build_grid

FOLDER = Path("data/graph/planetoid")
LISTED = [29, 20, 25, 21, 28, 22, 26, 23, 27]  # node 24 is in no file


def as_python_2(value):
    content = pickle.dumps(value, 3)
    for new, old in [
        (b"numpy._core.", b"numpy.core."),
        (b"scipy.sparse._csr\n", b"scipy.sparse.csr\n"),
        (b"builtins\nlist", b"__builtin__\nlist"),
    ]:
        content = content.replace(new, old)
    return content


@pytest.fixture(autouse=True)
def cora(monkeypatch):
    """Node n has the word n alone, the class n % 3, and an edge to node n + 3."""
    monkeypatch.setattr(planetoid, "VALIDATION_NODES", 6)
    x, y = np.eye(30, dtype="f4"), np.eye(3, dtype=int)[np.arange(30) % 3]
    graph = defaultdict(list, {n: [n, (n + 3) % 30, (n - 3) % 30] for n in range(30)})
    parts = {"y": y[:3], "allx": csr_matrix(x[:20]), "ally": y[:20], "graph": graph}
    parts |= {"tx": csr_matrix(x[LISTED]), "ty": y[LISTED]}
    FOLDER.mkdir(parents=True)
    for name, value in parts.items():
        (FOLDER / f"ind.cora.{name}").write_bytes(as_python_2(value))
    np.savetxt(FOLDER / "ind.cora.test.index", LISTED, "%d")


def test_each_node_has_its_own_words_class_and_edges():
    dataset = load_dataset("cora")
    nodes = np.concatenate([dataset.train_rows, dataset.test_rows])
    assert dataset.test_rows.tolist() == sorted(LISTED) and dataset.train_rows[-1] == 24
    assert dataset.x_test.argmax(1).tolist() == sorted(LISTED) and not dataset.x_train[-1].any()
    assert (dataset.y_test == dataset.test_rows % 3).all() and dataset.y_train[-1] == -1
    expected = {frozenset((n, (n + 3) % 30)) for n in range(30)}
    assert (
        len(dataset.edges) == 30 and set(map(frozenset, nodes[dataset.edges].tolist())) == expected
    )


def splits(**options):
    suite = benchmark.load_suite(methods="gcn", datasets="cora", seeds="0-1", **options)
    return [(job.spec, job.split) for job in build_grid(suite).jobs if job.spec.method == "gcn"]


def test_the_public_split_is_the_default_and_labels_draw_others():
    (spec, first), (_, second) = splits()
    assert first.labelled.tolist() == second.labelled.tolist() == [0, 1, 2]
    assert first.unlabelled.tolist() == list(range(3, 30)) and spec.draw == "public"
    assert splits(split="dev")[0][1].scored.tolist() == list(range(3, 9))

    (drawn, first), (_, second) = splits(labels=3)
    assert drawn.scenario != spec.scenario and first.labelled.tolist() != second.labelled.tolist()


def test_no_label_of_a_scored_node_trains_even_under_all_labels():
    suite = benchmark.load_suite(
        methods="supervised", datasets="cora", split="dev", labels=12, controls="all_labels"
    )
    for job in build_grid(suite).jobs:
        assert not {*job.split.labelled} & {*job.split.scored} and job.split.labelled.max() < 20


def test_a_pickle_that_names_other_code_is_refused_and_not_run():
    class Touch:
        def __reduce__(self):
            return open, ("touched", "w")

    (FOLDER / "ind.cora.graph").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(
        benchmark.InputError, match=r"ind\.cora\.graph is damaged .*names _?io\.open"
    ):
        load_dataset("cora")
    assert not Path("touched").exists()


@pytest.mark.parametrize("part", ["allx", "graph", "ty", "test.index"])
@pytest.mark.parametrize("content", [b"", b"<html>", pickle.dumps(7)])
@pytest.mark.filterwarnings("ignore:loadtxt")
def test_a_damaged_file_gives_a_message(part, content):
    (FOLDER / f"ind.cora.{part}").write_bytes(content)
    with pytest.raises(benchmark.InputError, match="cora is not available"):
        load_dataset("cora")
