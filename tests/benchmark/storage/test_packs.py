"""A packed record is read, reused and kept as one in its own file is."""

import pytest
from made_records import record, stored

import benchmark
from benchmark.storage.packs import PACK_FILE, pack, unpack
from benchmark.storage.store import Store


@pytest.fixture
def column(tmp_path):
    records = [record(seed=seed) for seed in range(3)]
    stored(tmp_path, records)
    (records[0].folder / "samples.png").write_bytes(b"picture")
    return records[0].folder.parent


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_packing_changes_no_record_and_unpacking_restores_each_file(column):
    files, records = contents(column), benchmark.load_records(column)
    pack(column)
    assert sorted(path.name for path in contents(column)) == [PACK_FILE, "samples.png"]
    assert benchmark.load_records(column.parent) == records
    unpack(column)
    assert contents(column) == files


def test_a_packed_run_is_reused_and_a_repeat_does_not_replace_it(column):
    pack(column)
    store = Store(column.parent)
    assert store.finished(record(seed=1)).seed == 1 and not store.finished(record(seed=3))
    store.save(record(seed=1), {})
    pack(column)
    assert sorted(found.seed for found in benchmark.load_records(column)) == [0, 1, 1, 2]


@pytest.mark.parametrize("damage", [lambda packed: packed[:-30], lambda packed: b"x" + packed])
def test_a_damaged_pack_is_named_and_never_written_over(column, caplog, damage):
    pack(column)
    damaged = damage((column / PACK_FILE).read_bytes())
    (column / PACK_FILE).write_bytes(damaged)
    stored(column.parent, [record(seed=7)])
    assert [found.seed for found in benchmark.load_records(column)] == [7]
    assert PACK_FILE in caplog.text and not Store(column.parent).finished(record(seed=1))
    with pytest.raises(ValueError):
        pack(column)
    assert (column / PACK_FILE).read_bytes() == damaged
