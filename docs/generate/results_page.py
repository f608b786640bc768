"""The tables of results.md."""

from collections.abc import Iterable
from statistics import fmean

from benchmark import load_suite
from docs.generate.lookup import (
    GAIN,
    Result,
    best_first,
    everything,
    find,
    gain_text,
    published_on_mnist,
    table,
)

CONDITIONAL_GANS = ("triple_gan", "enhanced_tgan", "triangle_gan", "structured_gan", "r3_cgan")
RANKED = ("Method", "Family", "Error %", GAIN, "Steps")


def _ranked_row(r: Result) -> list[str]:
    return [r.name, r.row.family, r.cell.score, r.gain, f"{r.cell.steps:,}"]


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
    results = best_first(find("mnist", labels, backbone).values())
    rows = [[*_ranked_row(r), _earned(r)] for r in results]
    return table([*RANKED, "Points from unlabelled data"], rows, 2)


def survey_mlp() -> str:
    return _survey(100, "mlp")


def survey_cnn() -> str:
    return _survey(20, "cnn")


def hundred_labels() -> str:
    found = find("mnist", 100, "cnn")
    return _ranked(found[name] for name in (*load_suite("hundred-labels").methods, "supervised"))


def controls() -> str:
    columns = find("mnist", 100, "mlp"), find("mnist", 100, "cnn"), find("mnist", 20, "cnn")
    rows = [
        [r.name, f"`{name}`", str(r.run.labels), r.cell.score, control.score, gain_text(control)]
        for column in columns
        for r in column.values()
        for name, control in sorted(r.cell.controls.items())
        if r.has_every_seed(control)
    ]
    header = [
        "Method",
        "Control",
        "Labels",
        "With the part",
        "Without it",
        "Errors that it removes",
    ]
    return table(header, rows, 2)


def generators() -> str:
    def row(result: Result) -> list[str]:
        last = [run.curve[-1].diagnostics for run in result.cell.ok_runs]
        agreement = fmean(point["sample_agreement"] for point in last)
        variance = fmean(point["sample_variance"] / point["real_variance"] for point in last)
        return [result.name, f"{agreement:.0%}", f"{variance:.0%}"]

    found = find("mnist", 100, "cnn")
    header = ["Generator", "`sample_agreement`", "`sample_variance` as a share of `real_variance`"]
    return table(header, [row(found[name]) for name in CONDITIONAL_GANS])


def noiseless_targets() -> str:
    usual = find("mnist", 100, "mlp")
    variant = find("mnist", 100, "mlp", changed=["noiseless_targets", "lr", "weight_decay"])
    shown = [
        (variant["pseudo_label"], "From a noiseless pass"),
        (usual["pseudo_label"], "From the trained pass (the default)"),
        (usual["supervised"], ""),
    ]
    rows = [[r.name, targets, r.cell.score, r.gain] for r, targets in shown]
    return table(["Method", "Targets", "Error %", GAIN], rows, 2)


def same_backbone() -> str:
    cnn, mlp = find("mnist", 100, "cnn"), find("mnist", 100, "mlp")
    names = (*load_suite("same-backbone").methods, "supervised")
    rows = [
        [r.name, r.cell.score, r.gain, mlp[r.row.method].cell.score if r.row.method in mlp else ""]
        for r in best_first(cnn[name] for name in names)
    ]
    return table(
        ["Method", "On `cnn`", "Errors removed on `cnn`", "On `mlp`, if that is its default"], rows
    )


def kingma2014() -> str:
    suite = load_suite("kingma2014")
    budgets = [int(labels) for labels in suite.labels]
    rows = [
        [
            f"`{name}`",
            *(find("mnist", labels, "mlp")[name].cell.score for labels in budgets),
            ", ".join(
                published_on_mnist(name, labels) for labels in budgets if name in suite.methods
            ),
        ]
        for name in (*suite.methods, "supervised")
    ]
    return table(["Method", *(f"{n:,} labels" for n in budgets), "Published, in that order"], rows)


def core() -> str:
    titles = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST"}
    columns = [(dataset, labels) for dataset in titles for labels in (100, 1000)]

    def row(name: str, backbone: str, title: str, changed: Iterable[str] = ()) -> list[str]:
        cells = [find(*column, backbone, changed=changed)[name].cell for column in columns]
        return [f"`{backbone}`", title, *(cell.score for cell in cells)]

    rows = [
        row(r.row.method, backbone, r.name)
        for backbone in ("mlp", "cnn")
        for r in best_first(find("mnist", 100, backbone).values())
        if r.row.method in find("fashion-mnist", 100, backbone)
    ]
    rows.append(row("supervised", "cnn", "`supervised`, `strong=0`", ["strong"]))
    return table(["Backbone", "Method", *(f"{titles[d]}, {n:,}" for d, n in columns)], rows, 2)


def one_label() -> str:
    return _ranked(find("mnist", 10, "cnn").values())


def colour() -> str:
    found = best_first(r for r in everything() if r.run.dataset == "cifar10-jpeg")
    rows = [
        [r.name + ", `strong=0`" * ("strong" in r.run.overrides), r.cell.score, r.gain]
        for r in found
    ]
    return table(["Method", "Error %", GAIN], rows)


def longer() -> str:
    def row(result: Result) -> list[str]:
        long, name = result.run, result.row.method
        quick = find("mnist", 100, long.backbone)[name].cell.values[long.seed]
        minutes = f"{long.cpu_seconds / 60:.0f}" + ", compiled" * long.compiled
        theirs = published_on_mnist(name, 100) + " ([in doubt](reproduction.md#adgm))" * (
            name == "adgm"
        )
        return [result.name, f"{quick:.2f}", result.cell.score, minutes, theirs]

    rows = map(row, best_first(find("mnist", 100, scale=10).values()))
    return table(["Method", "`quick`", "`--scale 10`", "Its minutes", "Published"], rows)


TABLES = (
    survey_mlp, survey_cnn, hundred_labels, controls, generators, noiseless_targets, same_backbone,
    kingma2014, core, one_label, colour, longer,
)  # fmt: skip
