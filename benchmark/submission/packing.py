"""`bench submit`: from a folder of results to a submission's file."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

from benchmark.errors import InputError
from benchmark.planning.job import Job
from benchmark.plugins.history import remembered_plugins
from benchmark.plugins.loading import found_through_path, is_built_in, load_plugins, user_modules
from benchmark.plugins.snapshots import Snapshot, imports_of, take_snapshot
from benchmark.storage.reading import load_records
from benchmark.storage.records import SCENARIO_FLAGS, Record
from benchmark.storage.store import Store
from benchmark.storage.submitted import leaderboard_version
from benchmark.submission.archive import (
    MAX_NOTE,
    Manifest,
    Submission,
    dump_submission,
    parse_submission,
)
from benchmark.submission.coverage import Coverage
from benchmark.submission.protocol import requests_of, require_sound, rivals_of
from benchmark.suite.model import built_in, shipped_suites
from benchmark.util.files import Outputs, write_atomically
from benchmark.util.names import look_up
from methods.origins import origin
from methods.registry import registered

USUAL_SUITES = (
    "survey", "core", "tables", "encoders", "regression", "graphs", "clustering", "imbalance",
    "mismatch",
)  # fmt: skip
"""The suites among which the records choose, if none is named."""
SCENARIOS = (*SCENARIO_FLAGS, "constraints")
log = logging.getLogger("benchmark")


def submit(
    results: Path,
    output: Path,
    suite: str | None,
    method: str | None,
    plugins: Sequence[Path],
    tuning: str,
    data_dir: Path | None,
    force: bool,
) -> Submission:
    if len(tuning) > MAX_NOTE:
        raise InputError(f"--tuning has over {MAX_NOTE} characters. Shorten it.")
    records = _records_of(results, method)
    name = look_up(suite, shipped_suites(), "suite") if suite else _nearest_suite(records)
    plugins = plugins or remembered_plugins(run.digests.code for run in reversed(records))
    snapshot = load_plugins(plugins)
    if origin("method", records[-1].method) not in snapshot.sources:
        raise InputError(f"give the file that registers {records[-1].method} as --plugin.")

    coverage = Coverage.of(name, records, plugins, data_dir)
    if coverage.missing:
        raise InputError(_shortfall(coverage, name, results, is_named=bool(suite)))

    # Each record takes its description from the plugin as it is now, and loses its notes.
    packed = [
        record.model_copy(update=dict(job.spec) | {"notes": []})
        for job, _, record in coverage.runs
        if record
    ]
    needed = _needed([run.job for run in coverage.runs], snapshot)
    files = _file_names(needed)
    manifest = Manifest(
        suite=name,
        leaderboard_version=leaderboard_version(),
        plugins=tuple(files[module] for module in needed.plugins),
        tuning=tuning,
    )
    sources = {files[module]: source.content for module, source in needed.sources.items()}
    submission = Submission(manifest, packed, sources)

    # Check it as its readers will.
    paths = [source.path for source in snapshot.sources.values()]
    _require_no_path(submission, [Path.home(), Path.cwd(), results, *(p.parent for p in paths)])
    try:
        require_sound(parse_submission(content := dump_submission(submission)), rivals_of(packed))
    except ValueError as error:
        cause = str(error).removesuffix(".")
        raise InputError(f"this cannot be submitted: {cause}. Change the plugin.") from None
    Outputs("submit", "--output", force, inputs=paths).write(output, content)
    if output.suffix != ".zip":
        log.warning(
            "%s is a zip archive. In a folder of submissions, end its name in .zip.", output
        )
    return submission


def _records_of(results: Path, method: str | None) -> list[Record]:
    """The records of the method to submit, oldest first, with any experiments before the rest."""
    ours = {name for name, known in registered().items() if is_built_in(known)}
    records = [r for r in load_records(results) if r.method not in ours and not r.control]
    if not (names := sorted({record.method for record in records})):
        raise InputError(
            f"{results} has no run of a plugin's method. Train one: bench run survey --plugin FILE "
            "--methods NAME --out DIR"
        )
    if not method and len(names) > 1:
        raise InputError(f"{results} has runs of {', '.join(names)}. Choose one with --method.")
    name = look_up(method, names, "method") if method else names[0]
    records.sort(key=lambda record: record.split == "test" and not record.overrides)
    return [_without_own_names(record) for record in records if record.method == name]


def _without_own_names(record: Record) -> Record:
    """The record, without the names of the user's own datasets on which it was tuned."""
    if not record.tuning:
        return record
    names = dict.fromkeys(name if built_in(name) else "own data" for name in record.tuning.datasets)
    tuning = record.tuning.model_copy(update={"datasets": tuple(names)})
    return record.model_copy(update={"tuning": tuning})


def _nearest_suite(records: Sequence[Record]) -> str:
    """The suite that has most of the records' datasets, and then the fewest others.

    Seeds play no part, so that a lost one cannot lead to an easier suite.
    """
    ran = {(run.dataset, *(key in run.scenario for key in SCENARIOS)) for run in records}

    def fit(name: str) -> tuple[int, int]:
        asked = {
            (Path(dataset).stem, *(bool(getattr(request, key)) for key in SCENARIOS))
            for request in requests_of(name)
            for dataset in request.named_datasets
        }
        return len(asked & ran), -len(asked - ran)

    return max((name for name in USUAL_SUITES if name in shipped_suites()), key=fit)


def _shortfall(coverage: Coverage, suite: str, results: Path, is_named: bool) -> str:
    """What is missing, and the commands that train it. A tuned recipe gets a suite for them."""
    tuned_suite = None
    if tuned := coverage.runs[0].request.tuned:
        tuned_suite = Store(results).scratch / f"{tuned[0].method}-tuned.yaml"
        content = yaml.safe_dump({"tuned": [found.model_dump(mode="json") for found in tuned]})
        write_atomically(tuned_suite, content.encode())
    lines = [
        f"{coverage.records[-1].method} lacks {len(coverage.missing)} of the {len(coverage.runs)} "
        f"runs of the suite {suite}{'' if is_named else ' (--suite names another)'}:",
        *(f"  {gap}" for gap in coverage.gaps()),
        "No seed may be left out, so mend the plugin if one fails again. To train them:",
        *(f"  {command}" for command in coverage.commands(results, tuned_suite)),
    ]
    return "\n".join(lines)


def _needed(jobs: Iterable[Job], snapshot: Snapshot) -> Snapshot:
    """The snapshot of only the plugins that these runs use, which must hold all the user's code."""
    used = {
        module
        for job in jobs
        for module in user_modules(job.method, job.spec.backbone, job.dataset.augmentation)
    }
    needed = take_snapshot(
        [snapshot.sources[name].path for name in snapshot.plugins if name in used]
    )
    for name, source in needed.sources.items():
        for parts in (imported.split(".") for imported in imports_of(name, source)):
            modules = (".".join(parts[: length + 1]) for length in range(len(parts)))
            if outside := next(filter(found_through_path, modules), None):
                raise InputError(
                    f"{source.path} imports {outside}, which is neither installed nor beside the "
                    "plugin, so it cannot be packed. Move it there."
                )
    return needed


def _file_names(snapshot: Snapshot) -> dict[str, str]:
    """Each module's path in one folder that holds them all."""
    names = {}
    for module, source in snapshot.sources.items():
        packages = filter(None, source.package(module).split("."))
        names[module] = "/".join([*packages, source.path.name])
    if len(set(names.values())) < len(names):
        raise InputError("two of the plugins' files have the same name. Rename one.")
    return names


def _require_no_path(submission: Submission, folders: Iterable[Path]) -> None:
    for folder in (path for path in map(Path.resolve, folders) if path != path.parent):
        whole = rb"(?<![\w.-])" + re.escape(bytes(folder)) + rb"(?![\w-])"
        for name, content in submission.members().items():
            if re.search(whole, content):
                raise InputError(
                    f"the submission's {name} would name {folder}, a folder of this machine. Take "
                    "that out of the plugin or of --tuning."
                )
