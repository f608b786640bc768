"""`bench tune` on so few labels that a dev split says little."""

import numpy as np
import pytest
from own_data import frame, saved

import benchmark
from benchmark import InputError
from benchmark.tuning.halving import margin_for

pytestmark = pytest.mark.usefixtures("in_this_process")
BRIEF = {"methods": "logistic", "budget": "smoke", "no_supervised": True, "trials": 1}


def test_every_training_label_is_scored_and_no_test_row():
    random = np.random.RandomState(0)
    np.savez("few.npz", x=random.randn(40, 3), y=np.arange(40) % 2)
    (search,) = benchmark.tune(datasets="few.npz", **BRIEF).searches
    folds = benchmark.load_records("results/tuning")
    (final,) = benchmark.run("tuned.yaml", seeds=0)
    assert [run.split for run in folds] == ["cv"] * 5
    assert {run.digests.data for run in folds} == {final.digests.data}
    assert (sum(run.n_scored for run in folds), final.labels, final.n_scored) == (32, 32, 8)
    mistakes = sum(run.error * run.n_scored for run in folds)
    assert search.recipe.error == pytest.approx(mistakes / 32)
    assert search.margin > 0.2 and final.tuning.dev_labels == 0


def test_a_regressors_folds_are_pooled():
    (search,) = benchmark.tune(**BRIEF | {"methods": "ridge", "datasets": "diabetes"}).searches
    folds = benchmark.load_records("results/tuning")
    assert [run.n_scored for run in folds] == [20] * 5
    by_fold = [100 * (1 - run.scores["r2"]) ** 0.5 for run in folds]
    assert search.recipe.error == pytest.approx(np.mean(by_fold), rel=0.1)


def test_labels_that_leave_no_dev_row_are_tuned_or_refused():
    assert benchmark.tune(datasets=saved(frame(sizes=(5, 5, 5))), **BRIEF).passed
    with pytest.raises(InputError, match="bench run"):
        benchmark.tune(datasets=saved(frame(sizes=(3, 3)), "six.csv"), **BRIEF)


@pytest.mark.parametrize("rows", [3, 10, 30, 100])
def test_luck_seldom_clears_the_margin_even_where_every_seed_repeats_it(rows):
    """Two equal models that err on a fifth of the rows, and share half of their mistakes."""
    random = np.random.RandomState(0)
    both, recipe, trial, _ = random.multinomial(rows, [0.1, 0.1, 0.1, 0.7], 2000).T
    recipe, trial = (100 * np.maximum(both + own, 0.5) / rows for own in (recipe, trial))
    margins = np.array([margin_for(error, [rows], True) for error in recipe])
    assert np.mean(trial < (1 - margins) * recipe) < 0.12 < np.mean(trial < 0.95 * recipe)


def test_many_rows_have_the_usual_margin_and_a_small_dataset_widens_it():
    assert (margin_for(10, [6000], True), margin_for(60, [1000], False)) == (0.05, 0.025)
    assert margin_for(10, [6000, 30], True) > 0.3
