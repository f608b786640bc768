"""Sorts records into cells. Only runs that differ in nothing but their seed share one."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from benchmark.report.metrics import Metric, metric_for
from benchmark.report.model.cells import (
    SCENARIO_TITLES,
    UNLABELLED_ROWS,
    Cell,
    Column,
    Protocol,
    Row,
)
from benchmark.report.model.generators import by_likelihood, relevant_to
from benchmark.report.model.sheets import Sheet
from benchmark.storage.migrations import migrations_since
from benchmark.storage.records import Declined, Record, RunInfo
from benchmark.storage.submitted import mark_of

MAX_VARIANT_SETTINGS = 3
TUNED = "(tuned)"  # no setting has such a name


def make_sheets(
    records: Iterable[Record], declined: Iterable[Declined], metric: Metric | None = None
) -> list[Sheet]:
    """A sheet for each protocol and metric. Data that `metric` does not suit has its main one."""
    records, declined = relevant_to(metric, records), relevant_to(metric, declined)
    groups: dict[Protocol, tuple[list[Record], list[Declined]]] = defaultdict(lambda: ([], []))
    for record in sorted(records, key=lambda record: record.finished):
        groups[_protocol(record)][0].append(record)
    for refusal in declined:
        protocols = [_protocol(refusal)]
        if "device_kind" not in refusal.model_fields_set:  # so it may be a GPU's
            on_gpu = protocols[0]._replace(device_kind="cuda", precision="tf32")
            protocols = [p for p in (*protocols, on_gpu) if p in groups] or protocols
        for protocol in protocols:
            groups[protocol][1].append(refusal)

    def place(p: Protocol) -> tuple[object, ...]:
        return (
            p.budget == "smoke",
            p.split != "test",
            not p.problem.names_classes,
            bool(p.realistic),
            -len(groups[p][0]),
            p,
        )

    return [sheet for p in sorted(groups, key=place) for sheet in _sheets(p, *groups[p], metric)]


def _sheets(
    protocol: Protocol, records: list[Record], declined: list[Declined], asked: Metric | None
) -> Iterator[Sheet]:
    """A protocol's sheets, the fullest first. All the runs on one dataset have one metric."""
    runs: dict[object, list[RunInfo]] = defaultdict(list)
    for run in (*records, *declined):
        runs[_source(run)].append(run)
    metrics = {source: metric_for(found, asked) for source, found in runs.items()}
    for metric, _ in Counter(metrics[_source(run)] for run in (*records, *declined)).most_common():
        yield _sheet(
            Sheet(protocol, metric),
            [run for run in records if metrics[_source(run)] is metric],
            [run for run in declined if metrics[_source(run)] is metric],
        )


def _protocol(run: RunInfo) -> Protocol:
    split = f"{run.folds}-fold {run.split}" if run.folds else run.split
    if score := run.scenario.get("score"):
        split = UNLABELLED_ROWS if score == "unlabelled" else f"{split} {score}"
    arithmetic = run.device_kind, run.precision
    realistic = next((name for name in SCENARIO_TITLES if name in run.scenario), "")
    return Protocol(split, run.budget, run.scale, run.shortened, *arithmetic, run.task, realistic)


def _sheet(sheet: Sheet, records: list[Record], declined: list[Declined]) -> Sheet:
    columns = by_likelihood(sheet.metric, records, _columns(records))
    rows = _rows(_with_general_recipes(_marked_if_tuned(records, columns), columns))
    for record, row, column in zip(records, rows, columns, strict=True):
        cell = sheet.cells.setdefault((row, column), Cell(sheet.metric))
        if record.control:
            cell = cell.controls.setdefault(record.control, Cell(sheet.metric))
        cell.runs[record.repeat] = record
        sheet.about[record.method] = record.about

    # A refusal holds for every variant of the method, and every copy of the data.
    for refusal in declined:
        sheet.about.setdefault(refusal.method, refusal.about)
        row = Row(refusal.family, refusal.method, refusal.backbone, "")
        column = Column(refusal.dataset, "", refusal.labels, _scenario(refusal))
        variants = {r.variant for r in set(rows) if r._replace(variant="") == row}
        digests = {
            c.data_digest
            for r, c in zip(records, columns, strict=True)
            if _source(r) == _source(refusal)
        }
        for variant in variants or {""}:
            for digest in digests or {""}:
                place = row._replace(variant=variant), column._replace(data_digest=digest)
                sheet.cells.setdefault(place, Cell(sheet.metric, declined=refusal.reason))
    return sheet


def _scenario(run: RunInfo) -> str:
    parts = sorted(run.scenario.items())
    return ", ".join(str(value) if name == "graph" else f"{name}={value}" for name, value in parts)


def _source(run: RunInfo) -> tuple[str, object]:
    """What makes other data of a dataset, where the scenario already says so."""
    return run.dataset, (
        run.scenario.get("encoder"),
        run.scenario.get("constraints"),
        "graph" in run.scenario,
        "mismatch" in run.scenario,
    )


def _columns(records: list[Record]) -> list[Column]:
    """Each record's column. If a seed drew other rows than it first did, that is another.

    A digest does not say which rule drew it, so a new seed joins the column that was opened last.
    """
    copies: dict[tuple[str, object], set[str]] = defaultdict(set)
    for record in records:
        copies[_source(record)].add(record.digests.data)
    splits: dict[tuple[Column, int], dict[str, int]] = defaultdict(dict)
    latest: dict[Column, int] = defaultdict(lambda: 1)
    columns = []
    for record in records:
        copy = record.digests.data if len(copies[_source(record)]) > 1 else ""
        column = Column(record.dataset, copy, record.labels, _scenario(record))
        seen = splits[column, record.repeat]
        if record.digests.split not in seen:
            if latest[column] in seen.values():
                latest[column] += 1
            seen[record.digests.split] = latest[column]
        columns.append(column._replace(draw=seen[record.digests.split]))
    return columns


def _marked_if_tuned(records: list[Record], columns: list[Column]) -> list[Record]:
    """The records, with any tuning as one more setting. What it found is among those `adapted`."""
    efforts: dict[tuple[str, Column], set[int]] = defaultdict(set)
    for record, column in zip(records, columns, strict=True):
        efforts[record.method, column] |= {record.tuning.trials} if record.tuning else set()
    retuned = {method for (method, _), trials in efforts.items() if len(trials) > 1}

    def marked(record: Record) -> Record:
        if not record.tuning:
            return record
        label = f"tuned, {record.tuning.trials} trials" if record.method in retuned else "tuned"
        settings, overrides = record.settings | {TUNED: label}, (TUNED, *record.overrides)
        return record.model_copy(update={"settings": settings, "overrides": overrides})

    return list(map(marked, records))


def _general_recipes(records: list[Record]) -> list[dict[str, Any]]:
    """Each record's settings as they would be if none had followed the data.

    A release may change the general recipe and leave a run's settings as they were. So the last of
    equal runs says which settings were adapted, and their general values are those of the last
    unadapted run, or else of the last run.
    """

    def request(run: Record) -> tuple[str, str, str]:
        given = [(name, run.method_settings.get(name)) for name in run.overrides]
        return run.method, run.backbone, json.dumps(given)

    def recipe(run: Record) -> tuple[object, str]:
        return request(run), json.dumps(run.method_settings, sort_keys=True)

    by_time = sorted(records, key=lambda run: run.finished)
    adapted = {recipe(run): run.adapted for run in by_time if run.adapted}
    unadapted_last = sorted(by_time, key=lambda run: not run.adapted)
    last = {request(run): run.method_settings | run.adapted for run in unadapted_last}

    def general(run: Record) -> dict[str, Any]:
        own = adapted[recipe(run)] if run.adapted else {}
        return run.method_settings | {n: last[request(run)].get(n, v) for n, v in own.items()}

    return list(map(general, records))


def _with_general_recipes(records: list[Record], columns: list[Column]) -> list[Record]:
    """The records with their general recipes, unless that would pool unlike runs in a cell.

    So a recipe that follows the data is one row.
    """
    generals = _general_recipes(records)
    places = [
        (r.method, r.backbone, column, json.dumps(general, sort_keys=True))
        for r, column, general in zip(records, columns, generals, strict=True)
    ]
    recipes = defaultdict(set)
    for record, place in zip(records, places, strict=True):
        recipes[place].add(json.dumps(record.method_settings, sort_keys=True))
    return [
        r.model_copy(update={"settings": general, "control_replaces": {}})
        if r.adapted and len(recipes[place]) == 1
        else r
        for r, general, place in zip(records, generals, places, strict=True)
    ]


def _with_added_settings(record: Record, defaults: dict[str, Any]) -> Record:
    """A record that predates a change of its method is the variant that has the old behaviour."""
    earlier = {
        name: value
        for migration in migrations_since(record.method, 1)
        for name, value in migration.added.items()
        if name not in record.settings and defaults.get(name, value) != value
    }
    if not earlier:
        return record
    update = {"settings": record.settings | earlier, "overrides": (*record.overrides, *earlier)}
    return record.model_copy(update=update)


def _by_revision(records: list[Record]) -> list[Record]:
    """Two revisions of a pretrained model are two backbones."""
    counts = Counter(name for name, _ in {(r.backbone, r.backbone_revision) for r in records})
    return [
        r.model_copy(update={"backbone": f"{r.backbone}@{r.backbone_revision[:7]}"})
        if counts[r.backbone] > 1
        else r
        for r in records
    ]


def _rows(records: list[Record]) -> list[Row]:
    """Each record's row. A setting that a record lacks counts as being at its earliest default."""
    records = _by_revision(records)
    defaults: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for record in records:
        for name, value in record.method_settings.items():
            if name not in record.overrides:
                defaults[record.method, record.backbone].setdefault(name, value)

    records = [_with_added_settings(r, defaults[r.method, r.backbone]) for r in records]
    keys = []
    twins: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in records:
        pair = record.method, record.backbone
        keys.append(json.dumps(defaults[pair] | record.method_settings, sort_keys=True))
        twins[pair][keys[-1]] = record
    variants = {pair: _variants(found) for pair, found in twins.items()}

    def row(r: Record, key: str) -> Row:
        variant = ", ".join(filter(None, [variants[r.method, r.backbone][key], mark_of(r)]))
        return Row(r.family, r.method, r.backbone, variant)

    return list(map(row, records, keys))


def _variants(twins: dict[str, Record]) -> dict[str, str]:
    """A distinct label for each set of settings that one method ran with on one backbone."""
    settings = {key: json.loads(key) for key in twins}
    first = next(iter(settings.values()))
    names = {name for values in settings.values() for name in values}
    differing = {n for n in names if any(s.get(n) != first.get(n) for s in settings.values())}
    plain = [run.settings.get(TUNED) for run in twins.values() if not set(run.overrides) - {TUNED}]
    several_defaults = len(plain) > len(set(plain))
    labels: dict[str, str] = {}
    for key, run in twins.items():
        shown = sorted({*run.overrides, *differing}) if several_defaults else list(run.overrides)
        shown = [name for name in shown if name != TUNED]
        parts = [f"{name}={settings[key].get(name)}" for name in shown[:MAX_VARIANT_SETTINGS]]
        parts = [run.settings[TUNED], *parts] if run.tuning else parts
        if len(shown) > MAX_VARIANT_SETTINGS:
            parts.append("...")
        label = ", ".join(parts)
        labels[key] = f"{label} #{len(labels) + 1}".strip() if label in labels.values() else label
    return labels
