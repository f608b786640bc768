"""What `bench tune` prints."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmark.report.model.table import Entry
from benchmark.report.table import Table, entries, terminal
from benchmark.tuning.halving import FURTHER_SEEDS, Halving


@dataclass(frozen=True)
class TuningResult:
    searches: list[Halving]
    output: Path | None
    """The file that was written, or None after a dry run."""
    runs: int
    """The most runs that it can take."""
    is_suite: bool = True
    """Whether that file is a suite, and not one of configs/recipes."""

    @property
    def passed(self) -> bool:
        """Whether every method had a trial that finished."""
        return self.output is None or all(search.chosen for search in self.searches)

    def render(self) -> str:
        if not self.searches:
            return "Each of these methods has had this search.\n"
        return terminal([self._found() if self.output else self._spaces()])

    def _spaces(self) -> Table:
        rows = [
            entries(
                study.method,
                study.backbone,
                ", ".join(f"{n} {s.low:.3g} to {s.high:.3g}" for n, s in study.space.items()),
            )
            for study in (search.study for search in self.searches)
        ]
        title = f"Up to {self.runs} runs, none of them on the test set"
        return Table(title, ["method", "backbone", "search ranges"], rows, prose=True)

    def _found(self) -> Table:
        caption = (
            "Held-out error in per cent at full length, balanced over the classes where those are "
            "unbalanced. In regression it is the RMSE, in per cent of the targets' sd. The "
            "rival is the best trial. One that leads the recipe is scored again on "
            f"{FURTHER_SEEDS} further seeds, and is chosen if it removes the margin's share of the "
            "errors on each. Few scored rows widen the margin. A lost trial failed or diverged. "
        )
        header = ["method", "backbone", "trials", "recipe", "rival", "seeds", "margin", "chosen"]
        commands: tuple[str, ...] = ()
        if self.is_suite:
            suite = f"./{self.output}" if str(self.output).startswith("-") else str(self.output)
            caption += "Compare the methods on the test set:"
            commands = (shlex.join(["bench", "run", suite]),)
        else:
            caption += f"The outcome is in {self.output}. Retrain a changed recipe's records."
        rows = list(map(_row, self.searches))
        return Table("Tuning", header, rows, caption, keys=2, commands=commands)


def _row(search: Halving) -> list[Entry]:
    study, chosen = search.study, search.chosen
    lost = sum(trial.error is None for trial in study.trials)
    count = f"{len(study.trials)}" + (f", {lost} lost" if lost else "")
    recipe, best = ("lost" if error is None else f"{error:.2f}" for error in search.last_errors)
    return entries(
        study.method,
        study.backbone,
        count,
        recipe,
        best if len(study.trials) > 1 else "",
        "further" if search.confirmed else "first",
        f"{100 * search.margin:.3g}%",
        "none" if chosen is None else "recipe" if chosen is search.recipe else "trial",
    )
