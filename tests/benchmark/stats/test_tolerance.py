"""The gate's false alarms and power, by simulation on plain arrays. The noise has an sd of 1."""

from functools import cache

import numpy as np
import pytest

from benchmark.stats import tolerance as stats

UPDATES, CHECKS = 300, 500


@cache
def simulate(gain, control_sd=1.0, skewed=False):
    """For each baseline that is written: its repeats and runs, and how often checks then fail."""
    random = np.random.default_rng(0)

    def noise(*shape):
        return (random.gamma(4, size=shape) - 4) / 2 if skewed else random.normal(size=shape)

    written = []
    for _ in range(UPDATES):
        errors, control = noise(20).tolist(), (gain + control_sd * noise(20)).tolist()
        n = 5
        while (wanted := stats.repeats_wanted(errors[:n], control[:n], 0)) > n:
            n = wanted
        if runs := stats.runs_needed(errors[:n], control[:n], 0):
            limit = np.mean(errors[:n]) + stats.tolerance(errors[:n], runs, 0)
            means = noise(CHECKS, runs).mean(1)
            drop = stats.smallest_drop(errors[:n], runs, 0)
            checks = means, gain + control_sd * means, drop + means
            written.append([n, runs, *(np.mean(check > limit) for check in checks)])
    names = "repeats", "runs", "false_alarm", "lost_gain", "smallest_drop"
    return dict(zip(names, np.reshape(written, (-1, 5)).T, strict=True))


@pytest.mark.parametrize(("gain", "control_sd"), [(3, 1.0), (4, 2.0), (12, 1.0)])
def test_false_alarms_are_rare_and_a_lost_gain_is_caught(gain, control_sd):
    found = simulate(gain, control_sd)
    assert len(found["runs"]) > 0.85 * UPDATES
    assert found["false_alarm"].mean() < 0.0125
    assert found["lost_gain"].mean() > 0.95
    assert 0.9 < found["smallest_drop"].mean() < 0.98


def test_a_gain_that_barely_qualifies_or_skewed_noise_has_more_false_alarms():
    for found in simulate(2), simulate(4, skewed=True):
        assert found["false_alarm"].mean() < 0.035 and found["lost_gain"].mean() > 0.9


def test_no_gain_is_refused_and_a_large_one_costs_one_run():
    assert len(simulate(0)["runs"]) == 0
    large, small = simulate(12, 1.0), simulate(3, 1.0)
    assert large["runs"].max() == 1 and large["repeats"].mean() < 5.5
    assert small["runs"].max() == 5 and small["repeats"].max() == 20


def test_a_hopeless_cell_gets_no_more_repeats():
    errors = [9, 9, 10, 11, 11]
    assert stats.repeats_wanted(errors, errors, 0) == 5
    assert stats.repeats_wanted(errors, [e + 3 for e in errors], 0) == 10
    assert stats.repeats_wanted([10] * 5, [10.5] * 5, floor=1) == 5


def test_runs_narrow_the_tolerance_more_than_repeats_can():
    # sd 1 over 5 repeats: t(0.995, 4) = 4.604 and t(0.95, 4) = 2.132, times sqrt(1 + 1/5)
    assert stats.tolerance([9, 9, 10, 11, 11], 1, 0) == pytest.approx(5.0435, abs=1e-3)
    assert stats.smallest_drop([9, 9, 10, 11, 11], 1, 0) == pytest.approx(7.379, abs=1e-3)
    assert stats.tolerance([9, 11] * 500, 1, 0) == pytest.approx(2.58, abs=0.01)
    assert stats.tolerance([9, 11] * 10, 5, 0) == pytest.approx(1.468, abs=0.01)
