"""Failures, kills and folders that cannot be written to."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from made_records import record
from own_data import trained

import benchmark
from benchmark.problems.classification import scores
from benchmark.storage.store import Store
from benchmark.train import execute
from benchmark.train.scoring import Scorer
from benchmark.util.files import write_atomically

KILLED = """
import os, pathlib
from benchmark.util.files import write_atomically
os.fsync = lambda file: os._exit(9)
write_atomically(pathlib.Path("out/leaderboard.md"), b"half")
"""


def test_a_checkpoint_outlasts_an_exception(monkeypatch):
    def out_of_memory(*arguments):
        raise MemoryError

    monkeypatch.setattr(execute, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="MemoryError"):
        patch.setattr(Scorer, "score", out_of_memory)
        trained("digits")
    (finished,) = benchmark.load_records(trained("digits"))
    assert finished.resumed == [finished.curve[-1].step]
    assert not list(Path("results/local/.bench").glob("*/*"))


def test_a_cached_command_prints_its_leaderboard_from_a_read_only_folder(bench, monkeypatch):
    def read_only(**options):
        raise PermissionError(13, "Permission denied")

    trained("digits")
    command = ("run", "--datasets", "digits", "--methods", "supervised,m1", "--budget", "smoke")
    trained("digits", backbone="cnn", scale=0.1)
    command += ("--backbone", "cnn", "--scale", 0.1)  # on which m1 declines
    stamps = {path: path.stat().st_mtime_ns for path in Path("results").rglob("*")}
    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)  # root may write anywhere
    status, out, notes = bench(*command)
    assert status == 0 and "supervised" in out and "inapplicable" in out and "left alone" in notes
    assert stamps == {path: path.stat().st_mtime_ns for path in Path("results").rglob("*")}
    assert bench(*command, "--seeds", 1)[0] == 2


def test_the_draft_of_a_killed_process_is_removed_by_the_next_write():
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == 9
    assert len(list(Path("out").iterdir())) == 1
    write_atomically(Path("out/leaderboard.csv"), b"whole")
    assert [path.name for path in Path("out").iterdir()] == ["leaderboard.csv"]


def test_a_record_with_1000_classes_is_small_and_whole():
    random = np.random.RandomState(0)
    made = record("m2", **scores(random.rand(10_000, 1000), np.arange(10_000) % 1000))
    Store(Path("out")).save(made, {})
    (read,) = benchmark.load_records("out")
    assert read.confusion == made.confusion and read.format_version == 2
    assert (made.folder / "result.json").stat().st_size < 50_000
