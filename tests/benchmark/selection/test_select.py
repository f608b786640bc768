"""`bench select`, `--folds`, and predicting with a model."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_records import record
from own_data import bar, folder, frame, put, saved, trained
from scipy import stats

import benchmark
from benchmark import InputError
from benchmark.data.splits import deal_folds
from benchmark.planning.grid import build_grid
from benchmark.selection import folds, selector, shortlist

pytestmark = pytest.mark.usefixtures("in_this_process")
BRIEF = {"budget": "smoke", "folds": 3, "seeds": 0, "scale": 0.4, "out": "out", "device": "cpu"}


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_from_a_file_to_a_model(bench):
    truth = frame().label
    table = frame(unlabelled=90).assign(id=[f"{n:04}" for n in range(120)])
    flags = [f"--{key}={value}" for key, value in BRIEF.items()]
    command = (
        "select",
        saved(table),
        "--drop-columns",
        "id",
        "--methods",
        "gmm_em,poisson",
        *flags,
    )
    status, out, _ = bench(*command)
    summary = json.loads(Path("out/selection.json").read_text())
    assert status == 0 and f"{summary['expected_accuracy']['low']:.0f} to" in " ".join(out.split())
    assert (summary["labels"], summary["beats_labels_alone"], len(summary["scores"])) == (
        30,
        False,
        6,
    )
    assert summary["winner"] == " + ".join(summary["members"])
    written = rows(Path("out/predictions.csv").read_text())
    assert [int(row["row"]) for row in written] == list(range(90))
    assert [row["id"] for row in written] == list(table.id[:90])
    assert np.mean([row["predicted"] for row in written] == truth[:90]) > 0.95

    new = rows(bench("predict", "out/model", "pets.csv", "--probabilities", "--id-column", "ID")[1])
    assert [row["id"] for row in new] == list(table.id)
    for row, earlier in zip(new, written, strict=False):
        p = {name: float(row[f"probability_{name}"]) for name in ("cat", "dog", "emu")}
        assert sum(p.values()) == pytest.approx(1, abs=1e-5)
        assert p[earlier["predicted"]] == pytest.approx(float(earlier["confidence"]), abs=1e-5)

    # Given again, it trains nothing.
    def weights():
        return {file: file.stat().st_mtime_ns for file in Path("out").rglob("*.safetensors")}

    before = weights()
    assert bench(*command)[0] == 0 and weights() == before
    assert json.loads(Path("out/selection.json").read_text()) == summary

    model = benchmark.load_model("out/model")
    for file in Path("out/model").iterdir():
        file.unlink()
    assert list(model.predict(table)) == [row["predicted"] for row in new]


def test_unlabelled_rows_that_matter_are_credited_against_the_control():
    """Two long, thin, interleaved spirals."""
    random = np.random.RandomState(0)
    t, y = np.sqrt(random.rand(2400)) * 6 * np.pi + 1, np.arange(2400) % 2
    x = (
        np.stack([t * np.cos(t + np.pi * y), t * np.sin(t + np.pi * y)], 1)
        + random.randn(2400, 2) / 8
    )
    np.savez("spirals.npz", x=x, y=np.where(np.arange(2400) < 60, y, -1))
    found = benchmark.select("spirals.npz", methods="label_propagation", **BRIEF | {"scale": 1})
    assert found.beats_labels_alone and found.winner == "label_propagation"
    assert "no_unlabelled" in {run.control for run in benchmark.load_records("out/runs")}
    assert (benchmark.load_model("out").predict_proba(x).argmax(1) == y).mean() > 0.95


def test_a_rival_that_failed_leaves_the_answer_open(monkeypatch):
    def with_a_failed_control(runner, jobs, rows, phase):
        y = jobs[0].dataset.y_train[rows]
        found = {"poisson": np.eye(3)[y][None], "supervised": np.eye(3)[y % 2][None]}
        return {} if jobs[0].spec.control else found

    monkeypatch.setattr(folds.FoldRunner, "held_out", with_a_failed_control)
    found = benchmark.select(saved(frame(unlabelled=60)), methods="poisson", **BRIEF)
    assert found.comparison.gain.low > 0 and not found.beats_labels_alone
    assert {"poisson/no_unlabelled", "logistic"} < {*found.summary()["comparison"]["untested"]}
    assert "Cannot tell" in found.render("md")


def test_a_method_with_the_baselines_answers_is_called_level_with_it(monkeypatch):
    def all_alike(runner, jobs, rows, phase):
        outputs = np.eye(3)[jobs[0].dataset.y_train[rows] % 2][None]
        return {job.spec.title: outputs for job in jobs}

    monkeypatch.setattr(folds.FoldRunner, "held_out", all_alike)
    found = benchmark.select(saved(frame(unlabelled=60)), methods="poisson", **BRIEF)
    assert "Not shown. The best method that uses them, poisson, is level with" in found.render("md")


def test_a_rare_class_is_answered_by_the_rule_that_was_scored(monkeypatch):
    monkeypatch.setattr(shortlist, "baselines", lambda dataset: ["logistic"])
    random = np.random.RandomState(0)
    y = (random.rand(2000) < 0.08).astype(int)
    x = random.randn(2000, 2) + 1.3 * y[:, None]
    np.savez("rare.npz", x=x, y=np.where(np.arange(2000) < 300, y, -1))

    def recalls(**options):
        found = benchmark.select("rare.npz", methods="logistic", **BRIEF | options)
        written = pd.read_csv("out/predictions.csv").predicted
        assert list(benchmark.load_model("out").predict(x[300:])) == list(written.astype(str))
        return found, [100 * (written[y[300:] == k] == k).mean() for k in (0, 1)]

    found, delivered = recalls()
    summary = found.summary()
    assert np.mean(delivered) == pytest.approx(found.expected["balanced_accuracy"].mean, abs=5)
    assert np.mean(delivered) == pytest.approx(max(found.scores.values()), abs=5)
    assert delivered[1] > 70 and 15 < summary["expected_precision"]["1"] < 45
    assert summary["commonest_class"]["accuracy"] == pytest.approx(100 - 100 * y[:300].mean())
    assert not summary["shares_estimated"]
    assert f"| {summary['expected_recall']['1']:.0f} |" in found.render("md")
    assert benchmark.predict("out", x)[:, 1].mean() == pytest.approx(0.08, abs=0.03)

    # Each rule's page says what the other would score.
    other, delivered = recalls(metric="accuracy")
    assert other.metric == "accuracy" and delivered[0] > 97 and delivered[1] < 50
    for ours, theirs in ((found, other), (other, found)):
        scores = {name: score.mean for name, score in theirs.expected.items()}
        assert ours.summary()["other_rule"] == {"metric": theirs.metric, **scores}
        offer = ours.render("md").split(f"--metric {theirs.metric} ")[1]
        assert all(f" {score:.0f}%" in offer for score in scores.values())


def test_images_with_a_test_set_and_nothing_unlabelled_but_one():
    folder("pets/train", 6), folder("pets/test", 2), put("pets/unlabelled/a.png", bar(1, 50))
    found = benchmark.select("pets", methods="poisson", **BRIEF)
    (row,) = rows(Path("out/predictions.csv").read_text())
    assert found.summary()["test_accuracy"] == 100 and (
        row["predicted"],
        Path(row["file"]).name,
    ) == (
        "dog",
        "a.png",
    )


def test_without_unlabelled_rows_only_the_baselines_run():
    found = benchmark.select(saved(frame((50, 12), ("a", "b"))), **BRIEF)
    assert (
        found.comparison is None
        and len(found.scores) == 4
        and "balanced accuracy" in found.render()
    )
    assert Path("out/predictions.csv").read_text() == "row,predicted,confidence\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "dev"}, "--split"),
        ({"labels": "10,20"}, "--labels"),
        ({"labels": 3}, "--folds"),
    ],
)
def test_bad_requests(options, cause):
    with pytest.raises(InputError, match=cause):
        benchmark.select(saved(frame()), **BRIEF | options)


def test_a_damaged_model_and_an_id_without_a_table():
    run = trained(saved(frame()))
    with pytest.raises(InputError, match="needs a table"):
        benchmark.classify(run, np.zeros((1, 6)), id_column="id")
    (run / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="upgrade semibench"):
        benchmark.load_model(run)


@given(st.lists(st.integers(1, 12), min_size=2, max_size=5), st.integers(2, 5), st.integers(0, 9))
def test_folds_are_stratified_and_leave_every_class_training(sizes, count, seed):
    y = np.repeat(np.arange(len(sizes)), sizes)
    if sum(size for size in sizes if size > 1) >= count:
        folds = deal_folds(y, count, seed)
        for label, size in enumerate(sizes):
            held = np.array([((folds == fold) & (y == label)).sum() for fold in range(count)])
            assert (
                held.sum() == (size if size > 1 else 0) and np.ptp(held) <= 1 and held.max() < size
            )


def test_each_label_is_scored_once_and_every_unlabelled_row_trains():
    path = saved(frame(unlabelled=70))
    jobs = build_grid(
        benchmark.load_suite(datasets=path, methods="m2", no_supervised=True, folds=5)
    ).jobs
    assert sorted(np.concatenate([job.split.scored for job in jobs])) == list(range(70, 120))
    for split in (job.split for job in jobs):
        assert list(split.unlabelled) == list(range(70)) and not {*split.scored} & {*split.labelled}


@pytest.mark.parametrize("columns", [["patient_id"], ["date"], ["patient_id", "date"]], ids=str)
def test_the_rows_that_choose_a_blend_are_of_other_subjects_and_earlier(columns):
    rows = np.arange(120)
    table = pd.DataFrame({"patient_id": rows // 4, "date": pd.date_range("2024", periods=120)})
    path = saved(frame().join(table[columns]))
    grid = selector.prepare(benchmark.load_suite(datasets=path, out="out"), False)[2]
    held_out = folds.scored_in_every_repeat(grid.jobs)
    inner = folds.inner_folds(grid.jobs, held_out)
    assert (np.sum([scored for _, scored in inner], 0) == 1).all() and inner[-1][0].sum() > 40
    for choosing, scored in ((held_out[mask] for mask in fold) for fold in inner):
        if "patient_id" in columns:
            assert not {*choosing // 4} & {*scored // 4}
        if "date" in columns:
            assert (choosing < scored.min()).all()


def test_run_with_folds_from_end_to_end(bench):
    flags = [
        "--methods",
        "gmm_em,logistic",
        "--folds",
        "3",
        "--seeds",
        "0-1",
        "--budget",
        "smoke",
        "--scale",
        "0.3",
    ]
    status, out, _ = bench("run", "--datasets", saved(frame(unlabelled=90)), *flags)
    assert status == 0 and "3-fold cv split" in out and "bench select" in " ".join(out.split())
    assert pd.read_csv("results/local/leaderboard.csv").n.tolist() == [6] * 3


def test_intervals_allow_for_the_folds_overlap():
    errors = {"supervised": [20, 25, 15, 30, 20], "m2": [10, 20, 15, 15, 5]}
    records = [
        record(name, error, drawn=f"f{fold}", split="cv", folds=5, fold=fold)
        for name, values in errors.items()
        for fold, error in enumerate(values)
    ]
    gain = benchmark.leaderboard(records).rows()[0]
    half = stats.t(4).isf(0.025) * np.sqrt(np.var([10, 5, 0, 15, 15], ddof=1) * (1 / 5 + 1 / 4))
    assert [gain["gain_low"], gain["gain_high"]] == pytest.approx([9 - half, 9 + half])
