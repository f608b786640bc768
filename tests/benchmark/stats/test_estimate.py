import pytest

from benchmark.stats.estimate import LEVEL, fold_overlap, t_interval


def test_intervals_have_the_quantiles_of_the_tables():
    assert t_interval(10, 2, freedom=4) == pytest.approx((10, 4.447, 15.553), abs=1e-3)
    assert t_interval(0, 1).high == pytest.approx(1.960, abs=1e-3)
    assert t_interval(0, 1, quantile=LEVEL).low == pytest.approx(-1.645, abs=1e-3)


def test_the_overlap_is_scored_over_training_rows():
    assert (fold_overlap(5), fold_overlap(0)) == (20 / 80, 0)
