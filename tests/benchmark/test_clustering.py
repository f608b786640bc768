"""Clustering by drawn pairs, by a user's file of them, and by seeds."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import digits

import benchmark
from benchmark.data.constraints import draw_pairs
from benchmark.data.control_splits import without_unlabelled
from benchmark.data.handover import make_train_data
from benchmark.planning.grid import build_grid

pytestmark = pytest.mark.usefixtures("in_this_process")
OWN = {"task": "clustering", "datasets": "rows.csv", "constraints": "pairs.csv", "budget": "smoke"}


def rows(labels=True):
    """Row n, named rN, is of the class n % 3."""
    y = np.arange(90) % 3
    x = 8 * np.eye(3)[y] + np.random.RandomState(0).randn(90, 3)
    frame = pd.DataFrame(x, columns=list("abc")).assign(id=[f"r{n}" for n in range(90)])
    (frame.assign(label=y) if labels else frame).to_csv("rows.csv", index=False)
    kinds = {True: "must-link", False: "cannot-link"}
    pairs = [f"r{n},r{n + step},{kinds[step == 3]}" for n in range(20) for step in (3, 1)]
    Path("pairs.csv").write_text("\n".join(["first,second,link", *pairs]))


def job(**options):
    return build_grid(benchmark.load_suite(**{"methods": "pck_means"} | options)).jobs[0]


@given(st.integers(0, 100), st.integers(1, 28))
def test_pairs_are_distinct_true_and_nested(seed, count):
    known, y = np.arange(0, 16, 2), np.arange(16) % 3
    pairs = draw_pairs(known, y, count, seed)
    assert len({frozenset(pair[:2]) for pair in pairs.tolist()}) == count
    assert all(a != b and {a, b} <= {*known} and same == (y[a] == y[b]) for a, b, same in pairs)
    assert np.array_equal(draw_pairs(known, y, 28, seed)[:count], pairs)


def test_a_method_gets_the_pairs_and_no_label_or_scored_row():
    planned = job(task="clustering", datasets="digits", constraints=300, split="dev")
    split, data = planned.split, make_train_data(planned.dataset, planned.split)
    assert (planned.spec.labels, len(data.y_labelled)) == (0, 0)
    assert not {*split.scored} & {*split.pairs[:, :2].ravel(), *split.unlabelled}
    y = digits().y_train[split.examples]
    must, cannot = (y[pairs.numpy()] for pairs in data.pairs)
    assert len(must) + len(cannot) == 300
    assert (must[:, 0] == must[:, 1]).all() and (cannot[:, 0] != cannot[:, 1]).all()

    alone = without_unlabelled(split)
    assert {*alone.unlabelled} == {*split.pairs[:, :2].ravel()}
    assert make_train_data(planned.dataset, alone).task.n_must_link == len(must)


def test_all_takes_the_clusterings_and_seeds_need_not_cover_the_clusters():
    planned = benchmark.plan(task="clustering", datasets="digits", labels=4)
    names = {"kmeans", "seeded_kmeans", "cop_kmeans", "pck_means", "dcc", "dc_gmm"}
    assert {run.spec.method for run in planned} == names


def test_records_and_tables(bench):
    options = {"task": "clustering", "datasets": "digits", "constraints": 200, "budget": "smoke"}
    records = benchmark.run(methods="cop_kmeans", **options)
    benchmark.run(methods="logistic", datasets="digits", no_supervised=True, budget="smoke")
    assert [record.method for record in records] == ["cop_kmeans", "kmeans"]
    assert all(r.scores.keys() == {"accuracy", "nmi", "ari"} and r.error < 50 for r in records)
    tables = benchmark.report(metric="nmi", tables="results").render("md").split("## Results")[1:]
    assert ["logistic" in table for table in tables] == [True, False]
    assert "Mean NMI" in tables[1] and f"{records[0].scores['nmi']:.3f}" in tables[1]
    assert "no rmse" in bench("report", "--metric", "rmse")[2]
    best, _ = benchmark.leaderboard(records).rows()
    assert best["accuracy_mean"] == pytest.approx(max(r.scores["accuracy"] for r in records))


def test_beside_a_file_of_pairs_labels_only_score():
    rows()
    record, _ = benchmark.run(methods="cop_kmeans", **OWN)
    assert record.scenario == {"constraints": 40, "score": "unlabelled"} and record.labels == 0
    assert (record.scores["accuracy"], record.n_scored) == (100, 90)
    written = pd.read_csv(record.folder / "training_rows.csv")
    assert written.id.tolist() == [f"r{n}" for n in range(90)]
    assert benchmark.load_model(record.folder).predict("rows.csv").tolist() == [
        *map(str, written.predicted)
    ]


def test_without_labels_some_pairs_are_held_out():
    rows(labels=False)
    with pytest.raises(benchmark.InputError, match="Give --clusters"):
        benchmark.plan(**OWN)
    test, dev = (job(**OWN, clusters=3, split=name).split for name in ("test", "dev"))
    sets = [{*map(tuple, pairs)} for pairs in (test.scored, dev.scored, dev.pairs)]
    assert all(sets) and len(sets[2]) > 20 and len(set.union(*sets)) == sum(map(len, sets))
    records = benchmark.run(methods="pck_means", clusters=3, **OWN)
    assert records[0].scores == {"pair_accuracy": 100}
    assert "pair accuracy %" in benchmark.leaderboard(records).render()


@pytest.mark.parametrize(
    "text",
    [
        "r0,r3,1\nr1,r0,0\n",
        "\ufeffi;j;type\r\nr3;r0;ML\r\nr0;r1;CL\r\nr0;r3;ml\r\n\r\n",
        "r0 r3 Must_Link\nr0 r1 cannot-link\n",
        ",a,b,same\n0,r0,r3,True\n1,r0,r1,False\n",
        "r0\tr3\t1.0\nr0\tr1\t-1.0\n",
        "link,a,b\nmust-link,r0,r3\ncannot-link,r0,r1\n",
        "r0,r3,+1\nr0,r1,-1\n",
    ],
)
def test_pairs_as_people_write_them(text):
    rows()
    Path("pairs.csv").write_text(text, "utf-8", newline="")
    assert job(**OWN).dataset.pairs.tolist() == [[0, 1, 0], [0, 3, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "r1,r2,ML\nr7,r8,ML\nr3,r2,ML\nr3,r1,CL",
            r"apart r3 and r1 \(line 4\).*: r1 and r2 \(line 1\), r3 and r2 \(line 3\)\.",
        ),
        ("r1,r2,ML\nr2,r1,CL", r"apart r2 and r1 \(line 2\).*r1 and r2 \(line 1\)"),
        ("r1,r1,CL", "they are one row"),
        ("r1,r2,ML\nr1,r900,CL", "line 2, names 'r900'"),
        ("r900,r2,ML", "line 1, names 'r900'"),
        ("r900,r901,ML\nr1,r2,CL", "line 1, names 'r900'"),
        ("r1,r2,maybe", "'maybe' in its third column"),
        ("r1,r2", "needs 3 columns"),
        ("r1,r2,0\nr1,r3,-1", "both 0 and -1"),
    ],
)
def test_bad_pairs_are_named(text, message):
    rows()
    Path("pairs.csv").write_text(text)
    with pytest.raises(benchmark.InputError, match=message):
        benchmark.plan(**OWN)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": None}, "Add --task clustering"),
        ({"constraints": 0}, "whole number of pairs"),
        ({"constraints": "6,000"}, "whole number of pairs"),
        ({"constraints": "10%"}, "whole number of pairs"),
        ({"constraints": 10**7}, "cannot draw 10,000,000 pairs"),
        ({"constraints": "pairs.csv"}, "one dataset of your own"),
        ({"clusters": 4}, "10 classes"),
        ({"folds": 3}, "not pairs"),
        ({"methods": "m2", "no_supervised": True}, "not clustering"),
    ],
)
def test_bad_flags(options, message):
    with pytest.raises(benchmark.InputError, match=message):
        benchmark.plan(**{"task": "clustering", "datasets": "digits", "constraints": 50} | options)


def test_a_feature_that_gives_the_pairs_away_is_refused_until_a_flag_decides():
    rows()
    pd.read_csv("rows.csv").rename(columns={"label": "kind"}).to_csv("rows.csv", index=False)
    with pytest.raises(benchmark.InputError, match=r"follow 'kind', .*--keep-columns"):
        benchmark.plan(**OWN, clusters=3)
    for flag in ("label_column", "drop_columns", "keep_columns"):
        assert benchmark.plan(**OWN, clusters=3, **{flag: "kind"})
