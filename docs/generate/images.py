"""The tables of the results on images."""

from collections.abc import Callable, Iterable

from benchmark import load_suite
from benchmark.report.model.cells import Cell
from benchmark.stats.contrasts import MIN_SEEDS
from benchmark.storage.records import NO_UNLABELLED
from docs.generate.lookup import (
    GAIN,
    SURVEY_SEEDS,
    WEAK,
    Result,
    best_first,
    compared,
    everything,
    find,
    gain_text,
    one_each,
    published_on_mnist,
    table,
    with_variants,
)

IN_DOUBT = {"adgm": " ([in doubt](measurements.md#adgms-published-error))"}
RANKED = ("Method", "Family", "Error %", GAIN, "Steps")


def _ranked_row(r: Result) -> list[str]:
    return [r.title, r.row.family, r.cell.score, r.gain, f"{r.cell.steps:,}"]


def _ranked(results: Iterable[Result]) -> str:
    return table(RANKED, map(_ranked_row, best_first(results)), 2)


def _earned(result: Result) -> str:
    """The gain from unlabelled data, over the seeds on which the control ran."""
    control = result.without_unlabelled
    if not (control and control.gain):
        return ""
    seeds = len(control.values)
    return f"{control.gain.mean:+z.1f}" + (f" ({seeds} seeds)" if seeds > 1 else "")


def _survey(labels: int, backbone: str) -> str:
    results = best_first(one_each(with_variants("mnist", labels, backbone, SURVEY_SEEDS)))
    rows = [[*_ranked_row(r), _earned(r)] for r in results]
    return table([*RANKED, "Points from unlabelled data"], rows, 2)


def survey_mlp() -> str:
    return _survey(100, "mlp")


def survey_cnn() -> str:
    return _survey(20, "cnn")


def controls() -> str:
    def row(r: Result, name: str, control: Cell) -> list[str]:
        with_it = Cell(r.cell.metric, {seed: r.cell.runs[seed] for seed in control.values})
        return [
            r.title, f"`{name}`", f"`{r.run.backbone}`, {r.run.labels}", str(len(control.values)),
            with_it.score, control.score, gain_text(control),
        ]  # fmt: skip

    rows = [
        row(r, name, control)
        for labels, backbone in ((100, "mlp"), (100, "cnn"), (20, "cnn"))
        for r in with_variants("mnist", labels, backbone)
        for name, control in sorted(r.cell.controls.items())
        if len(control.values) >= MIN_SEEDS
    ]
    header = [
        "Method", "Control", "Backbone, labels", "Seeds", "With the part", "Without it",
        "Errors that it removes",
    ]  # fmt: skip
    return table(header, rows, 3)


def noiseless_targets() -> str:
    usual = find("mnist", 100, "mlp", seeds=len(load_suite("noiseless-targets").seeds))
    variant = find("mnist", 100, "mlp", changed=["noiseless_targets", "lr", "weight_decay"])
    shown = [
        (variant["pseudo_label"], "From a noiseless pass"),
        (usual["pseudo_label"], "From the trained pass (the default)"),
        (usual["supervised"], ""),
    ]
    rows = [[r.name, targets, r.cell.score, r.gain] for r, targets in shown]
    return table(["Method", "Targets", "Error %", GAIN], rows, 2)


def weak_augmentation() -> str:
    suite = load_suite("weak-augmentation")
    names = (*suite.methods, "supervised")
    weak = find("mnist", 100, "cnn", changed=WEAK)
    runs = [run for name in names for run in weak[name].cell.ok_runs]
    rows = [[r.name, r.cell.score, r.gain] for r in best_first(compared(runs))]
    return table(["Method", "Error %", GAIN], rows)


def kingma2014() -> str:
    suite = load_suite("kingma2014")
    budgets = [int(labels) for labels in suite.labels]
    columns = [find("mnist", labels, "mlp", seeds=len(suite.seeds)) for labels in budgets]
    rows = [
        [
            f"`{name}`",
            *(column[name].cell.score for column in columns),
            ", ".join(
                published_on_mnist(name, labels) for labels in budgets if name in suite.methods
            ),
        ]
        for name in (*suite.methods, "supervised")
    ]
    return table(["Method", *(f"{n:,} labels" for n in budgets), "Published, in that order"], rows)


def _core_methods(column: dict[str, Result]) -> list[Result]:
    names = load_suite("core").methods
    return best_first(r for name, r in column.items() if name in names or r.row.is_baseline)


def _core_grid(entry: Callable[[Result], str]) -> str:
    """A column for each dataset and label budget. A method without any entry gets no row."""
    titles = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST"}
    suite = load_suite("core")
    columns = [(dataset, int(labels)) for dataset in titles for labels in suite.labels]
    rows = []
    for backbone in ("mlp", "cnn"):
        found = [find(*column, backbone, seeds=len(suite.seeds)) for column in columns]
        for r in _core_methods(found[columns.index(("mnist", 100))]):
            entries = [entry(column[r.row.method]) for column in found]
            if any(entries):
                rows.append([f"`{backbone}`", r.name, *entries])
    headings = [f"{titles[dataset]}, {labels:,}" for dataset, labels in columns]
    return table(["Backbone", "Method", *headings], rows, 2)


def core() -> str:
    return _core_grid(lambda result: result.cell.score)


def core_gains() -> str:
    return _core_grid(lambda result: result.gain)


def one_label() -> str:
    return _ranked(find("mnist", 10, "cnn").values())


def _on_cifar10(budget: str) -> list[Result]:
    cell = "cifar10-jpeg", budget
    return best_first(r for r in everything() if (r.run.dataset, r.run.budget) == cell)


def photos() -> str:
    return _ranked(r for r in _on_cifar10("standard") if r.run.device_kind == "cuda")


def photos_on_a_cpu() -> str:
    def row(r: Result) -> list[str]:
        control = r.cell.controls[NO_UNLABELLED]
        return [r.name, r.cell.score, control.score, gain_text(control)]

    header = ["Method", "Error %", "Without unlabelled images", "Errors that they remove"]
    return table(header, (row(r) for r in _on_cifar10("standard") if r.run.device_kind == "cpu"))


def colour() -> str:
    rows = [[r.title, r.cell.score, r.gain] for r in _on_cifar10("quick")]
    return table(["Method", "Error %", GAIN], rows)


def longer() -> str:
    def errors(cell: Cell, seeds: list[int]) -> str:
        return ", ".join(f"{cell.values[seed]:.2f}" for seed in seeds)

    def row(long: Result) -> list[str]:
        name, seeds = long.row.method, sorted(long.cell.values)
        quick = find("mnist", 100, long.run.backbone)[name]
        controls = [f"`{key}`: {errors(cell, seeds)}" for key, cell in long.cell.controls.items()]
        verdicts = map(gain_text, long.cell.controls.values())
        return [
            long.name, f"{long.run.scale:g}", errors(quick.cell, seeds), errors(long.cell, seeds),
            "".join(controls), "".join(verdicts),
            published_on_mnist(name, 100) + IN_DOUBT.get(name, ""),
        ]  # fmt: skip

    found = [r for r in everything() if r.run.dataset == "mnist" and r.run.scale > 1]
    header = [
        "Method", "`--scale`", "`quick`", "The longer run", "Its control",
        "Errors that the part removes", "Published",
    ]  # fmt: skip
    return table(header, map(row, sorted(found, key=lambda r: (r.row.method, r.run.scale))))


TABLES = (
    survey_mlp, survey_cnn, controls, weak_augmentation, noiseless_targets, kingma2014, core,
    core_gains, one_label, photos, photos_on_a_cpu, colour, longer,
)  # fmt: skip
