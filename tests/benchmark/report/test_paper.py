"""Filters, captions, and tables and plots that fit a page."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from made_records import PREAMBLE, record, seeds, stored
from own_data import frame, saved

import benchmark
from benchmark import InputError
from benchmark.report.document import TABLES
from benchmark.report.render.plots import pictures
from benchmark.util.shipped import REFERENCE


@pytest.fixture(scope="module")
def reference():
    return benchmark.report(REFERENCE)


def test_filters_keep_the_baseline_beside_the_chosen_methods(tmp_path):
    stored(
        tmp_path,
        [
            record(method, dataset=dataset, labels=labels, backbone=backbone)
            for method, backbone in [("m2", "mlp"), ("improved_gan", "cnn")]
            + [("supervised", b) for b in ("mlp", "cnn")]
            for dataset, labels in [("mnist", 100), ("mnist", 10), ("a, b", 100)]
        ],
    )

    def cells(**filters):
        runs = json.loads(benchmark.report(tmp_path, **filters).render("json", runs=True))
        return {(r["method"], r["backbone"], r["dataset"], r["labels"]) for r in runs}

    pair = {("m2", "mlp", "mnist", 10), ("supervised", "mlp", "mnist", 10)}
    assert cells(methods="VAE", labels=10) == cells(backbone="mlp", labels="10") == pair
    assert {cell[2] for cell in cells(datasets=["a, b"])} == {"a, b"}
    with pytest.raises(InputError, match="no record meets"):
        cells(methods="m2", backbone="cnn")
    with pytest.raises(InputError, match=r"unknown dataset 'svhn'.*These results have"):
        cells(datasets="svhn")
    stored(tmp_path, [record(scale=10), record(budget="smoke", labels=30)])
    assert cells(scale=10) == cells(scale="10.0", budget="quick") == {("m2", "mlp", "mnist", 100)}
    assert cells(budget="smoke", task="classification") == {("m2", "mlp", "mnist", 30)}
    with pytest.raises(InputError, match="unknown task"):
        cells(task="regression")
    page = benchmark.report(tmp_path, tables="gains").render("md")
    assert re.findall("## (\\w+)", page) == ["Gain"]


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (6, "one class-balanced draw"),
        (30, "unbalanced where a class ran out"),
        (None, "all the training labels"),
    ],
)
def test_a_caption_states_the_draw(labels, words):
    (run,) = benchmark.plan(datasets=saved(frame((60, 30, 5))), methods="supervised", labels=labels)
    text = benchmark.leaderboard([record(draw=run.spec.draw)]).render("md")
    assert words in text and ("one class-balanced draw" in text) == (labels == 6)


def test_a_sweep_is_a_table_and_a_plot(tmp_path):
    swept = [
        run
        for alpha, errors in {4.0: [7, 8], 1.0: [9, 10]}.items()
        for run in seeds("m2", errors, settings={"lr": 0.1, "alpha": alpha}, overrides=("alpha",))
    ]
    default = seeds("m2", [5, 6], settings={"lr": 0.1, "alpha": 2.0})
    report = benchmark.report(
        stored(tmp_path, [*swept, *default, *seeds("supervised", [20, 21])]), tables="sweeps"
    )
    rows = re.findall(r"\| ([\w ]+) \| ([\d.]+) ±", report.render("md"))
    assert rows == [("1", "9.50"), ("2", "5.50"), ("4", "7.50"), ("labels alone", "20.50")]
    line = pictures(report._sheets)[-1].figure.axes[0].lines[0]
    assert line.get_xydata().tolist() == [[1, 9.5], [2, 5.5], [4, 7.5]]


@pytest.mark.parametrize("errors", [(0, 0), (0, 5)])
def test_perfect_scores_are_plotted(errors, tmp_path):
    runs = [record("m2", errors[0], backbone="cnn"), record("supervised", errors[1])]
    assert benchmark.report(stored(tmp_path / "runs", runs)).save_plots(tmp_path / "plots")


def test_no_table_is_mostly_missing_and_the_main_one_is_first(reference):
    tables = reference._tables()
    assert tables[0].title.startswith("Results: letter, 100 labels")  # it has the most methods
    for table in tables:
        entries = [entry.text for row in table.rows for entry in row[table.keys :]]
        assert entries.count("missing") <= 0.25 * len(entries)


def test_no_panel_has_more_than_ten_series(reference):
    (curves, *_) = [p for p in pictures(reference._sheets) if p.name == "mnist-curves"]
    names = [[text.get_text() for text in axes.get_legend().texts] for axes in curves.figure.axes]
    assert max(map(len, names)) <= 10 and all(" supervised" in panel for panel in names)
    cell = "classification", "mnist", 100
    ran = {r.method for r in reference.records if (r.task, r.dataset, r.labels) == cell}
    assert {name.split()[0] for panel in names for name in panel} == ran and len(ran) > 40


def test_latex_has_titles_citations_labels_and_backbones(reference):
    source = reference.render("latex")
    assert r"ImprovedGAN~\cite{salimans2016improved}" in source and "On the cnn backbone" in source
    labels = re.findall(r"\\label\{(.*?)\}", source)
    assert labels[0] == "tab:results" and len(set(labels)) == source.count(r"\begin{table}")
    keys = set(re.findall(r"@\w+\{(\w+),", reference.render("bib")))
    assert set(re.findall(r"\\cite\{(.*?)\}", source)) == keys


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_fits_a_page(reference):
    reference = replace(reference, kinds=TABLES)
    start = PREAMBLE
    Path("a.tex").write_text(f"{start}\n{reference.render('latex')}\\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, input=b"")
    assert done.returncode == 0 and not re.findall(rb"Overfull.*|Float too large.*", done.stdout)


def test_the_survey_is_one_float_of_families_against_rising_budgets(reference):
    asked = [r for r in reference.records if r.family in ("vae", "gan", "baseline")]
    asked = [r for r in asked if r.dataset == "mnist" and r.labels != 10]
    report = replace(reference, records=asked, kinds=["survey"])
    (table,) = report._tables()
    budgets = [f"{n:,} labels" for n in (20, 100, 600, 1000, 3000)]
    assert table.header == ["method", "steps", "augm.", *budgets]
    assert {"VAEs, on mlp", "GANs, on mlp", "GANs, on cnn"} < set(table.headings)

    rows = [[entry.text for entry in row] for row in table.rows]
    m2 = next(index for index, row in enumerate(rows) if row[0] == "m2")
    errors = [r.error for r in asked if (r.method, r.backbone, r.labels) == ("m2", "mlp", 600)]
    assert table.rows[m2][5].value == pytest.approx(sum(errors) / len(errors))
    assert "(" not in rows[m2][4] and rows[m2][5].endswith(" (3)")
    assert "of 10 seeds, or of the number in brackets" in table.caption
    assert rows[m2 + 1][4] == "11.97 ± 1.71" and rows[m2 + 1][0].startswith("published")
    assert table.rows[m2 + 1][0].citation == "kingma2014semi"
    on_cnn = {r[0]: r[2] for r, h in zip(rows, table.headings, strict=True) if h.endswith("cnn")}
    assert (on_cnn["supervised"], on_cnn["triple_gan [strong=0.0]"]) == ("strong", "weak")
    assert report.render("latex").count(r"\begin{table}") == 1


def test_the_survey_leaves_out_what_all_its_rows_share(tmp_path):
    stored(tmp_path, [record(dataset="d"), record("adgm", dataset="d")])
    assert benchmark.report(tmp_path, tables="survey")._tables()[0].header == [
        "method",
        "100 labels",
    ]


@pytest.mark.parametrize(("found", "verdict"), [(500, "better"), (0, "cannot tell")])
def test_on_own_data_a_family_that_predicts_one_class_does_not_help(tmp_path, found, verdict):
    def runs(method, misses, false_alarms):
        wrong = np.arange(2000) < misses + false_alarms
        confusion = [[1500 - false_alarms, false_alarms], [misses, 500 - misses]]
        own = {"classes": ["a", "b"], "hits": np.packbits(~wrong).tobytes().hex()}
        return seeds(method, [100 * wrong.mean()] * 5, confusion=confusion, **own)

    stored(tmp_path, [*runs("m2", 500 - found, 0), *runs("supervised", 200, 700)])
    (family,) = json.loads(benchmark.report(tmp_path).render("json"))["families"]
    assert family["removed"] > 40 and family["verdict"] == verdict


def test_the_shipped_records_show_what_is_plain(reference):
    content = json.loads(reference.render("json"))
    twenty = [
        cell
        for cell in content["cells"]
        if (cell["dataset"], cell["labels"], cell["backbone"]) == ("mnist", 20, "cnn") and cell["n"]
    ]
    assert sum(cell["verdict"] == "better" for cell in twenty) >= 20

    # Some ran more seeds than others, so the marks follow the five seeds that all of them ran.
    errors = defaultdict(list)
    for run in reference.records:
        here = (run.dataset, run.labels, run.backbone) == ("mnist", 20, "cnn")
        if here and run.seed < 5 and not run.control and "strong" not in run.overrides:
            errors[run.method].append(run.error)
    marked = {cell["method"] for cell in twenty if cell["mark"]}
    means = {method: np.mean(found) for method, found in errors.items()}
    assert max(means[m] for m in marked) < min(means[m] for m in means.keys() - marked) < 5

    rank = {
        s["method"]: s["mean_rank"]
        for s in reversed(content["standings"])
        if (s["backbone"], s["variant"]) == ("mlp", "")
    }
    on_mnist = {
        cell["method"]: cell["rank"]
        for cell in reversed(content["cells"])
        if (cell["dataset"], cell["labels"], cell["backbone"]) == ("mnist", 100, "mlp")
        if (cell["variant"], cell["budget"], cell["scale"]) == ("", "quick", 1)
    }
    assert on_mnist["ct_gan"] < on_mnist["catgan"] < on_mnist["ali"] < on_mnist["supervised"]
    for middling in ("catgan", "ali"):  # these ran on MNIST and three tables
        assert rank["ct_gan"] < rank[middling] < rank["supervised"]
    assert rank["improved_gan"] < rank["m2"] < rank["supervised"]  # all ran on ten datasets
