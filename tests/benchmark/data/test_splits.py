import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import digits

from benchmark import InputError
from benchmark.data.dataset import Dataset
from benchmark.data.handover import make_train_data
from benchmark.data.splits import draw_labelled, hold_out, make_split

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=8)
seeds = st.integers(0, 2**32 - 1)


def dataset_with(sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = np.arange(len(y), dtype=np.float32)[:, None]
    return Dataset("made", x, y, x[:3], y[:3], np.arange(len(y)), np.arange(3), len(sizes))


@given(class_sizes, seeds, st.sampled_from(["test", "dev"]), st.data())
def test_a_split_is_exact_disjoint_balanced_and_repeatable(sizes, seed, name, data):
    dataset = dataset_with(sizes)
    y = dataset.y_train
    train = hold_out(y, 0.1)[0] if name == "dev" else np.arange(len(y))
    assume(name == "test" or len(train) < len(y))  # or there is nothing to score
    budget = data.draw(st.integers(len(sizes), len(train)))
    split = make_split(dataset, budget, seed, name)
    parts = [split.labelled, split.unlabelled] + [split.scored] * (name == "dev")
    assert len(split.labelled) == budget
    assert sorted(np.concatenate(parts)) == list(range(len(y)))
    drawn, available = np.bincount(y[split.labelled]), np.bincount(y[train])
    assert ((drawn >= drawn.max() - 1) | (drawn == available)).all() and drawn.min() >= 1
    assert make_split(dataset, budget, seed, name).digest == split.digest


@given(class_sizes, seeds, st.integers(2, 30))
def test_a_larger_budget_contains_a_smaller(sizes, seed, budget):
    y = dataset_with(sizes).y_train
    assert set(draw_labelled(y, budget, seed)) <= set(draw_labelled(y, budget + 7, seed))


@given(class_sizes, st.sampled_from([0.1, 0.2]))
def test_holding_out_is_stratified(sizes, share):
    y = dataset_with(sizes).y_train
    held = np.bincount(y[hold_out(y, share)[1]], minlength=len(sizes))
    assert np.abs(held - share * np.array(sizes)).max() <= 0.5 + 1e-9


def test_dev_rows_are_the_same_for_every_seed_and_budget():
    a, b = make_split(digits(), 20, 0, "dev"), make_split(digits(), 50, 1, "dev")
    assert np.array_equal(a.scored, b.scored) and len(a.scored) == pytest.approx(144, abs=3)


def test_seeds_draw_different_labels_and_spread_the_remainder():
    y = digits().y_train
    assert len({tuple(draw_labelled(y, 20, seed)) for seed in range(20)}) == 20
    assert len({np.bincount(y[draw_labelled(y, 11, seed)]).argmax() for seed in range(20)}) > 4


def test_splits_are_the_same_in_every_release():
    assert digits().digest == "ce8af87148b87f59"
    assert make_split(digits(), 100, 0, "test").digest == "13dca189cd364ba5"
    assert make_split(digits(), 25, 1000, "dev").digest == "f05269578f52d2d3"


@pytest.mark.parametrize(
    ("budget", "cause"), [(9, "10 classes"), (-1, "10 classes"), (1439, "1438")]
)
def test_an_impossible_budget_is_refused(budget, cause):
    with pytest.raises(InputError, match=cause):
        make_split(digits(), budget, 0, "test")


def test_a_method_gets_neither_dev_rows_nor_their_statistics():
    dataset = dataset_with([30, 30])
    split = make_split(dataset, 4, 0, "dev")
    data = make_train_data(dataset, split)
    handed = np.concatenate([data.x_labelled, data.x_unlabelled]).ravel()
    assert set(handed) == set(range(60)) - set(split.scored) and len(data.y_labelled) == 4
    assert [data.task.mean.item(), data.task.sd.item()] == pytest.approx(
        [handed.mean(), handed.std()]
    )
