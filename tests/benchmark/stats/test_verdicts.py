"""The rule on plain arrays, and at its edges."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmark.stats.contrasts import paired, pooled
from benchmark.stats.ranks import Ranking
from benchmark.stats.ratings import ratings
from benchmark.stats.sampling_error import balanced_variance, beats_the_commonest_class
from benchmark.stats.verdicts import corrected, judge


def gain(ours, theirs, row=0.1, **options):
    return judge([paired(ours, theirs, row, **options)])[0]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_the_correction_is_scipys(p_values):
    assert corrected(p_values) == pytest.approx(
        np.atleast_1d(stats.false_discovery_control(p_values))
    )


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ([0, 0, 0], [20, 22, 19], "better"),
        ([0, 2, 0.3], [20, 22, 19], "better"),
        ([20, 22, 19], [0, 0, 0], "worse"),
        ([0, 0, 0], [0, 0, 0], "equivalent"),
        ([0] * 10, [0.1] * 10, "cannot tell"),
        ([5, 5, 5], [10, 10, 10], "better"),
        ([10] * 20, [10.1] * 20, "equivalent"),
        ([10, 15, 7], [11, 9, 12], "cannot tell"),
        ([1, 1], [50, 50], "cannot tell"),
        ([1] * 18 + [90] * 2, [5] * 20, "cannot tell"),
    ],
)
def test_verdicts_at_the_edges(ours, theirs, verdict):
    assert gain(ours, theirs).verdict == verdict


def test_errors_of_zero_are_all_removed_or_have_no_share():
    assert gain([0, 0, 0], [20, 22, 19]).removed == 100
    assert gain([20, 22, 19], [0, 0, 0]).removed is None


@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 1000)), min_size=3, max_size=8))
def test_a_verdict_agrees_with_its_figures_and_with_its_mirror(wrong_rows):
    ours, theirs = (np.array(wrong_rows).T / 10).tolist()
    found, mirror = gain(ours, theirs), gain(theirs, ours)
    assert (found.verdict in ("better", "worse")) == (found.p < 0.05)
    assert found.p == pytest.approx(mirror.p) and found.low == pytest.approx(-mirror.high)
    assert found.low <= found.mean <= found.high
    if found.verdict == "better":
        assert mirror.verdict == "worse" and found.removed_low > 0 and found.low >= 0


def test_a_gain_that_only_the_ratio_shows_is_above_zero_in_points_too():
    ours, theirs = [2.74, 2.57, 2.79], [8.48, 14.10, 8.95]
    assert stats.ttest_rel(theirs, ours).confidence_interval().low < 0 < gain(ours, theirs).low


def test_folds_widen_the_interval_by_their_overlap():
    ours, theirs = [10, 20, 15, 15, 5], [20, 25, 15, 30, 20]
    plain, folded = gain(ours, theirs), gain(ours, theirs, folds=5)
    assert folded.high - 9 == pytest.approx((plain.high - 9) * (1 + 5 / 4) ** 0.5)


def test_few_datasets_that_disagree_give_no_pooled_verdict():
    won, lost = paired([1, 1.1, 0.9], [20, 21, 19], 0.01), paired([12, 12.1, 11.9], [10] * 3, 0.01)
    verdicts = [judge([pooled([[won], [other]])])[0].verdict for other in (won, lost)]
    assert verdicts == ["better", "cannot tell"]


def test_one_huge_gain_does_not_hide_many_modest_ones():
    ratios = [0.02, 0.8, 0.85, 0.9, 0.88, 0.83, 0.92]
    datasets = [[paired([10 * ratio] * 3, [10] * 3, 0.01)] for ratio in ratios]
    (found,) = judge([pooled(datasets)])
    assert found.verdict == "better" and found.removed == pytest.approx(15, abs=1)


def test_the_balanced_variance_is_that_of_resampled_rows():
    confusion, random = np.array([[810, 90], [30, 70]]), np.random.default_rng(0)
    recalls = random.binomial([900, 100], [0.9, 0.7], (5000, 2)) / [900, 100]
    assert balanced_variance(confusion) == pytest.approx(np.var(100 * recalls.mean(1)), rel=0.08)
    assert beats_the_commonest_class(confusion, balanced=True)
    assert not beats_the_commonest_class(confusion, balanced=False)


def wins(errors):
    gaps = errors[:, None, :] - errors[:, :, None]
    return np.where(np.eye(errors.shape[1], dtype=bool), np.nan, (np.sign(gaps) + 1) / 2)


def test_with_no_cell_missing_a_rating_gives_the_mean_rank():
    errors = np.random.RandomState(0).randn(14, 4).round() + np.arange(4) / 2
    ranks = [rating.mean_rank for rating in ratings(wins(errors))]
    assert ranks == pytest.approx(stats.rankdata(errors, axis=1).mean(0))


def test_a_rating_keeps_the_order_where_cells_are_missing():
    errors = np.tile(np.arange(8.0), (6, 1))
    errors[1:, 1:6] = np.nan  # the worst two are second and third on most datasets
    found = ratings(wins(np.column_stack([errors, np.full(6, np.nan)])))
    assert found[-1] is None and np.all(np.diff([rating.wins for rating in found[:-1]]) < 0)


def test_a_ratings_interval_covers_the_true_rate():
    random, gaps = np.random.default_rng(0), np.array([0, 0.5, 1.5])
    true = 100 * stats.norm.cdf(gaps[1:] / 2**0.5).mean()
    firsts = [ratings(wins(gaps + random.standard_normal((8, 3))))[0] for _ in range(100)]
    assert np.mean([rating.low <= true <= rating.high for rating in firsts]) >= 0.9


def test_ranks_agree_with_scipy_and_with_demsars_critical_difference():
    losses = np.random.RandomState(0).randn(14, 4).round() + np.arange(4) / 2
    ranking = Ranking(list("abcd"), list(range(14)), losses)
    test = stats.friedmanchisquare(*losses.T)
    assert ranking.chi_square == pytest.approx(test.statistic)
    assert ranking.p == pytest.approx(test.pvalue, abs=0.01)
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)  # 2006, section 3.2.2
    ordered = Ranking(list("abcd"), list(range(14)), np.tile(np.arange(4.0), (14, 1)))
    assert ordered.cliques() == [(1, 2), (2, 3), (3, 4)]


@pytest.mark.parametrize("datasets", [2, 6])
def test_a_pooled_verdict_advises_a_sample_that_then_tells(datasets):
    random = np.random.RandomState(0)

    def verdict(datasets, seeds, between):
        gaps = 0.15 + between * random.randn(datasets, 1) + 0.2 * random.randn(datasets, seeds)
        cells = [[paired(10 * np.exp(-gap), [10.0] * seeds, 0.01)] for gap in gaps]
        return judge([pooled(cells)])[0]

    between = 0.15 * (datasets > 2)
    unsure = [verdict(datasets, 3, between) for _ in range(200)]
    advised = [(gain.datasets_needed, gain.seeds_needed) for gain in unsure]
    assert all(bool(more) == (datasets > 2) for more, seeds in advised if more or seeds)
    then = [
        verdict(more or datasets, seeds or 3, between) for more, seeds in advised if more or seeds
    ]
    assert len(then) > 50 and np.mean([gain.verdict == "better" for gain in then]) > 0.7


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        ([0, 0, 0], [0, 0, 0], {"row": 100 / 13, "row_variance": 110}),
        ([18, 19, 20], [21, 20, 22], {"row": 1, "row_variance": 9}),
        ([10, 30, 20, 15, 25], [20, 20, 30, 10, 25], {"row": 5, "folds": 5}),
    ],
)
def test_seeds_are_not_advised_where_only_more_rows_would_tell(ours, theirs, options):
    found = gain(ours, theirs, **options)
    assert (found.verdict, found.reason) == ("cannot tell", "too few scored rows")
    assert found.seeds_needed is None
    assert gain(ours * 200, theirs * 200, **options).verdict == "cannot tell"


def test_noisy_seeds_on_many_rows_are_not_blamed_on_the_rows():
    ours, theirs = [10, 40, 19], [40, 10, 22]
    found = gain(ours, theirs, row=0.01)
    assert (found.verdict, found.reason, found.seeds_needed) == ("cannot tell", "", None)
    assert gain(ours * 2000, theirs * 2000, row=0.01).verdict != "cannot tell"
