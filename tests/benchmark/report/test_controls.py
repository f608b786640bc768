"""The table of controls."""

import json

import pytest
from made_records import record, seeds, stored
from scipy import stats

import benchmark
from benchmark.report.document import FORMATS

METHOD, CONTROL = [8, 9, 8.5], [3, 5, 4.1]
OFF = {"control": "no_noise", "settings": {"lr": 0.0}, "control_replaces": {"lr": 0.1}}


def controls(folder, records, **options):
    return json.loads(benchmark.report(stored(folder, records), **options).render("json"))[
        "controls"
    ]


def test_a_control_is_paired_with_its_method_and_never_ranked(tmp_path):
    methods = [*seeds("supervised", [20, 22, 19]), *seeds("m2", METHOD)]
    records = [*methods, *seeds("m2", CONTROL, **OFF)]
    assert benchmark.leaderboard(records).rows() == benchmark.leaderboard(methods).rows()
    (row,) = controls(tmp_path, records)
    low, high = stats.ttest_rel(CONTROL, METHOD).confidence_interval(0.95)
    assert [row["gain_low"], row["gain_high"]] == pytest.approx([low, high])
    assert (row["verdict"], row["won"]) == ("worse", 0)


def test_each_variant_has_its_own_control(tmp_path):
    variant = {"settings": {"lr": 0.2}, "overrides": ("lr",)}
    records = [
        *[record(error=10), record(error=11, **OFF), record(error=20, **variant)],
        record(error=25, **variant | OFF | {"control_replaces": {"lr": 0.2}}),
    ]
    found = [(row["variant"], row["gain_mean"]) for row in controls(tmp_path, records)]
    assert found == [("", 1), ("lr=0.2", 5)]


def test_equal_differences_are_uncertain_by_a_scored_row(tmp_path):
    (row,) = controls(tmp_path, [*seeds("m2", METHOD), *seeds("m2", METHOD, **OFF)])
    half = stats.t(2).isf(0.025) * 0.1 / 3**0.5
    assert [row["gain_low"], row["gain_high"]] == pytest.approx([-half, half])
    assert row["verdict"] == "equivalent"


def test_a_failed_control_or_a_missing_method_is_said(tmp_path):
    records = [record(), record(error=None, status="diverged", **OFF), record("adgm", **OFF)]
    report = benchmark.report(stored(tmp_path, records))
    assert all(report.render(format) for format in FORMATS)
    found = json.loads(report.render("json"))["controls"]
    assert [(row["status"], row["gain_mean"]) for row in found] == [
        ("ok", None),
        ("diverged", None),
    ]
    assert "missing" in report.render("md") and "diverged" in report.render("md")
