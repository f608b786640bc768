"""Under which key a run is stored, and which earlier records stand in for it."""

import pytest
from made_records import record, stored
from support import ROOT

import benchmark
from benchmark.storage import equivalent_code as carried
from benchmark.storage.equivalent_code import Carried, recipe_digest
from benchmark.storage.records import Spec
from benchmark.storage.store import Store, run_key


def test_the_reference_records_keep_their_keys():
    for found in benchmark.load_records(ROOT / "results/reference"):
        assert run_key(found, Spec) in found.folder.name


def test_a_new_field_enters_the_key_only_when_it_is_set():
    class Later(Spec):
        sampler: str = "uniform"

    fields = record().model_dump(include=set(Spec.model_fields))
    assert run_key(Later(**fields), Later) == run_key(Spec(**fields), Spec)
    assert run_key(Later(**fields, sampler="other"), Later) != run_key(Spec(**fields), Spec)


@pytest.fixture
def chain(monkeypatch):
    """Code `a` gave `b`'s results, which dropped a setting; `b` gave `c`'s, which added one."""
    shared = {"method": "m2", "backbone": "mlp", "earlier_commit": "", "added": [], "removed": {}}
    steps = [
        {"earlier_code": "a", "code": "b", "removed": {"dead": 1}, "recipes": [{"lr": 0.1}]},
        {"earlier_code": "b", "code": "c", "added": ["new"], "recipes": [{"lr": 0.1, "new": 2}]},
    ]
    entries = [
        Carried(**shared | s | {"recipes": [*map(recipe_digest, s["recipes"])]}) for s in steps
    ]
    monkeypatch.setattr(carried, "_shipped", lambda: {("m2", "mlp", e.code): [e] for e in entries})


def test_a_record_is_carried_over_only_for_a_recipe_that_matched(tmp_path, chain):
    old = [record(code="a", settings={"lr": lr, "dead": 1, "steps": 5}) for lr in (0.1, 0.2)]
    store = Store(stored(tmp_path, old))

    def found(code="c", seed=0, **changes):
        settings = {"lr": 0.1, "new": 2, "steps": 5} | changes
        return store.finished(record(code=code, seed=seed, settings=settings))

    assert found().folder == old[0].folder and found().digests.code == "a"
    assert not any([found(lr=0.2), found(new=3), found(steps=6), found(seed=1), found(code="d")])


def test_a_checkpoint_is_carried_over_too(tmp_path, chain):
    store, today = Store(tmp_path), record(code="b")
    store.save_checkpoint(record(code="a", settings={"lr": 0.1, "dead": 1}), b"halfway")
    assert store.checkpoint(today) == b"halfway"
    store.drop_checkpoint(today)
    assert store.checkpoint(today) is None


@pytest.mark.parametrize(("code", "mixed"), [("b", False), ("d", True)])
def test_equivalent_code_is_not_flagged_as_mixed(chain, code, mixed):
    records = [record(code="a", settings={"lr": 0.1, "dead": 1}), record(code=code, seed=1)]
    (row,) = benchmark.leaderboard(records).rows()
    assert (row["n"], row["mixed_code"]) == (2, mixed)
