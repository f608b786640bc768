"""For a user's own data: which method beats labels alone, and what to do next."""

from dataclasses import replace
from pathlib import Path

from benchmark.report.model.cells import Cell, Column, Row
from benchmark.report.model.order import best_first
from benchmark.report.model.sheets import Sheet
from benchmark.report.model.table import Entry, Table
from benchmark.report.tables.gains import compared_in, gains_note, gains_table
from benchmark.report.tables.verdicts import removes, verdict_text
from benchmark.stats.sampling_error import beats_the_commonest_class
from benchmark.stats.verdicts import BETTER, TOO_FEW
from benchmark.storage.records import WEIGHTS_FILE

MAJORITY = 0.8


def lacking_skill(cell: Cell, comparisons: int) -> str:
    """Why a cell is not shown to have learnt anything, if it is not."""
    if cell.one_class:
        return "predicts one class"
    if not beats_the_commonest_class(cell.confusion, cell.metric.weighs == "classes", comparisons):
        return "not shown to beat the commonest class"
    return ""


def _verdict(cell: Cell, comparisons: int) -> str:
    if cell.gain and cell.gain.reason == TOO_FEW and not cell.one_class:
        return "too few seeds to tell"
    return lacking_skill(cell, comparisons) or verdict_text(cell.gain)


def own_verdicts(sheet: Sheet, column: Column) -> dict[Row, str]:
    """The verdict on each method that has a baseline. A built-in dataset has none of these."""
    compared = dict(compared_in(sheet, column))
    if not all(cell.run.hits for cell in compared.values()):
        return {}
    return {row: _verdict(cell, len(compared)) for row, cell in compared.items()}


def answer(sheet: Sheet, column: Column) -> Table | None:
    """The column's table of gains, with advice. A built-in dataset has none."""
    if not (verdicts := own_verdicts(sheet, column)):
        return None
    gains = gains_table(sheet, [column], column.title)
    cells = {row: cell for row, cell in sheet.present(column).items() if cell.values}
    compared = [cells[row] for row in verdicts]
    notes = [outcome(cells, verdicts), gains_note(sheet, compared), *advice(cells, verdicts)]
    return replace(
        gains,
        title=f"Which method beats labels alone? {column.title}: {sheet.title}",
        rows=[[*row[:-1], Entry(v)] for row, v in zip(gains.rows, verdicts.values(), strict=True)],
        caption=" ".join(notes),
        kind="answer",
    )


def _best(cells: dict[Row, Cell], verdicts: dict[Row, str]) -> Row:
    winners = [row for row in verdicts if row in cells and verdicts[row] == BETTER]
    ordered = best_first({row: cells[row] for row in winners or cells})
    return min(ordered, key=lambda row: cells[row].one_class)


def outcome(cells: dict[Row, Cell], verdicts: dict[Row, str]) -> str:
    """Which of these scored cells beats labels alone, and by how much."""
    winner = _best(cells, verdicts)
    if verdicts.get(winner) != BETTER or not (gain := cells[winner].gain):
        return "No method is shown to beat labels alone."
    run, ran = cells[winner].run, {row.method for row in cells}
    untried = [name for name in run.problem.table_baselines if name not in ran]
    if untried and winner.backbone == "mlp" and "graph" not in run.scenario:
        return (
            f"{winner.title} is {gain.mean:.1f} points ahead of the baselines that ran. On the "
            f"labels alone, {' or '.join(untried)} may do as well: add baseline to --methods."
        )
    beats = f"{winner.title} beats labels alone by {gain.mean:.1f} points."
    return f"{beats} {removes('It', gain)}".strip()


def advice(cells: dict[Row, Cell], verdicts: dict[Row, str]) -> list[str]:
    """What to do next with the best of these scored cells."""
    cell = cells[best := _best(cells, verdicts)]
    run, sizes, said = cell.run, cell.confusion.sum(1), []
    if "graph" not in run.scenario:
        said.append("bench select tests this on all your labels, and makes a model.")
    if (share := sizes.max() / sizes.sum()) >= MAJORITY and run.classes:
        said.append(f"{share:.0%} of the test rows are {run.classes[sizes.argmax()]}.")
    folders = [run.folder for run in cell.ok_runs if run.folder]
    if run.folds:
        return said  # each of its models lacks a fold of the labels
    if "graph" in run.scenario and folders:
        place = Path(*folders[0].parts[-2:], "training_rows.csv").as_posix()
        return [*said, f"What {best.title} makes of the other nodes is in the results, as {place}"]
    if kept := [folder for folder in folders if (folder / WEIGHTS_FILE).is_file()]:
        said.append(
            f"For bench predict, {best.title} ({best.backbone}) is in the results under "
            f"{Path(*kept[0].parts[-2:]).as_posix()}"
        )
    elif folders:
        said.append(f"The weights of {best.title} are not here; --force trains them again.")
    return said
