"""Which runs share compiled code, and which commands repay compiling."""

from dataclasses import replace

import pytest

import benchmark
from benchmark.planning.grid import build_grid
from benchmark.planning.sharing import repays_compiling, with_sharing


def jobs(**options):
    request = {"methods": "m2", "datasets": "digits", "device": "cpu", "no_supervised": True}
    return build_grid(benchmark.load_suite(**request | options)).jobs


@pytest.mark.parametrize(
    ("options", "sharing"),
    [
        ({}, 1),
        ({"seeds": "0-2", "labels": "50,100"}, 6),
        ({"sweep": {"lr": [0.001, 0.002]}}, 2),
        ({"sweep": {"z": [5, 10]}}, 1),
        ({"sweep": {"input_dropout": [0.0, 0.2]}}, 1),
        ({"folds": 3, "set": {"min_sd": 0}}, 3),
        (
            {
                "seeds": "0-1",
                "also": [
                    {
                        "methods": "m2",
                        "datasets": "digits",
                        "labels": 50,
                        "seeds": "0-1",
                        "no_supervised": True,
                    }
                ],
            },
            4,
        ),
        # The pixels that vary in a seed's labelled rows size these networks.
        ({"methods": "supervised", "no_supervised": False, "seeds": "0-2"}, 1),
        ({"methods": "fixmatch", "seeds": "0-1", "controls": "no_unlabelled,no_threshold"}, 6),
    ],
)
def test_runs_share_code_where_their_steps_differ_in_values_alone(options, sharing):
    assert {job.sharing for job in jobs(**options)} == {sharing}


def test_compiling_is_repaid_over_the_whole_command():
    def repays(job, runs):
        return repays_compiling(replace(job, sharing=runs), job.spec.settings["steps"])

    (quick,), (smoke,) = jobs(), jobs(budget="smoke")
    assert repays(quick, 2) and not repays(quick, 1)
    assert not repays(smoke, 10_000)

    on_gpu, long = (replace(job, device="cuda:0") for job in (quick, *jobs(scale=5)))
    assert not repays(on_gpu, 100)
    assert repays(long, 3) and not repays(long, 1)


def test_a_tuners_round_counts_the_trials_of_the_other_rounds():
    recipe = jobs(seeds="0-1")
    same, wider = (with_sharing(jobs(set=s), 10 * recipe)[0] for s in ({"lr": 0.01}, {"z": 20}))
    assert (same.sharing, wider.sharing) == (20, 1)
