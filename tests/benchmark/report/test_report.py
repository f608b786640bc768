import csv
import io
import json
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_records import record, seeds, stored
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from scipy import stats
from sklearn import metrics

import benchmark
from benchmark.report.metrics import balanced_accuracy, macro_f1
from benchmark.report.render.latex_text import escape
from benchmark.report.render.plots import pictures
from benchmark.report.table import Table, entries, markdown
from benchmark.storage.records import Declined
from benchmark.storage.store import Store

BASE, M2, ADGM, GAN = [20, 22, 19.5], [8, 9, 8.5], [7, 9.5, 8], [12, 13.2, 12.4]
STUDY = [
    *seeds("supervised", BASE),
    *seeds("m2", M2),
    *seeds("adgm", ADGM),
    *seeds("improved_gan", GAN),
]
HOSTILE = "=a|b_c&<script>*$[x]"


def cells(records):
    return benchmark.leaderboard(records).rows()


def by_method(records):
    return {row["method"]: row for row in cells(records)}


class Cells(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data)


def test_mean_spread_gain_marks_and_ranks():
    rows, test = by_method(STUDY), stats.ttest_rel(BASE, M2)
    m2 = rows["m2"]
    assert [m2["error_mean"], m2["error_sd"], m2["n"]] == pytest.approx([8.5, 0.5, 3])
    gain = [m2[f"gain_{part}"] for part in ("mean", "low", "high", "p")]

    assert gain[:3] == pytest.approx([12, *test.confidence_interval()], abs=1e-5)

    # The ratio has a t-test of its own, and the column's three are corrected together.
    tests = [stats.ttest_rel(np.log(BASE), np.log(errors)) for errors in (M2, ADGM, GAN)]
    assert gain[3] == pytest.approx(
        stats.false_discovery_control([t.pvalue for t in tests])[0], abs=1e-6
    )
    removed = 100 * (1 - np.exp(-np.array(tests[0].confidence_interval())))
    assert [m2["removed_low"], m2["removed_high"]] == pytest.approx(removed)
    assert (m2["won"], m2["verdict"]) == (3, "better")
    assert {name: (row["rank"], row["mark"]) for name, row in rows.items()} == {
        "adgm": (1, "best"),
        "m2": (2, "tied"),
        "improved_gan": (3, None),
        "supervised": (4, None),
    }


def test_gains_pair_only_the_same_split_on_the_same_backbone():
    rows = cells(
        [
            *seeds("supervised", BASE),
            *[record("m2", 8, seed=1), record("m2", 1, seed=7), record("m2", 1, 0, drawn="other")],
            *seeds("adgm", ADGM, backbone="cnn"),
        ]
    )
    found = {(row["method"], row["dataset"]): row for row in rows}
    m2, adgm = found["m2", "mnist"], found["adgm", "mnist"]
    assert [m2[key] for key in ("gain_mean", "gain_n", "gain_low")] == [14, 1, None]
    assert adgm["gain_mean"] is adgm["rank"] is found["m2", "mnist [split 2]"]["gain_mean"] is None


def test_differences_without_spread_get_an_interval():
    rows = by_method(
        [*seeds("supervised", BASE), *seeds("m2", [b - 2 for b in BASE]), *seeds("m1", BASE)]
    )
    assert rows["m2"]["gain_low"] < 1.8 < 2.2 < rows["m2"]["gain_high"] and rows["m2"]["gain_p"] > 0
    assert [rows["m1"][key] for key in ("gain_p", "rank", "verdict")] == [1, 2.5, "equivalent"]


@pytest.mark.parametrize(
    "other",
    [
        {"settings": {"lr": 0.2}},
        {"settings": {"lr": 0.2}, "overrides": ("lr",)},
        {"budget": "smoke"},
        {"scale": 2},
        {"split": "dev"},
        {"data": "e"},
        {"backbone": "cnn"},
        {"labels": 50},
    ],
)
def test_unlike_runs_are_never_averaged(other):
    rows = cells([record(error=10), record(error=20, seed=1, **other)])
    assert sorted((row["error_mean"], row["n"], row["error_sd"]) for row in rows) == [
        (10, 1, None),
        (20, 1, None),
    ]


def test_the_newest_record_of_a_seed_counts_and_mixed_code_is_flagged():
    old, new = record(error=30), record(error=10, init_seed=5, code="later")
    (row,) = cells(records := [new, old, record(error=20, seed=1)])
    assert (row["error_mean"], row["n"], row["mixed_code"]) == (15, 2, True)
    assert "15.00 ± 7.07†" in str(benchmark.leaderboard(records))


def test_a_cell_without_a_score_says_why(tmp_path):
    stored(
        tmp_path,
        [
            *[record("m2", None, status="failed"), record("adgm", None, status="diverged")],
            *[record("m1m2", 1), record("m1m2", None, 1, status="diverged")],
            *[record("supervised"), record("supervised", labels=50)],
        ],
    )
    subject = record("m1").model_dump(include=set(Declined.model_fields))
    Store(tmp_path).save_declined(Declined(**subject, reason="no"))
    page = benchmark.report(tmp_path).render("md")
    for line in (
        "m2 | mlp | missing | failed",
        "adgm | mlp | missing | diverged",
        "m1 | mlp | missing | inapplicable",
        "m1m2 | mlp | missing | 1.00 (1, 1 diverged)",
        "10.00 (1) | 10.00 (1)",
        "(too few seeds)",
    ):
        assert line in page


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_metrics_agree_with_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    run = record(confusion=metrics.confusion_matrix(truth, predicted, labels=range(4)).tolist())
    assert balanced_accuracy(run) == pytest.approx(
        100 * metrics.balanced_accuracy_score(truth, predicted)
    )
    assert macro_f1(run) == pytest.approx(100 * metrics.f1_score(truth, predicted, average="macro"))


def test_higher_is_better_for_accuracy(tmp_path):
    stored(tmp_path, [record("supervised"), record("m2", confusion=[[10, 0], [0, 10]])])
    _, m2 = json.loads(benchmark.report(tmp_path, metric="macro-F1").render("json"))["cells"]
    assert (m2["macro_f1_mean"], m2["gain_mean"], m2["mark"]) == (100, 10, "best")


def test_the_taxonomy_can_cover_the_whole_registry(bench, tmp_path):
    stored(tmp_path, [record(), record("mine")])

    def listed(*flags):
        printed = bench("report", tmp_path, "--format", "json", *flags)[1]
        return [method["name"] for method in json.loads(printed)["methods"]]

    assert listed() == ["m2", "mine"]
    assert listed("--registry") == [*(m["name"] for m in benchmark.list_methods()), "mine"]


def test_names_stay_text_in_every_format(tmp_path):
    folder = stored(tmp_path / "r", [record()])
    (path,) = folder.rglob("result.json")
    names = {"method": HOSTILE, "dataset": HOSTILE, "about": {"bibtex": "\n<script>\\x"}}
    path.write_text(json.dumps(json.loads(path.read_text()) | names))
    report = benchmark.report(folder)
    assert HOSTILE in report.render("table")
    assert json.loads(report.render("json"))["cells"][0]["method"] == HOSTILE
    for runs in (False, True):
        assert (
            next(csv.DictReader(io.StringIO(report.render("csv", runs))))["method"] == f"'{HOSTILE}"
        )
    page = Cells(report.render("html"))
    assert HOSTILE in page.texts and page.tags.count("script") == 2  # the data and the program
    page = Cells(MarkdownIt().enable("table").render(report.render("md")))
    assert HOSTILE in page.texts and "script" not in page.tags
    expected = r"=a\textbar{}b\_c\&\textless{}script\textgreater{}{*}\${[}x]"
    assert escape(HOSTILE) == expected and expected in report.render("latex")
    assert "\n<script>" not in report.render("latex")


@given(st.text("ab_*|\\`<>&[]()!#~$;", min_size=1, max_size=12))
def test_markdown_shows_any_name_as_it_is(name):
    page = markdown([Table("t", ["h"], [entries(name)])])
    assert Cells(MarkdownIt().enable(["table", "strikethrough"]).render(page)).texts == [
        "t",
        "h",
        name,
    ]


def test_a_wide_table_is_cut_to_fit_a_terminal(tmp_path):
    runs = [r for n in range(1, 9) for r in seeds("improved_gan", [n + 9, n + 11], labels=10 * n)]
    text = benchmark.report(stored(tmp_path, runs)).render()
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"{n + 10}.00 ± 1.41 (2)" in text for n in range(1, 9))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:50], "Unterminated|Expecting"),
        (lambda text: "[]", "format_version"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "upgrade"),
        (lambda text: text.replace('"error": 10.0', '"error": NaN'), "finite"),
        (lambda text: text.replace('"error": 10.0', '"error": null'), "status is ok"),
        (lambda text: text.replace("[450, 50], ", ""), "square"),
    ],
)
def test_folders_merge_and_a_damaged_record_is_named(bench, tmp_path, damage, cause):
    stored(tmp_path / "a", seeds("m2", [8, 9]))
    stored(tmp_path / "b", [record(error=10, seed=2), bad := record("adgm")])
    path = bad.folder / "result.json"
    path.write_text(damage(path.read_text()))
    status, out, err = bench("report", "a", "b", "./a", "--runs", "--format", "json")
    assert status == 0 and [run["error"] for run in json.loads(out)] == [8, 9, 10]
    assert str(path) in err and any(part in err for part in cause.split("|"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "not a folder"),
        (["empty"], "no readable result.json"),
        (["r", "--format", "pdf"], "unknown format"),
        (["r", "--metric", "f1"], "macro_f1"),
        (["r", "--output", "empty"], "is a folder"),
    ],
)
def test_bad_requests_are_refused(bench, tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    stored(tmp_path / "r", [record()])
    status, out, err = bench("report", *arguments)
    assert (status, out) == (2, "") and cause in err


def test_a_page_is_self_contained_and_needs_no_torch(tmp_path):
    stored(tmp_path / "r", [*seeds("supervised", BASE), run := record()])
    Image.new("L", (9, 9)).save(run.folder / "samples.png")
    command = [
        "-X",
        "importtime",
        "-m",
        "benchmark",
        "report",
        "r",
        "--output",
        "r.html",
        "--plots",
        "p",
    ]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert "| torch" not in " ".join(done.stderr.split())
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "src=" not in page and page.count("data:image/png;base64,") == 1
    kinds = [path.stem.rpartition("-")[2] for path in sorted((tmp_path / "p").glob("*.png"))]
    assert kinds == ["labels", "ranking", "curves", "compute", "samples"]
    assert all(path.read_bytes().startswith(b"%PDF") for path in (tmp_path / "p").glob("*.pdf"))
    drawings = [path.read_text("utf-8") for path in (tmp_path / "p").glob("*.svg")]
    assert len(drawings) == 4 and all("m2" in svg and "quick budget" not in svg for svg in drawings)


def test_plots_mark_a_name_that_they_cut(monkeypatch):
    drawn = set()
    monkeypatch.setattr(
        Figure, "savefig", lambda figure, *_, **__: drawn.update(map(str, figure.findobj(Text)))
    )
    for plot in pictures(benchmark.leaderboard([record("a" * 40), record("b" * 41)]).sheets):
        plot.render("png")
    for name in ("a" * 40, "b" * 19 + "…" + "b" * 20):
        shown = [text for text in drawn if name[:15] in text]
        assert shown and all(name in text for text in shown)


def laid_out(records):
    """The first panel of each plot, by its kind."""
    plots = pictures(benchmark.leaderboard(records).sheets)
    for plot in plots:
        plot.render("png")
    return {plot.name.rpartition("-")[2]: plot.figure.axes[0] for plot in plots}


@pytest.mark.parametrize("best", [0, 0.04, 2])
def test_plots_show_the_lowest_error(best):
    panels = laid_out([*seeds("supervised", BASE), *seeds("m2", [best] * 3)])
    assert set(panels) == {"labels", "ranking", "curves", "compute"}
    for kind, axes in panels.items():
        low, high = axes.get_xlim() if kind == "ranking" else axes.get_ylim()
        assert low <= best and high > np.mean(BASE), kind


def test_long_names_leave_the_panels_their_room_and_stay_distinct():
    folders = [f"/home/researcher/experiments/pretrained/encoders/vit-{size}" for size in "sb"]
    for kind, axes in laid_out([record("w" * 40, backbone=name) for name in folders]).items():
        assert axes.get_position().width * axes.figure.get_figwidth() > 2.5, kind
        words = [text.get_text() for text in axes.figure.findobj(Text)]
        assert all(any(name[-14:] in text for text in words) for name in folders), kind


def test_plots_show_the_label_budget_with_most_methods():
    records = [record(labels=10), record(), record("adgm"), record(labels=600)]
    names = [
        plot.title.partition(":")[0] for plot in pictures(benchmark.leaderboard(records).sheets)
    ]
    assert names == ["mnist", *["mnist, 100 labels"] * 3]


@pytest.mark.parametrize(("device", "seconds"), [("cpu", "7 s"), ("cuda (H100)", "40 s")])
def test_a_time_on_a_gpu_is_the_clocks_and_says_so(device, seconds):
    runs = [record(device=device, cpu_seconds=7.0, wall_seconds=40.0)]
    text = " ".join(str(benchmark.leaderboard(runs)).split())
    assert seconds in text and ("other runs on the card" in text) == (device != "cpu")
