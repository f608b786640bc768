"""`--output` and `--plots` replace only the command's own files, and keep what a path is."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from made_records import record, stored
from own_data import frame, saved, trained

from benchmark.util.files import write_atomically


@pytest.fixture
def records(tmp_path):
    return stored(tmp_path / "runs", [record("m2"), record("vat")])


@pytest.mark.parametrize("ending", ["md", "csv", "json", "tex", "bib", "txt"])
def test_a_report_replaces_only_an_unedited_report(bench, records, ending):
    output = Path(f"survey.{ending}")
    command = "report", records, "--output", output
    assert bench(*command)[0] == bench(*command, "--methods", "m2")[0] == 0
    output.write_text(edited := output.read_text() + "my remarks\n")
    status, _, error = bench(*command)
    assert status == 2 and "--force" in error and output.read_text() == edited
    assert bench(*command, "--force")[0] == 0 and output.read_text() != edited


@pytest.mark.parametrize("ending", ["csv", "json", "tex"])
def test_a_report_from_another_machine_is_known_by_its_opening(bench, records, ending):
    command = "report", records, "--output", f"survey.{ending}"
    bench(*command)
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    assert bench(*command, "--metric", "accuracy")[0] == 0


def test_a_record_is_not_replaced_by_its_report(bench, records):
    result = next(records.rglob("result.json"))
    before = result.read_bytes()
    assert bench("report", records, "--output", result)[0] == 2 and result.read_bytes() == before


def test_predictions_replace_only_predictions(bench):
    run = trained(saved(frame()), methods="logistic")
    command = "predict", run, "pets.csv", "--output"
    assert bench(*command, "p.csv")[0] == bench(*command, "p.csv", "--probabilities")[0] == 0
    assert bench(*command, saved("a,b\n1,2\n", "mine.csv"))[0] == 2
    assert bench(*command, "mine.csv", "--force")[0] == 0

    Path("link.csv").symlink_to("pets.csv")
    for kept in ("link.csv", run / "weights.safetensors", run / "predictions.csv"):
        status, _, error = bench(*command, kept, "--force")
        assert status == 2 and "would replace the input" in error
    for name in ("out.xlsx", "out.JSON", "out.csv.gz"):
        status, _, error = bench(*command, name)
        assert status == 2 and "writes CSV" in error and not Path(name).exists()


def test_writing_keeps_a_link_a_mode_and_a_pipe():
    (private := Path("private.csv")).touch(0o600)
    (link := Path("link.csv")).symlink_to(private)
    write_atomically(link, b"new")
    assert link.is_symlink() and private.read_bytes() == b"new"
    assert stat.S_IMODE(private.stat().st_mode) == 0o600

    os.mkfifo(pipe := Path("pipe"))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"through")
        assert reader.read() == b"through" and pipe.is_fifo()
