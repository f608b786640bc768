"""The files of tuned values: how they are read, what is refused, and that they are complete."""

import pytest
from own_data import frame, saved
from support import EVERY_METHOD

import benchmark
import methods
from benchmark.recipes import merge
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.resolve import idle_settings, resolve
from benchmark.recipes.tuned import read_tuned, values_of
from benchmark.recipes.values import counts_steps

FOUND = "how: bench tune, saw_test_set: false"
TABLE = RunContext(vectors=True)


def read(folder, name, *searches):
    lines = ["searches:", *(f"- {{{search}}}" for search in searches)]
    (folder / f"{name}.yaml").write_text("\n".join(lines))
    return read_tuned(folder)


def test_a_later_search_overrides_an_earlier_one_and_values_take_their_types(tmp_path, monkeypatch):
    first = f"{FOUND}, set: {{m2: {{lr: 1e-4, z: 3, encoder: [7], max_norm: 2}}}}"
    second = f"{FOUND}, set: {{m2: {{z: 5, max_norm: null}}}}"
    searches = read(tmp_path, "vector", first, second)
    assert searches["vector"][0].set["m2"] == {"lr": 1e-4, "z": 3, "encoder": (7,), "max_norm": 2}
    monkeypatch.setattr(merge, "read_tuned", lambda: searches)
    found = resolve(methods.get("m2"), target=TABLE)
    assert (found.lr, found.z, found.encoder, found.max_norm) == (1e-4, 5, (7,), None)


def test_a_borrower_takes_the_settings_that_it_has_as_they_stood(tmp_path):
    first = f"{FOUND}, set: {{fixmatch: {{lr: 0.1, threshold: 0.8, weight: 3}}}}"
    second = f"{FOUND}, borrow: {{fixmatch: [freematch]}}, set: {{freematch: {{weight: 5}}}}"
    third = f"{FOUND}, set: {{fixmatch: {{lr: 0.2}}}}"
    searches = read(tmp_path, "vector", first, second, third)["vector"]
    assert values_of("freematch", searches) == {None: {"lr": 0.1, "weight": 5}}


def test_every_classifier_of_vectors_has_a_history_and_short_stages_on_tables():
    told = {name for search in read_tuned()["vector"] for name in (*search.set, *search.methods)}
    for run in benchmark.plan(datasets=saved(frame(sizes=(9, 9, 9)))):
        settings = resolve(method := methods.get(run.spec.method), backbone="mlp", target=TABLE)
        assert run.spec.method in told
        idle = idle_settings(method, dict(settings), vectors=True)
        assert max(n for name, n in settings if counts_steps(name) and name not in idle) <= 1000


@pytest.mark.parametrize(
    ("name", "search", "named"),
    [
        ("tables", FOUND, "vector"),
        ("vector", "how: bench tune", "saw_test_set"),
        ("vector", "how: bench tune, saw_test_set: true", "note"),
        ("vector", f"{FOUND}, trails: 3", "trails"),
        ("vector", f"{FOUND}, when: cnn", "when"),
        ("backbone", FOUND, "when"),
        ("backbone", f"{FOUND}, when: cmn", "cnn"),
        ("budget", f"{FOUND}, when: papers", "paper"),
        ("labels", f"{FOUND}, when: many", "when"),
        ("vector", f"{FOUND}, methods: [fixmach]", "fixmatch"),
        ("vector", f"{FOUND}, borrow: {{m2: [adgm]}}", "m2 has no values"),
        ("vector", f"{FOUND}, set: {{m22: {{z: 3}}}}", "'m2'"),
        ("vector", f"{FOUND}, set: {{m2: {{alhpa: 3}}}}", "alpha"),
        ("vector", f"{FOUND}, set: {{m2: {{lr: -1}}}}", "m2.lr"),
        ("vector", f"{FOUND}, set: {{m2: {{z: 3}}, m2: {{z: 4}}}}", "repeated"),
    ],
)
def test_a_faulty_file_is_refused_by_name(tmp_path, name, search, named):
    with pytest.raises(benchmark.InputError, match=rf"{name}\.yaml.*{named}"):
        read(tmp_path, name, search)


def test_every_methods_defaults_have_a_history():
    told = {name for search in read_tuned()["defaults"] if not search.of for name in search.methods}
    assert told == set(EVERY_METHOD)


def test_shipped_values_do_not_mark_a_run_as_tuned():
    (run,) = benchmark.plan(methods="abc", datasets="digits", no_supervised=True)
    assert run.spec.tuning is None and run.spec.overrides == ()
    assert run.spec.settings["lr"] != methods.get("abc").settings_type().lr
