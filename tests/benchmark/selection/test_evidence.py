"""The unlabelled rows' gain, the blend and its calibration, on simulated out-of-fold outputs."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from benchmark.data.dependence import Dependence
from benchmark.selection.evidence import Evidence
from benchmark.selection.rules import DecisionRule, ValueRule
from benchmark.train import calibration
from benchmark.train.calibration import Blend, estimate_shares

HALVES = np.array([0.5, 0.5])


def evidence_of(y, rule=None):
    fold_of = np.arange(len(y)) % 5
    folds = [(fold_of != fold, fold_of == fold) for fold in range(5)]
    return Evidence(y, rule or DecisionRule.of(y, y), folds, Dependence())


def expected_accuracy(evidence, held_out):
    answers = evidence.rule.answers(evidence.nested_outputs(held_out))
    return evidence.estimates(answers)["accuracy"]


def models(random, y, margins, own=0.6):
    """Each has a row's shared difficulty, luck of its own, and a little more in each repeat."""
    shared = random.randn(len(y))
    found = {}
    for name, margin in margins.items():
        luck = np.sqrt(1 - own**2 - 0.09) * shared + own * random.randn(len(y))
        logit = (2 * y - 1) * (margin + luck + 0.3 * random.randn(2, len(y)))
        found[name] = softmax(np.stack([-logit, logit], -1), -1)
    return found


def rate_of_yes(ours, alone, y=None, cases=150):
    random, y = np.random.RandomState(0), np.arange(100) % 2 if y is None else y
    evidence, yes = evidence_of(y), []
    for _ in range(cases):
        p = models(random, y, dict(enumerate([*ours, *alone])))
        parts = ({n: p[n] for n in p if (n < len(ours)) == side} for side in (True, False))
        yes.append(evidence.gain(*parts).beats_labels_alone)
    return np.mean(yes)


@pytest.mark.parametrize(
    ("ours", "alone"),
    [
        ([0.8] * 5, [0.8] * 5),
        ([0.8] * 5, [0.8, 0.8, 0, 0, 0]),
        ([0] * 5, [0] * 5),
        ([0] * 5, [-1] * 5),
    ],
    ids=["all equal", "one good baseline and the control", "noise", "baselines that collapsed"],
)
def test_without_a_gain_the_answer_is_seldom_yes(ours, alone):
    assert rate_of_yes(ours, alone) <= 0.05


def test_nor_on_noise_with_a_rare_class():
    assert rate_of_yes([0] * 5, [0] * 5, (np.arange(200) < 10).astype(int)) <= 0.05


def test_ten_points_are_mostly_found():
    """Errors of 5% against 15% for the best of the labels alone."""
    assert rate_of_yes([1.645, 1.3, 0.8, 0.8, 0.8], [1.036, 0.8, 0.8, 0.6, 0.6]) > 0.5


@pytest.mark.parametrize(
    ("gain", "tails", "low", "high"), [(0, 30, 0, 0.05), (0, 3, 0, 0.05), (0.6, 30, 0.6, 1)]
)
def test_of_values_the_answer_is_yes_only_with_a_gain(gain, tails, low, high):
    random, yes = np.random.RandomState(0), 0
    for _ in range(150):
        signal = random.randn(100)
        y = signal + 0.5 * random.standard_t(tails, 100)
        p = {
            n: signal[:, None] + 0.5 * random.randn(1, 100, 1) * (1 - gain * (n < 3))
            for n in range(5)
        }
        rivals = {"alone": p[3]} if gain else {"alone": p[3], "control": p[4]}
        found = evidence_of(y, ValueRule()).gain({n: p[n] for n in range(3)}, rivals)
        yes += found.beats_labels_alone
    assert low <= yes / 150 <= high


def test_equal_models_are_averaged_and_a_poor_one_is_left_out():
    y = np.arange(300) % 2
    p = models(np.random.RandomState(0), y, {"a": 1.2, "b": 1.2, "poor": 0.3}, own=0.3)
    assert list(evidence_of(y).members(p)) == ["a", "b"]


def test_an_overconfident_model_is_calibrated_and_the_shares_are_found():
    random = np.random.RandomState(0)

    def overconfident(y):
        logit = (2 * y - 1) * 0.55 + random.randn(len(y))
        return softmax(np.stack([-logit, logit], -1) * 2, -1)

    y, new = np.arange(400) % 2, (random.rand(20_000) < 0.5).astype(int)
    blend = Blend.fit({"m": overconfident(y)[None]}, y, HALVES)
    raw = overconfident(new)
    right = (raw.argmax(1) == new).mean()
    assert raw.max(1).mean() > right + 0.15
    assert blend({"m": raw}).max(1).mean() == pytest.approx(right, abs=0.03)

    rare = (random.rand(20_000) < 0.2).astype(int)
    assert 0.2 < estimate_shares(blend({"m": overconfident(rare)}), HALVES)[1] < 0.33


@pytest.mark.parametrize(
    ("labels", "share", "low", "high"),
    [
        ("random", 0.4, 0, 0.03),
        ("random", 0.08, 0, 0.03),
        ("few", 0.1, 0, 0),
        ("even", 0.35, 0.9, 1),
    ],
)
def test_shares_are_estimated_only_where_they_differ(labels, share, low, high, monkeypatch):
    monkeypatch.setattr(calibration, "EM_ITERATIONS", 1)
    random, estimated = np.random.RandomState(0), []
    for _ in range(200):
        drawn = (random.rand(150) < share).astype(int)
        y = {"random": drawn, "even": np.arange(150) % 2, "few": np.arange(8) % 2}[labels]
        new = (random.rand(2000) < share).astype(int)
        held_out, unlabelled = (models(random, rows, {"m": 1.0})["m"] for rows in (y, new))
        rule = DecisionRule.of(y, y)
        estimated.append(rule.with_estimated_shares(y, held_out, unlabelled[0]) is not rule)
    assert low <= np.mean(estimated) <= high


@pytest.mark.parametrize(
    ("counts", "metric"),
    [
        ((50, 50), "accuracy"),
        ((76, 24), "accuracy"),
        ((80, 20), "accuracy"),
        ((86, 14), "balanced_accuracy"),
        ((48, 47, 5), "balanced_accuracy"),
    ],
)
def test_accuracy_is_given_up_only_for_a_rare_class(counts, metric):
    y = np.repeat(np.arange(len(counts)), counts)
    assert DecisionRule.of(y, y).metric == metric


def test_the_accuracy_follows_the_estimated_shares():
    """Each class has 10 rows, and 4 of the second's are surely taken for the first."""
    y = np.arange(20) % 2
    p = {"a": np.eye(2)[np.where(np.arange(20) < 8, 0, y)][None]}
    evidence = evidence_of(y, replace(DecisionRule.of(y, y), shares=np.array([0.4, 0.6])))
    assert evidence.scores(p)["a"] == pytest.approx(40 + 0.6 * 60)
    assert expected_accuracy(evidence, p).mean == pytest.approx(40 + 0.6 * 60)


def test_a_fold_that_no_rows_choose_for_gets_the_mean_of_all():
    y, first = np.arange(40) % 2, np.arange(40) < 20
    good = 0.1 + 0.8 * np.eye(2)[y][None]
    folds = [(np.zeros(40, bool), first), (first, ~first)]
    evidence = Evidence(y, DecisionRule.of(y, y), folds, Dependence(times=1.0 * np.arange(40)))
    outputs = evidence.nested_outputs({"good": good, "poor": 1 - good})[0, np.arange(40), y]
    assert outputs[first] == pytest.approx(0.5) and outputs[~first].min() > 0.9


def test_the_expected_accuracy_covers_the_true_one():
    random, y = np.random.RandomState(0), np.arange(100) % 2
    evidence = evidence_of(y)
    found = [expected_accuracy(evidence, models(random, y, {"a": 0.8416})) for _ in range(100)]
    assert np.mean([low <= 80 <= high for _, low, high in found]) >= 0.95
    assert np.mean([mean for mean, *_ in found]) == pytest.approx(80, abs=1.5)


@pytest.mark.parametrize("y", [np.arange(60) % 2, (np.arange(60) < 10).astype(int)])
def test_a_class_with_one_label_changes_no_score(y):
    p = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]])[y][None]
    rule = DecisionRule.of(np.append(y, 2), y)
    assert evidence_of(y, rule).scores({"a": p})["a"] == pytest.approx(100)
    assert rule.metric == DecisionRule.of(y, y).metric
    assert rule.scored.tolist() == [True, True, False]


def test_the_expected_accuracy_is_honest_after_a_race():
    """Those that go on are chosen by the first two folds, which then score the model too."""
    random, y = np.random.RandomState(0), np.arange(100) % 2
    evidence, early = evidence_of(y), np.arange(100) % 5 < 2
    margins, stopped, flattery = dict(enumerate([0.8, 0.8, 0.7, 0.5, 0.2, 0])), 0, []
    for _ in range(40):
        p, new = models(random, y, margins), models(random, np.arange(4000) % 2, margins)
        names = evidence.of_rows(early).contenders({n: p[n][:, early] for n in p}, [0, 1, 2])
        stopped += len(p) - len(names)
        p = {name: p[name] for name in sorted(names)}
        answers = evidence.rule.blend(evidence.members(p), y)(new).argmax(-1)
        true = 100 * (answers == np.arange(4000) % 2).mean()
        flattery.append(expected_accuracy(evidence, p).mean - true)
    assert stopped > 20 and np.mean(flattery) == pytest.approx(0, abs=1.5)


def test_the_best_of_each_kind_goes_on_however_far_behind():
    y = np.arange(200) % 2
    p = models(np.random.RandomState(0), y, {"trees": 2, "linear": 0, "graph": 0.8, "gan": -1})
    assert evidence_of(y).contenders(p, ["trees", "linear"]) == {"trees", "graph"}


def test_an_equal_model_is_left_out_no_more_often_among_subjects():
    random, y, subjects = np.random.RandomState(0), np.arange(200) % 2, np.arange(200) % 20
    pairs = [
        {n: p[:, subjects] for n, p in models(random, y[:20], {"a": 1, "b": 1}).items()}
        for _ in range(40)
    ]

    def left_out(dependence):
        evidence = replace(evidence_of(y), dependence=dependence)
        return np.mean([len(evidence.members(pair)) < 2 for pair in pairs])

    assert left_out(Dependence(groups=subjects)) <= 0.1 < 0.3 < left_out(Dependence())


def test_easy_held_out_rows_make_no_model_certain():
    y = np.arange(60) % 2
    blend = Blend.fit({"m": (0.1 + 0.8 * np.eye(2)[y])[None]}, y, HALVES)
    middling, sure = blend({"m": np.array([[0.6, 0.4], [1.0, 0.0]])})[:, 0]
    assert middling < 0.72 and sure == pytest.approx(1 - 0.5 / 62, abs=1e-3)


def test_beside_chosen_labels_the_held_out_rows_give_the_shares():
    """Half of the labels are of the second class, but only a tenth of the random rows."""
    y = (np.arange(40) < 4).astype(int)
    rule = DecisionRule.of(np.arange(200) % 2, y, has_chosen=True)
    assert evidence_of(y, rule).means(np.zeros((1, 40), int))["accuracy"] == pytest.approx(90)
    assert rule.expected_shares.tolist() == [0.9, 0.1]
    assert DecisionRule.of(np.arange(200) % 3 > 0, y, has_chosen=True).commonest == 0
