"""The tables of `bench compare`."""

from collections.abc import Collection, Sequence
from typing import Any

from benchmark.report.model.cells import Row, footnotes
from benchmark.report.model.matches import Match, Side, Summary
from benchmark.report.model.table import Entry, Table, entries
from benchmark.report.tables.captions import submission_sentences, tuning_sentences
from benchmark.report.tables.commands import more_seeds
from benchmark.report.tables.standings import RATING, rating_entries
from benchmark.report.tables.verdicts import (
    GAIN_HEADER,
    POOLING,
    gain_entries,
    gain_fields,
    pooled_entries,
    removes,
    rule_note,
    verdict_fields,
)
from benchmark.stats.verdicts import BETTER
from benchmark.storage.submitted import mark_of, version_line, version_shown


def match_fields(match: Match) -> dict[str, Any]:
    ours, theirs, gain = match
    fields = verdict_fields(gain)
    return {
        "dataset": ours.column.data,
        "labels": ours.column.labels,
        "backbone": ours.row.backbone,
        **ours.sheet.protocol._asdict(),
        "method": ours.row.title,
        "rival": theirs.row.title,
        "method_mean": match.means[0],
        "rival_mean": match.means[1],
        **gain_fields(gain),
        "verdict": fields["verdict"],
        "metric": ours.sheet.metric.name,
        **fields,
    }


def matches_table(first: Side, matches: Sequence[Match], shipped: Collection[str]) -> Table:
    """Each match. The reference records stand in for the `shipped` methods."""
    sheets = [match.ours.sheet for match in matches]
    protocols = [sheet.protocol._replace(shortened=1, realistic="").title for sheet in sheets]
    metrics = dict.fromkeys(sheet.metric for sheet in sheets)

    def heading(match: Match, protocol: str) -> str:
        """Where a match is, with what sets it apart from the first."""
        sheet, column, row, *_ = match.ours
        parts = [column.title, f"on {row.backbone}", row.variant]
        parts += [protocol * (protocol != protocols[0]), sheet.metric.title * (len(metrics) > 1)]
        return ", ".join(filter(None, parts))

    def line(match: Match) -> list[Entry]:
        cell = match.ours.cell
        means = (Entry(cell.metric.text(mean), mean) for mean in match.means)
        return [Entry(match.theirs.row.title), *means, *gain_entries(match.gain, cell.digits)]

    cells = [place.cell for match in matches for place in (match.ours, match.theirs)]
    runs = [run for cell in cells for run in cell.all_runs]
    score = " or ".join(metric.in_units for metric in metrics)
    unit = " or ".join(dict.fromkeys(metric.gain_unit for metric in metrics))
    notes = [
        removes(first.name, matches[0].gain) if len(matches) == 1 else "",
        f"Mean {score}, over the shared seeds. Gain is that of {first.name} over its rival, in "
        f"{unit}, paired by seed.",
        "A family has the score of its median member on each seed." * first.is_family,
        rule_note(metrics),
        *tuning_sentences(runs),
        *submission_sentences(runs),
        f"The reference records stand in for {', '.join(shipped)}." * bool(shipped),
        version_line(version_shown(runs)).strip(),
        *footnotes(cells),
    ]
    return Table(
        ": ".join([f"{first.name} against its rivals", *protocols[:1]]),
        ["rival", "ours", "theirs", *GAIN_HEADER],
        list(map(line, matches)),
        " ".join(filter(None, notes)),
        wraps=True,
        kind="compare",
        methods=[match.theirs.row for match in matches],
        naming=1,
        headings=list(map(heading, matches, protocols)),
        commands=more_seeds((ours.cell, theirs.cell, gain) for ours, theirs, gain in matches),
    )


def _row(side: str, summary: Summary) -> Row:
    """A side across datasets, which counts as verified only if all its submissions are."""
    marks = {mark_of(cell.run) for cell in summary.cells if cell.run.method == side}
    return Row("", side, "", min(marks - {""}, default=""))


def pooled_table(first: Side, summary: Summary, matches: Sequence[Match]) -> Table:
    """One verdict for each rival, unless that would repeat its only match."""
    of_task = [match for match in matches if match.ours.sheet.protocol.task == summary.task]
    pooled = summary.pooled if len(of_task) > len(summary.pooled) else {}
    beaten = [(rival, gain) for rival, gain in pooled.items() if gain.verdict == BETTER]
    counted = set(map(id, summary.cells))
    notes = [
        *(f"Against {rival}, {removes(first.name, gain)}" for rival, gain in beaten[:1]),
        rule_note((match.ours.sheet.metric for match in of_task), across="table"),
        POOLING,
    ]
    return Table(
        f"{first.name} against its rivals across datasets: {summary.task}",
        ["rival", "errors removed", "datasets won", "verdict"],
        [
            [Entry(_row(rival, summary).title), *pooled_entries(gain)]
            for rival, gain in pooled.items()
        ],
        " ".join(notes),
        wraps=True,
        kind="pooled",
        methods=[_row(rival, summary) for rival in pooled],
        naming=1,
        commands=more_seeds(
            (ours.cell, theirs.cell, pooled[theirs.row.method])
            for ours, theirs, _ in of_task
            if {id(ours.cell), id(theirs.cell)} <= counted and theirs.row.method in pooled
        ),
    )


def ratings_table(summary: Summary, matches: Sequence[Match]) -> Table:
    """Every side's rating, if some side has contests on two or more datasets."""
    several = any(rating.datasets > 1 for rating in summary.ratings.values())
    ordered = sorted(summary.ratings.items(), key=lambda item: -item[1].wins) if several else []
    sheets = [m.ours.sheet for m in matches if m.ours.sheet.protocol.task == summary.task]
    metrics = " or ".join(dict.fromkeys(sheet.metric.title for sheet in sheets))
    notes = [f"Methods are ranked by {metrics}; the number of datasets is in brackets.", RATING]
    if ranking := summary.ranking:
        notes.append(
            f"On {', '.join(ranking.datasets)}, where all of them ran, Friedman's statistic is "
            f"{ranking.chi_square:.2f}, with p = {ranking.p:.3g} by permutation."
        )
    else:
        notes.append("Friedman's test and its plot need two datasets on which all of them ran.")
    return Table(
        f"Mean rank across datasets: {summary.task}",
        ["method", "mean rank", "rating"],
        [[Entry(_row(name, summary).title), *rating_entries(rating)] for name, rating in ordered],
        " ".join(notes),
        kind="ranks",
        methods=[_row(name, summary) for name, _ in ordered],
        naming=1,
    )


def mismatches_table(first: Side, mismatches: Sequence[dict[str, str]]) -> Table:
    return Table(
        f"Not comparable with {first.name}",
        ["cell", "rival", "why"],
        [entries(found["cell"], found["rival"], found["why"]) for found in mismatches],
        "Only runs with the same data, labels, backbone and budget are compared. "
        "To add the runs that are missing:",
        prose=True,
        kind="mismatches",
        commands=tuple(dict.fromkeys(found["command"] for found in mismatches)),
    )
