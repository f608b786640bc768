"""The rules for a submitted row that records alone can show. Checking them runs no plugin."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from benchmark.errors import InputError
from benchmark.report.model.cells import FAMILY_TITLES
from benchmark.report.tables.commands import SHARED_WIDTHS
from benchmark.stats.contrasts import MIN_SEEDS
from benchmark.storage.code_lock import LOCK_FILE, read_lock
from benchmark.storage.reading import load_records
from benchmark.storage.records import BASELINE_FAMILY, Record, RunInfo, Spec
from benchmark.storage.store import Store
from benchmark.submission.archive import Submission
from benchmark.suite.model import Suite, load_suite, parts_of, shipped_suites
from benchmark.util import shipped
from benchmark.util.names import look_up, plain

AUGMENTATION = ("augment", "strong")
"""The settings that decide how labelled images are augmented."""
STEPS_ALLOWED = 2
"""A submitted run may take this many times the steps of its longest rival."""
MAX_ABOUT = 5000  # characters

Rivals = dict[tuple[object, ...], list[Record]]
"""The reference records of each arena."""


def requests_of(name: str) -> list[Suite]:
    """A shipped suite's requests, without those that only add controls or lack a baseline."""
    first, *others = parts_of(
        load_suite(shipped_suites()[look_up(name, shipped_suites(), "suite")])
    )
    if len(first.seeds) < MIN_SEEDS:
        raise InputError(
            f"the suite {name} has under {MIN_SEEDS} seeds, too few for a verdict. Give another."
        )
    return [first, *(p for p in others if not (p.controls or p.ablate or p.no_supervised))]


def arena(run: RunInfo) -> tuple[object, ...]:
    """All that the runs of one leaderboard share, apart from their rows of data."""
    data = run.dataset, run.task, run.labels, *sorted(run.scenario.items())
    length = run.budget, run.scale, run.shortened
    return data, run.backbone, run.split, run.folds, length, run.device_kind, run.precision


def cell_title(run: RunInfo) -> str:
    scenario = "".join(f", {name}={value}" for name, value in run.scenario.items())
    return f"{run.dataset}, {run.labels} labels{scenario}, on {run.backbone}"


def rivals_of(runs: Sequence[Spec]) -> Rivals:
    """The reference records that these runs are compared with."""
    rivals: Rivals = {arena(run): [] for run in runs}
    store = Store(shipped.REFERENCE)
    unnamed = (run.model_copy(update={"method": ""}) for run in runs)  # a name may be a path
    columns = {store.root / store.place(run).parts[0] for run in unnamed}
    for record in load_records(*filter(os.path.isdir, columns)):
        rivals.get(arena(record), []).append(record)
    return rivals


def baselines_of(run: RunInfo, rivals: Rivals) -> dict[int, Record]:
    """The reference baseline's record of each seed, in a run's arena."""
    return {
        rival.seed: rival
        for rival in rivals[arena(run)]
        if rival.method == run.problem.baseline and not (rival.control or rival.overrides)
    }


def require_like_rivals(run: Spec, rivals: Rivals) -> None:
    """Refuses a run that could not be fairly compared with the reference records."""
    where, families = cell_title(run), [name for name in FAMILY_TITLES if name != BASELINE_FAMILY]
    if run.family not in families:
        raise InputError(
            f"{run.method} is of the family {run.family!r:.40}, and a submission cannot change the "
            f"baselines. Give its Info one of: {', '.join(families)}."
        )
    if not (baseline := baselines_of(run, rivals).get(run.seed)):
        raise InputError(f"the reference records have no baseline for seed {run.seed} of {where}.")
    ours, theirs = ((r.digests.data, r.digests.split, r.backbone_revision) for r in (run, baseline))
    if ours != theirs:
        raise InputError(
            f"the data, split or pretrained model of {where} is not that of the reference records. "
            "Train on the published files, with this version of semibench."
        )

    others = [rival for rival in rivals[arena(run)] if not rival.overrides]
    if run.total_steps > (most := STEPS_ALLOWED * max(other.total_steps for other in others)):
        raise InputError(
            f"{run.method} takes {run.total_steps:,} steps on {where}. Shorten its recipe to "
            f"{most:,}, which is {STEPS_ALLOWED} times the steps of its longest rival."
        )

    # On mlp the network and columns must be a rival's; elsewhere, the augmentation the baseline's.
    if run.backbone == "mlp":
        allowed = {
            "widths": [SHARED_WIDTHS, None, *(other.settings.get("widths") for other in others)],
            "by_column": [other.settings.get("by_column", False) for other in others],
        }
    else:
        allowed = {name: [baseline.settings.get(name)] for name in AUGMENTATION}
    for name, values in allowed.items():
        if (value := run.settings.get(name)) not in values:
            raise InputError(
                f"{run.method} has {name}={value!r:.60} on {where}, where its rivals have "
                f"{values[0]}. Derive its settings from ClassifierSettings, and keep that value."
            )


def require_sound(submission: Submission, rivals: Rivals) -> None:
    """Refuses records that would mislead a reader, or disturb the other rows."""
    records, name = submission.records, submission.method
    taken = map(plain, [*read_lock(LOCK_FILE), *FAMILY_TITLES, "all"])
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) or plain(name) in taken:
        raise InputError(
            f"its method's name, {name!r:.60}, is taken or is not a short, plain name."
        )
    if len({(r.method, r.family, r.about.model_dump_json(), r.tuning) for r in records}) > 1:
        raise InputError("its records are not of one method and one recipe.")
    if len({(r.backbone, r.digests.code) for r in records}) > len({r.backbone for r in records}):
        raise InputError("its records are of several versions of the code.")
    if len(records[0].about.model_dump_json()) > MAX_ABOUT:
        raise InputError(f"its method's Info has over {MAX_ABOUT:,} characters.")

    cells = defaultdict(list)
    for record in records:
        which = f"seed {record.seed} of {cell_title(record)}"
        if not _is_plain(record):
            raise InputError(f"{which} is not a finished run of its recipe.")
        require_like_rivals(record, rivals)
        if _scored(record) != _scored(baselines_of(record, rivals)[record.seed]):
            raise InputError(f"{which} was not scored on its rivals' rows.")
        cells[arena(record)].append(record)

    requests = requests_of(submission.manifest.suite)
    seeds = set.intersection(*(set(request.seeds) for request in requests))
    for runs in cells.values():
        ran = [run.seed for run in runs]
        if len(set(ran)) < len(ran) or (seeds & baselines_of(runs[0], rivals).keys()) - set(ran):
            raise InputError(f"{cell_title(runs[0])} does not have each of the suite's seeds once.")


def _is_plain(run: Record) -> bool:
    """Whether it is a finished run that no flag has changed, and its counts of steps are counts."""
    steps = (count for name, count in run.settings.items() if name.endswith("steps"))
    changed = run.control or run.control_replaces or run.overrides or run.fold
    counted = all(isinstance(count or 0, int) for count in steps)
    return run.status == "ok" and run.init_seed == run.seed and counted and not changed


def _scored(run: Record) -> tuple[object, ...]:
    """What a record says of its scored rows, from which a table takes its metric and caption."""
    sizes = list(map(sum, run.confusion or []))
    return run.n_scored, sizes, run.classes, bool(run.hits), run.rare_classes
