"""`bench tune --update`, and the searches that ship."""

import shutil
from pathlib import Path

import pytest
from own_data import frame, saved

import benchmark
from benchmark import InputError
from benchmark.recipes import merge
from benchmark.recipes.lineage import lineage
from benchmark.recipes.tuned import FOLDER, TunedRecipes, read_tuned
from benchmark.tuning import recipe_writer
from benchmark.tuning.halving import Halving
from methods.registry import registered

pytestmark = pytest.mark.usefixtures("in_this_process")
BRIEF = {"datasets": "digits", "labels": 30, "trials": 3, "no_supervised": True, "scale": 0.1}
EARLIER = """searches:
# A remark.
- {when: mlp, how: by hand, saw_test_set: false, set: {gmm_em: {ridge: 20}}}
"""
SEARCH = TunedRecipes(how="bench tune", trials=12, datasets=("adult",), saw_test_set=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder that stands in for configs/recipes."""
    (folder := tmp_path / "recipes").mkdir()
    monkeypatch.setattr(recipe_writer, "FOLDER", folder)
    monkeypatch.setattr(merge, "read_tuned", lambda: read_tuned(folder))
    return folder


def planned(**options):
    (run,) = benchmark.plan(datasets="digits", methods="gmm_em", no_supervised=True, **options)
    return run.spec.settings


def test_a_search_in_parts_or_repeated_writes_what_a_whole_one_does(folder, monkeypatch):
    # A trial replaces one recipe, and the other stands.
    chosen = property(lambda search: search.study.trials[search.study.method == "gmm_em"])
    monkeypatch.setattr(Halving, "chosen", chosen)
    (path := folder / "image.yaml").write_text(EARLIER)
    result = benchmark.tune(update=True, methods="gmm_em,logistic", **BRIEF)
    whole, entry = path.read_text(), read_tuned(folder)["image"][-1]
    found = result.searches[0].chosen.settings
    assert whole.startswith(EARLIER) and not Path("tuned.yaml").exists()
    assert (entry.set, entry.methods) == ({"gmm_em": found}, ("logistic",))
    assert (entry.when, entry.trials, entry.labels, entry.dev_labels) == ("mlp", 3, (30,), 143)
    assert (entry.datasets, entry.seeds) == (("digits",), (1000, 1001, 1002))
    assert found.items() <= planned().items() and planned(budget="paper")["ridge"] == 0.1

    path.write_text(EARLIER)
    read_tuned.cache_clear()
    parts = ("logistic", "logistic,gmm_em", "gmm_em")
    results = [benchmark.tune(update=True, methods=m, out=m, **BRIEF) for m in parts]
    assert [len(result.searches) for result in results] == [1, 1, 0]
    assert path.read_text() == whole
    in_parts = [*results[1].searches, *results[0].searches]
    assert [s.last_errors for s in in_parts] == [s.last_errors for s in result.searches]


def test_an_entry_grows_only_while_it_is_the_last_and_what_was_there_is_kept(folder):
    path, vector = Path(shutil.copy(FOLDER / "vector.yaml", folder)), merge.BY_NAME["vector"]
    shipped, before = path.read_text(), read_tuned(folder)["vector"]
    recipe_writer.write(vector, SEARCH, "fixmatch", {"lr": 1e-5})
    recipe_writer.write(vector, SEARCH, "vat", {})
    *kept, entry = read_tuned(folder)["vector"]
    assert path.read_text().startswith(shipped) and kept == before
    assert (entry.set, entry.methods) == ({"fixmatch": {"lr": 1e-5}}, ("vat",))

    path.write_text(path.read_text() + "- {how: by hand, saw_test_set: no, set: {m2: {z: 3}}}")
    recipe_writer.write(vector, SEARCH, "m2", {"z": 5})
    assert [entry.set["m2"] for entry in read_tuned(folder)["vector"][-2:]] == [{"z": 3}, {"z": 5}]
    written = [recipe_writer.is_written(vector, SEARCH, name) for name in ("vat", "m2", "adgm")]
    assert written == [True, True, False]


def test_a_new_file_has_an_entry_for_each_backbone(folder):
    for when, method in (("mlp", "m2"), ("cnn", "fixmatch"), ("mlp", "vat")):
        search = SEARCH.model_copy(update={"when": when})
        recipe_writer.write(merge.BY_NAME["image"], search, method, {})
    found = [(entry.when, entry.methods) for entry in read_tuned(folder)["image"]]
    assert found == [("mlp", ("m2", "vat")), ("cnn", ("fixmatch",))]


def test_the_requests_under_also_take_the_same_methods(folder):
    suite = saved("datasets: digits\nlabels: 20\nalso: [{datasets: digits, labels: 40}]", "s.yaml")
    benchmark.tune(suite, update=True, methods="logistic", trials=1, no_supervised=True)
    runs = [(r.method, r.labels, r.split) for r in benchmark.load_records("results/tuning")]
    assert sorted(runs) == [("logistic", 20, "dev"), ("logistic", 40, "dev")]
    assert read_tuned(folder)["image"][0].labels == (20, 40)


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"budget": "smoke"}, "--budget"),
        ({"set": "lr=0.1"}, "--set"),
        ({"output": "mine.yaml"}, "--output"),
        ({"datasets": "pets.csv"}, "--update"),
        ({"datasets": "diabetes", "methods": "ridge"}, "--update"),
        ({"methods": "m1", "labels": 300}, "--labels"),
    ],
)
def test_a_search_that_would_suit_another_recipe_is_refused(folder, options, flag):
    saved(frame())
    shutil.copy(FOLDER / "labels.yaml", folder)
    with pytest.raises(InputError, match=flag):
        benchmark.tune(update=True, **BRIEF | {"methods": "m2"} | options)
    assert not Path("results").exists()


def test_no_built_in_methods_search_moves_anothers_start():
    assert [name for name, method in registered().items() if len(lineage(method)) > 1] == []
