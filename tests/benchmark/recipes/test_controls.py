"""`--ablate`: which controls are planned, and that each switches off what it says."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import digits, doc_example

import benchmark
from benchmark.contract.trials import as_task
from benchmark.data.handover import make_train_data
from benchmark.planning.grid import build_grid
from benchmark.train.build import conditions, set_up
from benchmark.train.loop import TrainState, train
from benchmark.train.scoring import Scorer
from methods.registry import registered

RUN = {"datasets": "digits", "budget": "smoke", "labels": 50, "ablate": True, "no_supervised": True}
PLUGIN = doc_example("class Confident(")
AT_WORK = {
    "mean_teacher": {"set": {"average": 0.5}},
    "rankup": {"set": {"threshold": 0.5}},
    "uda": {"set": {"threshold": 0.0}},
    "dual_student": {"set": {"threshold": 0.0}},
    "adamatch": {"scale": 0.3},
    "abc": {"imbalance": 5},
}
"""What lets each part act in a brief run: a slow EMA, an open mask, or unbalanced labels."""


def jobs(data=None, **options):
    return build_grid(benchmark.load_suite(**RUN | options), datasets=data and [data]).jobs


def predictions(job):
    with conditions(job):
        method, data = set_up(job)
        list(train(method, method.stages(data), TrainState()))
    return Scorer(job.dataset, job.split, data).predicted(method)


@pytest.mark.parametrize(
    "name", [name for name, kind in registered().items() if kind.info.family != "baseline"]
)
def test_every_control_trains_and_changes_the_result(name):
    method, *controls = jobs(as_task(name), methods=name, **{"scale": 0.1} | AT_WORK.get(name, {}))
    assert [job.spec.control for job in controls] == list(benchmark.describe(name)["controls"])
    assert controls[0].spec.control == "no_unlabelled"
    usual = predictions(method)
    for job in controls:
        assert job.spec.method_settings == method.spec.settings
        assert job.spec.digests == method.spec.digests
        assert not np.array_equal(predictions(job), usual), job.spec.control


def test_no_unlabelled_is_handed_nothing_but_the_labelled_examples():
    method, control = jobs(methods="m2")
    x = digits().x_train.copy()
    x[method.split.unlabelled] = 0
    blanked = replace(digits(), x_train=x)
    short = control.spec.model_copy(update={"settings": control.spec.settings | {"steps": 5}})
    control = replace(control, spec=short)
    assert np.array_equal(predictions(replace(control, dataset=blanked)), predictions(control))
    labelled = [make_train_data(digits(), job.split).x_labelled for job in (method, control)]
    assert labelled[0].equal(labelled[1])


def test_a_control_follows_set_except_in_what_it_switches_off():
    planned = jobs(methods="vat", controls="no_perturbation", set=["epsilon=3", "lr=0.5"])
    method, control = (job.spec for job in planned)
    assert (control.control, control.control_replaces) == ("no_perturbation", {"epsilon": 3})
    assert control.settings == method.settings | {"epsilon": 1e-9} and control.settings["lr"] == 0.5


def test_ablating_changes_no_other_run():
    usual = [job.spec for job in jobs(methods="vat,m2", ablate=False, no_supervised=False)]
    ablated = [job.spec for job in jobs(methods="vat,m2", no_supervised=False)]
    assert [spec for spec in ablated if not spec.control] == usual


def test_a_control_that_would_change_nothing_is_left_out(caplog):
    found = jobs(methods="fixmatch", backbone="mlp", set="threshold=0")
    assert [job.spec.control for job in found] == [None, "no_unlabelled"]
    assert "no_threshold changes nothing" in caplog.text
    assert "no_strong_augmentation changes nothing" in caplog.text
    benchmark.plan(methods="supervised", datasets="digits", ablate=True)
    assert "--ablate has no effect" in caplog.text


def test_a_plugin_declares_controls_without_retraining(own_plugins):
    def specs(controls):
        Path("mine.py").write_text(f"{PLUGIN}\n    controls = {controls}\n")
        return [job.spec for job in jobs(methods="confident", plugin="mine.py")]

    plain, declared = specs({}), specs({"no_entropy": {"weight": 0}})
    assert declared[:2] == plain and declared[2].settings["weight"] == 0
    with pytest.raises(benchmark.InputError, match="sets wieght"):
        specs({"no_entropy": {"wieght": 0}})
    with pytest.raises(benchmark.InputError, match="elsewhere"):
        specs({"../elsewhere": {}})


def test_the_command_trains_stores_and_shows_controls(bench):
    flags = ["--methods=entropy_min", "--datasets=digits", "--budget=smoke", "--jobs=1", "--ablate"]
    status, out, _ = bench("run", *flags)
    assert status == 0 and "Where the gain comes from" in out
    records = benchmark.load_records("results/local")
    titles = sorted(record.title for record in records)
    assert titles == ["entropy_min", "entropy_min/no_unlabelled", "supervised"]
    assert "reused: 3" in bench("run", *flags)[2]
    with pytest.raises(benchmark.InputError, match="not controls"):
        benchmark.check(ablate=True)


def test_controls_can_be_chosen_by_name():
    planned = jobs(methods="vat,adgm", ablate=False, controls="random_direction")
    found = [(job.spec.method, job.spec.control) for job in planned]
    assert found == [("vat", None), ("vat", "random_direction"), ("adgm", None)]
    with pytest.raises(benchmark.InputError, match="no_auxiliary"):
        jobs(methods="adgm", controls="no_auxilary")
