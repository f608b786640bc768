"""Filters, captions, and tables and plots that fit a page."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from made_records import record, seeds, stored
from own_data import frame, saved

import benchmark
from benchmark import InputError
from benchmark.report.render.plots import pictures
from benchmark.storage.reference import reference_folder


@pytest.fixture(scope="module")
def reference():
    return benchmark.report(reference_folder())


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
    assert tables[0].title.startswith("Results: mnist, 100 labels")
    for table in tables:
        entries = [entry.text for row in table.rows for entry in row[table.keys :]]
        assert entries.count("missing") <= 0.25 * len(entries)


def test_no_panel_has_more_than_ten_series(reference):
    (curves, *_) = [p for p in pictures(reference._sheets) if p.name == "mnist-curves"]
    names = [[text.get_text() for text in axes.get_legend().texts] for axes in curves.figure.axes]
    assert max(map(len, names)) <= 10 and all(" supervised" in panel for panel in names)
    ran = {r.method for r in reference.records if (r.dataset, r.labels) == ("mnist", 100)}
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
    start = r"\documentclass{article}\usepackage{booktabs}\hfuzz=3pt\begin{document}"
    Path("a.tex").write_text(f"{start}\n{reference.render('latex')}\\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], capture_output=True, input=b"")
    assert done.returncode == 0 and not re.findall(rb"Overfull.*|Float too large.*", done.stdout)
