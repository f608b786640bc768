"""`bench tune`, sweeps and search ranges."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml
from own_data import frame, saved

import benchmark
from benchmark import InputError
from benchmark.plugins.syntax import parse_module
from benchmark.recipes.ranges import search_space
from benchmark.recipes.resolve import resolve
from benchmark.tuning.halving import Halving
from benchmark.tuning.result import TuningResult
from benchmark.tuning.study import Study, round_sizes
from methods import Search
from methods.registry import registered

pytestmark = pytest.mark.usefixtures("in_this_process")
BRIEF = {"methods": "gmm_em", "datasets": "digits", "budget": "smoke", "scale": 0.3}
FRAGILE = """
from typing import Annotated
from pydantic import Field
from methods import Search, register
from methods.baselines.supervised import Supervised, SupervisedSettings

class FragileSettings(SupervisedSettings):
    risk: Annotated[float, Field(le=1), Search(0, 1.5)] = 0.9

@register
class Fragile(Supervised):
    name = "fragile"
    settings_type = FragileSettings
    def loss(self, data, progress):
        factor = float("nan") if self.settings.risk > 0.5 else 1
        return {name: factor * term for name, term in super().loss(data, progress).items()}
"""


def test_unbalanced_classes_are_tuned_by_their_balanced_error():
    y = (np.arange(600) < 100).astype(int)
    np.savez("rare.npz", x=np.random.RandomState(0).randn(600, 3) + y[:, None], y=y)
    options = {"methods": "logistic", "labels": 40, "budget": "smoke", "no_supervised": True}
    (search,) = benchmark.tune(trials=1, datasets="rare.npz", **options).searches
    (run,) = benchmark.load_records("results/tuning")
    (_, false_alarms), (misses, _) = run.confusion
    assert search.chosen.error == pytest.approx(50 * (false_alarms / 40 + misses / 8))
    assert search.chosen.error != pytest.approx(run.error)
    assert "are unbalanced" in " ".join(benchmark.leaderboard([run]).render().split())


def test_equal_trials_on_the_dev_split_and_a_suite_that_runs(bench):
    result = benchmark.tune(trials=7, **BRIEF)
    trials = benchmark.load_records("results/tuning")
    short, full = ([r for r in trials if (r.scale, r.seed) == (x, 1000)] for x in (0.1, 0.3))
    assert Counter(run.method for run in short) == {"gmm_em": 7, "supervised": 7}
    assert Counter(run.method for run in full) == {"gmm_em": 3, "supervised": 3}
    assert {(run.split, run.seed) for run in trials} == {("dev", 1000 + n) for n in range(3)}
    assert sum(not run.overrides for run in full) == 2  # each has its recipe among them
    assert result.passed and len(trials) <= result.runs

    Path("digits").mkdir()  # the suite means the data that it was tuned on
    final = benchmark.run("tuned.yaml")
    assert {(run.split, run.seed) for run in final} == {("test", seed) for seed in range(3)}
    for run in final:
        (chosen,) = [trial for trial in full if trial.settings == run.settings]
        assert chosen.error <= next(
            t.error for t in full if t.method == run.method and not t.overrides
        )
        assert (run.tuning.trials, run.tuning.dev_labels) == (7, sum(map(sum, chosen.confusion)))
    text = " ".join(bench("run", "tuned.yaml")[1].split())
    assert "gmm_em [tuned]" in text and re.search(r"7 smoke trials.* 0\.3 .* 14\d", text)


def test_short_trials_count_on_the_code_that_the_whole_runs_repay(monkeypatch):
    asked = set()
    monkeypatch.setattr(
        "benchmark.train.steppers.repays_compiling",
        lambda job, steps: asked.add((job.spec.seed, steps, job.sharing)),
    )
    benchmark.tune(trials=6, methods="supervised", datasets="digits", budget="smoke")
    assert {(steps, runs) for seed, steps, runs in asked if seed == 1000} == {(33, 18), (100, 6)}


def test_the_outcome_fits_a_terminal_with_the_longest_name_whole():
    name = max(registered(), key=len)
    search = Halving(Study(name, "cnn", {}, {}, 1000))
    search.study.ask(1)
    search.full_length = search.confirmed = {search.recipe: [12.34, 12.34]}
    lines = TuningResult([search], Path("tuned.yaml"), 1).render().splitlines()
    assert max(map(len, lines)) <= 80 and any(line.startswith(f"{name} ") for line in lines)


def test_it_resumes_and_extends():
    benchmark.tune(trials=6, no_supervised=True, **BRIEF)
    first = {run.finished for run in benchmark.load_records("results/tuning")}
    benchmark.tune(trials=9, no_supervised=True, **BRIEF)
    later = benchmark.load_records("results/tuning")
    assert sum(run.scale == 0.1 for run in later) == 9 and first < {run.finished for run in later}
    benchmark.tune(trials=9, no_supervised=True, out="unbroken", output="again.yaml", **BRIEF)
    assert Path("again.yaml").read_text() == Path("tuned.yaml").read_text()


def test_diverged_trials_are_survived_and_never_chosen(own_plugins):
    Path("fragile.py").write_text(FRAGILE)
    options = BRIEF | {"methods": "fragile", "plugin": "fragile.py", "no_supervised": True}
    assert benchmark.tune(trials=6, output="suites/tuned.yaml", **options).passed
    assert "diverged" in {run.status for run in benchmark.load_records("results/tuning")}
    assert benchmark.plan("suites/tuned.yaml")[0].spec.settings["risk"] <= 0.5
    assert not benchmark.tune(trials=1, **options).passed


def test_a_tuned_suite_notes_an_edit_of_its_plugin(own_plugins, caplog):
    source = FRAGILE.replace("= 0.9", "= 0.1")
    Path("fragile.py").write_text(source)
    benchmark.tune(trials=1, **BRIEF | {"methods": "fragile", "plugin": "fragile.py"})
    for edit, notes in ((source + "# a comment", 0), (source.replace("else 1", "else 2"), 1)):
        Path("fragile.py").write_text(edit)
        benchmark.plan("tuned.yaml")
        assert caplog.text.count("bench tune again") == notes


def test_several_datasets_at_once_or_each_alone_is_one_row():
    options = BRIEF | {"no_supervised": True, "labels": 30, "trials": 4, "set": "gmm_em.ridge=0.2"}
    saved(frame(sizes=(140, 140, 140)))
    (search,) = benchmark.tune(**options | {"datasets": ["digits", "pets.csv"]}).searches
    trials = benchmark.load_records("results/tuning")
    first, second = (
        r.error or 50 / r.n_scored for r in trials if (r.overrides, r.seed) == (("ridge",), 1000)
    )
    assert search.recipe.error == pytest.approx((first * second) ** 0.5)
    assert {run.settings["ridge"] for run in trials} == {0.2}

    for number, dataset in enumerate(("digits", "pets.csv")):
        benchmark.tune(**options | {"datasets": dataset, "output": f"{number}.yaml"})
        suite = yaml.safe_load(Path(f"{number}.yaml").read_text())
        suite["tuned"][0]["settings"]["per_class"] = number + 1
        benchmark.run(saved(yaml.safe_dump(suite), "tuned.yaml"), seeds=0)
    rows = benchmark.leaderboard(benchmark.load_records("results/local")).rows()
    assert [(row["variant"], row["tuning_trials"]) for row in rows] == [("tuned, ridge=0.2", 4)] * 2


def test_only_its_own_suite_for_the_same_data_is_replaced():
    options = BRIEF | {"methods": "logistic", "no_supervised": True, "labels": 30, "trials": 1}
    options["output"] = output = Path("my tuned; v2.yaml")
    output.write_text("methods: m2\n")
    with pytest.raises(InputError, match="--force"):
        benchmark.tune(**options)
    assert output.read_text() == "methods: m2\n" and not Path("results").exists()

    assert "bench run 'my tuned; v2.yaml'\n" in benchmark.tune(force=True, **options).render()
    assert benchmark.tune(**options | {"labels": 40}).passed
    with pytest.raises(InputError, match=r"digits.*--output"):
        benchmark.tune(**options | {"datasets": saved(frame())})
    output.write_text(output.read_text() + "# checked\n")
    with pytest.raises(InputError, match="--force"):
        benchmark.tune(**options)


def test_the_search_beats_random_trials():
    def best(seed, rounds):
        study = Study("m", "mlp", {"a": 0.9, "b": 0.9}, dict.fromkeys("ab", Search(0, 1)), seed)
        for size in rounds:
            values = {trial: (study.recipe | trial.settings).values() for trial in study.ask(size)}
            study.tell({trial: sum((v - 0.3) ** 2 for v in values[trial]) for trial in values})
        return min(trial.error for trial in study.trials)

    guided, random = ([best(seed, r) for seed in range(8)] for r in (round_sizes(30), [30]))
    assert np.mean(guided) < 0.7 * np.mean(random)


def halved(true_error, seed, noise=0.05):
    """The value that a search of 12 trials chooses for a setting whose recipe is 1."""
    random = np.random.RandomState(seed)
    study = Study("m", "mlp", {"a": 1.0}, {"a": Search(0.1, 10, log=True)}, seed)

    def errors(trials, seeds):
        means = {trial: true_error(trial.settings.get("a", 1)) for trial in trials}
        return {t: list(mean * np.exp(noise * random.randn(seeds))) for t, mean in means.items()}

    for size in round_sizes(12):
        study.tell({trial: error for trial, (error,) in errors(study.ask(size), 1).items()})
    search = Halving(study, margin=0.05)
    search.full_length = errors(search.finalists(), 1)
    search.confirmed = errors(search.leaders(), 2)
    return search.chosen.settings.get("a", 1)


def test_luck_seldom_replaces_a_recipe_and_a_real_gain_does():
    assert np.mean([halved(lambda a: 10, seed) != 1 for seed in range(40)]) < 0.15
    assert {halved(lambda a: 10 - 0.3 * (a > 1), seed, noise=0) for seed in range(5)} == {1}
    assert np.mean([halved(lambda a: 10 - 2 * (a > 2), seed) > 2 for seed in range(40)]) > 0.85


def test_the_first_trials_stay_near_the_recipe():
    space = {"a": Search(0.1, 10, log=True), "n": Search(0, 100)}
    tried = []
    for seed in range(20):
        study = Study("m", "mlp", {"a": 1.0, "n": 50}, space, seed)
        study.tell({study.ask(1)[0]: 10.0})
        tried += [trial.settings for trial in study.ask(5)]
    assert np.mean([0.2 < values["a"] < 5 for values in tried]) > 0.85  # of uniform ones, 0.7
    assert len({values["n"] for values in tried}) > 20


@pytest.mark.parametrize("name", registered())
def test_every_method_has_ranges_whose_ends_are_valid(name):
    method = registered()[name]
    for backbone in method.backbones:
        recipe = resolve(method, "quick", backbone).model_dump()
        space = search_space(method, backbone, recipe)
        assert space or name == "ridge"  # which chooses its own penalty
        for end in ("low", "high"):
            ends = {n: type(recipe[n])(getattr(search, end)) for n, search in space.items()}
            resolve(method, "quick", backbone, overrides=ends)


def test_a_range_is_no_part_of_the_code():
    def texts(kind):
        source = f"class S(Settings):\n    lr: {kind} = 1.0".encode()
        return [statement.text for statement in parse_module(source, "").statements]

    assert (
        texts("float")
        == texts("Annotated[float, Search(times=3)]")
        != texts("Annotated[float, Field(gt=0)]")
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--split test", "--split"),
        ("--output mine.py", ".yaml"),
        ("--trials 0", "--trials is 0"),
        ("--sweep z=1,2", "--sweep"),
    ],
)
def test_bad_requests(bench, flags, cause):
    status, _, error = bench("tune", "--methods", "m2", "--datasets", "digits", *flags.split())
    assert status == 2 and cause in error


def test_a_dry_run_lists_the_ranges_and_writes_nothing(bench):
    status, out, _ = bench("tune", "--methods", "m2", "--datasets", "digits", "--dry-run")
    assert status == 0 and "44 runs" in out and "lr 0.001 to 0.009" in " ".join(out.split())
    assert not list(Path().iterdir())


def test_a_sweep_from_flags_or_a_suite():
    def settings(suite=None, **options):
        runs = benchmark.plan(suite, methods="m2", datasets="digits", no_supervised=True, **options)
        return [(run.spec.settings["alpha"], run.spec.settings["decoder"]) for run in runs]

    expected = [(alpha, decoder) for alpha in (1, 4) for decoder in ([8, 8], [16])]
    assert settings(sweep=["m2.alpha=1,4,4.0", "decoder=[8,8],[16]"]) in (
        expected,
        sorted(expected, key=lambda p: p[1]),
    )
    suite = saved("sweep:\n  m2.alpha: [1, 4]\n  m2.decoder: [[8, 8], [16]]", "suite.yaml")
    assert settings(suite) == expected
    with pytest.raises(InputError, match="both --set and --sweep"):
        settings(sweep="m2.alpha=1,2", set="m2.alpha=3")
    with pytest.raises(InputError, match=r"--sweep adgm\.alpha: adgm is not in this run"):
        settings(sweep="adgm.alpha=1,2")
