"""`bench verify`: retraining one run of a submission. This alone runs a submission's code."""

import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from benchmark.engines.runner import Runner
from benchmark.errors import InputError
from benchmark.planning.grid import Grid
from benchmark.planning.job import Job
from benchmark.plugins.loading import load_plugins
from benchmark.plugins.snapshots import withdraw_holders_of
from benchmark.report.metrics import metric_for
from benchmark.stats.tolerance import error_rate_floor, rmse_floor, tolerance
from benchmark.storage.records import Record
from benchmark.submission.archive import Submission
from benchmark.submission.coverage import Coverage
from benchmark.submission.ledger import Retraining, append, deciding, ledger_of
from benchmark.submission.protocol import cell_title
from benchmark.submission.reading import read_sound
from benchmark.suite.model import Suite
from benchmark.util.files import require_writable, write_atomically
from benchmark.util.text import one_line
from methods.origins import origin

REPEATS = 5  # the initial seeds that measure a run's noise
FLOOR_STANDARD_ERRORS = 0.5  # the same rows are scored, so their sampling is not the noise
SCORES = {"error", "scores", "confusion", "calibration_error"}


@dataclass(frozen=True)
class Verification:
    passed: bool
    """Whether the row is now marked as verified."""
    lines: Sequence[str]

    def render(self) -> str:
        return "".join(f"{one_line(line)}\n" for line in self.lines)


class RunFailedError(Exception):
    """A retraining that ended in an exception, and so says nothing of the submitted score."""


def verify(path: Path, data_dir: Path | None, progress: bool) -> Verification:
    submission, sha256 = read_sound(path)
    ledger = ledger_of(path)
    require_writable(ledger.parent, "copy of the submission")
    with tempfile.TemporaryDirectory() as folder, _loaded(submission, Path(folder)) as plugins:
        coverage = Coverage.of(submission.manifest.suite, submission.records, plugins, data_dir)
        if coverage.missing or len(coverage.runs) < len(submission.records):
            raise InputError(
                f"the records in {path} are not the runs that its plugin makes of its suite: "
                f"{one_line([*coverage.gaps(), 'it has others too'][0])}. Have them trained and "
                "submitted with this version of semibench."
            )

        # The run is drawn here and now, so that nobody knows beforehand which it will be.
        job, _, claimed = secrets.choice(coverage.runs)
        assert claimed
        with Runner(Suite(out=Path(folder) / "runs", reference=False), progress, False) as runner:
            try:
                entry = judged(claimed, lambda by: _train(runner, job, by), sha256)
            except RunFailedError as error:
                return Verification(False, [f"Retraining failed, so nothing is marked: {error}"])

    append(ledger, entry)
    decided = deciding(ledger, sha256) or entry
    lines = [entry.finding]
    if entry.agrees and not decided.agrees:
        lines.append(f"An earlier check still counts. {decided.finding}")
    verdict = "is verified" if decided.agrees else "is not verified"
    return Verification(
        decided.agrees, [*lines, f"{entry.method} {verdict}, as noted in {ledger}."]
    )


@contextmanager
def _loaded(submission: Submission, folder: Path) -> Iterator[list[Path]]:
    """The packed plugins, unpacked and imported in place of any earlier one of their method."""
    for name, content in submission.sources.items():
        write_atomically(folder / "plugin" / name, content)
    plugins = [folder / "plugin" / name for name in submission.manifest.plugins]
    withdraw_holders_of(origin("method", submission.method))
    snapshot = load_plugins(plugins)
    try:
        if origin("method", submission.method) not in snapshot.sources:
            raise InputError(
                f"the packed plugin does not register {submission.method}. Have it submitted again."
            )
        yield plugins
    finally:
        withdraw_holders_of(snapshot.plugins[0])


def _train(runner: Runner, job: Job, repeats: range) -> list[Record]:
    """The run once for each repeat, which is added to its initial seed."""
    specs = (job.spec.model_copy(update={"init_seed": job.spec.init_seed + n}) for n in repeats)
    jobs = [replace(job, spec=spec, compile=False, scores_generator=False) for spec in specs]
    records = runner.run(Grid(jobs, []))
    for record in (record for record in records if record.status == "failed"):
        raise RunFailedError((record.failure or "").strip().rpartition("\n")[2])
    return records


def judged(claimed: Record, train: Callable[[range], list[Record]], sha256: str) -> Retraining:
    """A submitted run against its retraining, which a like machine must repeat exactly.

    Another machine rounds otherwise, which at worst amounts to another initial seed. So a gap
    beyond a floor is held against that noise, as measured here: the submission has no say in it.
    """
    metric, (first,) = metric_for([claimed], None), train(range(1))
    score, retrained, allowed = metric.of(claimed) or 0.0, metric.of(first), 0.0
    agrees = claimed.model_dump(include=SCORES) == first.model_dump(include=SCORES)
    is_like = (claimed.device, claimed.versions) == (first.device, first.versions)
    if not agrees and retrained is not None and (claimed.compiled or not is_like):
        floor_of = error_rate_floor if claimed.problem.has_classes else rmse_floor
        allowed = floor_of(retrained, first.n_scored, FLOOR_STANDARD_ERRORS)
        if abs(score - retrained) > allowed:
            others = [s for s in map(metric.of, train(range(1, REPEATS))) if s is not None]
            if len(others) == REPEATS - 1:  # a run that diverges earns no wider tolerance
                repeats = [retrained, *others]
                retrained, allowed = fmean(repeats), tolerance(repeats, 1, allowed)
        agrees = abs(score - retrained) <= allowed
    return Retraining(
        sha256=sha256,
        method=claimed.method,
        cell=cell_title(claimed),
        seed=claimed.seed,
        metric=metric.title,
        claimed=score,
        retrained=retrained,
        tolerance=allowed,
        agrees=agrees,
        device=first.device,
    )
