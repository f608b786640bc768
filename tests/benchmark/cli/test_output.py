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
def test_a_report_from_another_machine_is_replaced_and_nothing_is_lost(bench, records, ending):
    output = Path(f"survey.{ending}")

    def backups_after(*flags):
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        assert bench("report", records, "--output", output, *flags)[0] == 0
        return [path.read_text() for path in sorted(Path().glob("*.bak"))]

    assert backups_after() == backups_after() == []
    output.write_text(edited := output.read_text() + "my remarks\n")
    assert backups_after() == [edited]
    unedited = output.read_text()
    assert backups_after("--methods", "m2") == [edited, unedited] and output.read_text() != unedited


def test_a_moved_report_is_backed_up_only_if_it_was_edited(bench, records):
    for name, remarks in (("a.csv", ""), ("b.csv", "my remarks\n")):
        bench("report", records, "--output", "survey.csv")
        Path(name).write_text(text := Path("survey.csv").read_text() + remarks)
        assert bench("report", records, "--output", name, "--methods", "m2")[0] == 0
    assert {path.name: path.read_text() for path in Path().glob("*.bak")} == {"b.csv.1.bak": text}


def test_a_record_is_not_replaced_by_its_report(bench, records):
    result = next(records.rglob("result.json"))
    before = result.read_bytes()
    for flags in ([], ["--force"]):
        assert bench("report", records, "--output", result, *flags)[0] == 2
        assert result.read_bytes() == before


def test_predictions_replace_only_predictions(bench):
    run = trained(saved(frame()), methods="logistic")
    command = "predict", run, "pets.csv", "--output"
    assert bench(*command, "p.csv")[0] == bench(*command, "p.csv", "--probabilities")[0] == 0
    assert bench(*command, saved("a,b\n1,2\n", "mine.csv"))[0] == 2
    assert bench(*command, "mine.csv", "--force")[0] == 0

    Path("link.csv").symlink_to("pets.csv")
    for kept in ("link.csv", run / "weights.safetensors", run / "predictions.csv"):
        status, _, error = bench(*command, kept, "--force")
        assert status == 2 and "input" in error and "--output" in error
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
