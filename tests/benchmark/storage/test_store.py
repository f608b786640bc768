"""Under which key a run is stored, and which earlier records stand in for it."""

import pytest
from made_records import record, stored
from support import ROOT

import benchmark
from benchmark.storage import code_lock, equivalent_code
from benchmark.storage.code_lock import LockLine, dump_lock, read_lock
from benchmark.storage.equivalent_code import EarlierCode, recipe_digest
from benchmark.storage.records import Spec
from benchmark.storage.store import Store, run_key


def test_the_reference_records_keep_their_keys():
    for found in benchmark.load_records(ROOT / "results/reference"):
        # A record from before the setting `strong` gains it when it is read, and not in its key.
        settings = {name: value for name, value in found.settings.items() if name != "strong"}
        forms = found, found.model_copy(update={"settings": settings})
        assert any(run_key(form, Spec) in found.folder.name for form in forms)


def test_a_new_field_enters_the_key_only_when_it_is_set():
    class Later(Spec):
        sampler: str = "uniform"

    fields = record().model_dump(include=set(Spec.model_fields))
    assert run_key(Later(**fields), Later) == run_key(Spec(**fields), Spec)
    assert run_key(Later(**fields, sampler="other"), Later) != run_key(Spec(**fields), Spec)


@pytest.fixture
def chain(monkeypatch):
    """Code `a` gave `b`'s results, which dropped a setting; `b` gave `c`'s, which added one."""
    earlier = {
        ("mlp", "b"): [EarlierCode("a", [], {"dead": 1}, [recipe_digest({"lr": 0.1})])],
        ("mlp", "c"): [EarlierCode("b", ["new"], {}, [recipe_digest({"lr": 0.1, "new": 2})])],
    }
    monkeypatch.setattr(equivalent_code, "_earlier_codes", lambda: earlier)


def test_the_lock_file_is_read_as_it_was_written(tmp_path):
    lock = {
        "m2": LockLine("s", "r", {"widths": [1, 2], "name": "a b"}),
        "vat": LockLine("t", "t", {}),
    }
    (tmp_path / "code.lock").write_bytes(dump_lock(lock))
    assert read_lock(tmp_path / "code.lock") == lock


def test_a_record_outlasts_new_settings_while_they_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(
        code_lock, "_shipped", lambda: [LockLine("s", "r", {"first": 0, "next": 1})]
    )
    assert [code_lock.results_of(source) for source in ("s", "edited")] == ["r", "edited"]
    oldest = record(code="r", settings={"lr": 0.1})
    between = record(code="r", settings={"lr": 0.1, "first": 5})
    store = Store(stored(tmp_path, [oldest, between]))

    def found(**settings):
        return store.finished(record(code="r", settings={"lr": 0.1} | settings))

    assert found(first=0, next=1).folder == oldest.folder
    assert found(first=5, next=1).folder == between.folder
    assert not any([found(first=0, next=2), found(first=1, next=1)])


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
