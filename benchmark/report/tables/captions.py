"""What a caption must say of how its runs were made."""

from collections import defaultdict
from collections.abc import Collection

from benchmark.report.metrics import WHEN_SCORED, Metric, is_unbalanced
from benchmark.report.model.cells import UNLABELLED_ROWS, Cell, Protocol
from benchmark.stats.contrasts import MIN_SEEDS
from benchmark.storage.records import Record, Tuning
from benchmark.storage.submitted import SubmittedRecord

DRAWS = {
    "balanced": "a seed fixes one class-balanced draw of labels, the same for every method",
    "uneven": "a seed fixes one draw of labels for every method, unbalanced where a class ran out",
    "long-tailed": "a seed fixes one long-tailed draw of labels, the same for every method",
    "all": "every seed has all the training labels, however unbalanced, and only starts otherwise",
    "all values": "every seed has all the training labels, and only starts otherwise",
    "random": "a seed fixes one random draw of labels, the same for every method",
    "suggested": "a seed fixes the rows that bench suggest gives in rounds, for every method",
    "public": "every seed has the public split's labels, and only starts otherwise",
    "pairs": "a seed fixes one random draw of pairs of training rows, the same for every method",
    "given pairs": "every seed has the given pairs, and only starts otherwise",
    "": "a seed fixes one draw of labels for every method, as class-balanced as the data allows",
}
SCENARIOS = {
    "imbalance": (
        "Imbalance is the commonest class's rows over the rarest's, among the labels and, unless "
        "unlabelled_ratio says otherwise, among the unlabelled rows. By default supervised has "
        "logit adjustment here, and a gain over it counts the lack of that against a method."
    ),
    "mismatch": (
        "Mismatch is the share of the unlabelled rows whose classes have no labels. Only the "
        "other classes are scored."
    ),
}
TIME = (
    "Time is core time on a CPU. On a GPU it is wall-clock time, which includes waiting for the "
    "other runs on the card."
)
UNEQUAL_SEEDS = (
    "Not all methods ran the same seeds. Those that did are in the order of their means, and the "
    "rest are compared on the seeds that each pair shares. So the best may not have the best of "
    "the means shown."
)
MAX_NAMED = 6


def _named(names: Collection[str]) -> str:
    return ", ".join(sorted(names)) if len(names) <= MAX_NAMED else f"{len(names)} of these"


def _scored_rows(protocol: Protocol, runs: list[Record]) -> str:
    if protocol.split == UNLABELLED_ROWS:
        in_pairs = any("constraints" in run.scenario for run in runs)
        return "the hidden labels of the rows that trained" + ", those in pairs too" * in_pairs
    if "pairs" in protocol.split:
        return "pairs that were kept from training, must-links and cannot-links counting equally"
    if protocol.split == "test":
        return "the test set"
    if runs and all("graph" in run.scenario and not run.is_own_data for run in runs):
        return "the validation nodes"
    return "a held-out 10% of the training rows"


def statement(protocol: Protocol, cells: Collection[Cell]) -> str:
    runs = [run for cell in cells for run in cell.runs.values() if run.status == "ok"]
    sentences = [f"The last step is scored, on {_scored_rows(protocol, runs)}.", *_draws(runs)]
    if any(run.folds for run in runs):
        sentences[0] = (
            "The last step is scored, on each fold of the labels in turn. Every fold of every seed "
            "counts as a seed here, and the intervals allow for their overlap."
        )
    if any("graph" in run.scenario for run in runs):
        sentences.append("A graph is transductive: training sees the scored nodes and their edges.")
    sentences += [text for name, text in SCENARIOS.items() if any(name in r.scenario for r in runs)]
    if protocol.problem.takes_pairs and "pairs" not in protocol.split:
        sentences.append("Accuracy is under the best one-to-one matching of clusters to classes.")
    if not protocol.problem.has_classes and any(run.is_own_data and not run.folds for run in runs):
        sentences.append(
            "The intervals leave out the luck of the scored rows. bench select counts it, and "
            "makes a model."
        )
    if any(run.init_seed != run.seed for run in runs):
        sentences.append("Training was initialised by --init-seed, not by those seeds.")
    sentences += _unbalanced(cells)
    sentences += generator_sentences(runs, {c.metric for c in cells if c.metric.of_generator})
    sentences += leak_sentences(runs) + tuning_sentences(runs) + submission_sentences(runs)
    return " ".join(sentences)


def submission_sentences(runs: list[Record]) -> list[str]:
    """Where each submitted row is from, and how it was checked."""
    return list(dict.fromkeys(run.provenance for run in runs if isinstance(run, SubmittedRecord)))


def generator_sentences(runs: list[Record], metrics: Collection[Metric]) -> list[str]:
    """How these scores of generators were made, and why some runs lack them."""
    sentences: list[str] = []
    if any(metric.unit == "nats" for metric in metrics):
        sentences += dict.fromkeys(
            f"On {run.dataset}, a bound on log p(x) under the {bound.likelihood} likelihood is "
            f"from {bound.draws} importance samples for each of {bound.rows:,} test rows."
            for run in runs
            if (bound := run.bound)
        )
        sentences.append("Bounds are in nats, and compare only within one likelihood.")
    if any(metric.unit != "nats" for metric in metrics):
        judged = defaultdict(list)
        for run in runs:
            if run.samples:
                judged[run.dataset, run.digests.data].append(run.samples)
        for (dataset, _), (first, *others) in judged.items():
            sentences.append(
                f"On {dataset}, {first.count:,} samples are compared with as many training rows, "
                f"by a judge that has {first.judge_labels:,} labels and a test error of "
                f"{first.judge_error:.1f}%."
            )
            if (judges := len({first.judge, *(scores.judge for scores in others)})) > 1:
                sentences.append(
                    f"Its runs had {judges} judges, as on different machines, so small "
                    "differences mean nothing."
                )
    lacking = [run for run in runs if any(metric.of(run) is None for metric in metrics)]
    if not all(run.samples for run in lacking):
        sentences.append(f"Some runs lack a score. {WHEN_SCORED}")
    elif lacking:
        sentences.append("A bound needs a likelihood, and agreement a generator of given classes.")
    return sentences


def _unbalanced(cells: Collection[Cell]) -> list[str]:
    """What the metric makes of unbalanced classes, on the datasets that have them."""
    scored = [cell for cell in cells if cell.values and not cell.run.rare_classes]
    balanced = {cell.run.dataset for cell in scored if cell.metric.name == "balanced_error"}
    unbalanced = {cell.run.dataset for cell in scored if is_unbalanced(cell.run)}
    plain = unbalanced & {cell.run.dataset for cell in scored if cell.metric.weighs == "rows"}
    sentences = [
        f"The classes of {_named(balanced & unbalanced)} are unbalanced. The balanced error is 100 "
        "less the mean recall of the classes; bench report --metric error gives the plain one."
    ] * bool(balanced & unbalanced)
    return sentences + [
        f"The classes of {_named(plain)} are unbalanced, so see also --metric balanced_error."
    ] * bool(plain)


def marks_note(cells: Collection[Cell]) -> str:
    note = (
        "On each backbone the best mean is marked (bold or *). So are those after it (italic or ~) "
        "as far down as paired tests show no difference among them."
    )
    few = any(cell.mark and len(cell.values) < MIN_SEEDS for cell in cells)
    note += f" Fewer than {MIN_SEEDS} seeds are too few to tell any two apart." * few
    return " ".join([note, *order_sentences(cells)])


def order_sentences(cells: Collection[Cell]) -> list[str]:
    """Why the order may not be that of the means, if methods in one column differ in seeds."""
    seeds = defaultdict(set)
    for cell in (cell for cell in cells if cell.values):
        run = cell.run
        seeds[run.dataset, run.labels, str(run.scenario)].add(frozenset(cell.values))
    return [UNEQUAL_SEEDS] * any(len(found) > 1 for found in seeds.values())


def leak_sentences(runs: list[Record]) -> list[str]:
    """What was decided against leaks, on each dataset."""
    notes: dict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        notes[run.dataset] |= dict.fromkeys(run.leak_notes)
    return [
        f"On {dataset}: {' '.join(note[:1].upper() + note[1:] for note in said)}"
        for dataset, said in sorted(notes.items())
        if said
    ]


def _draws(runs: list[Record]) -> list[str]:
    places = defaultdict(set)
    for run in runs:
        draw = "all values" if run.draw == "all" and not run.problem.has_classes else run.draw
        places[draw].add(f"{run.dataset}/{run.supervision}")
    if len(places) <= 1:
        return [f"{DRAWS.get(kind, DRAWS['']).capitalize()}." for kind in places]
    commonest = max(places, key=lambda kind: len(places[kind]))
    exceptions = [
        f"On {_named(where)}, {DRAWS.get(kind, DRAWS[''])}."
        for kind, where in places.items()
        if kind != commonest
    ]
    return [f"{DRAWS.get(commonest, DRAWS['']).capitalize()}.", *exceptions]


def _effort(tuning: Tuning) -> str:
    scale = "" if tuning.scale == 1 else f" at {tuning.scale:g} times the steps"
    return f"{tuning.trials} {tuning.budget} trial{'s' * (tuning.trials > 1)}{scale}"


def _scored_on(tuning: Tuning) -> str:
    datasets = ", ".join(tuning.datasets)
    if not tuning.dev_labels:
        return f"folds of the labels of {datasets}"
    return f"{tuning.dev_labels:,} dev labels of {datasets}, beyond the budget"


def tuning_sentences(runs: list[Record]) -> list[str]:
    methods = defaultdict(set)
    for run in runs:
        methods[run.tuning].add(run.method)
    untuned = methods.pop(None, None)
    sentences = [
        f"Tuning of {_named(names)}: {_effort(tuning)} each, scored on {_scored_on(tuning)}."
        for tuning, names in methods.items()
        if tuning
    ]
    if untuned and sentences:
        sentences.append("Rows not marked as tuned have their default recipes.")
    elif untuned:
        sentences.append(
            "Each method has its own recipe. The shipped ones were tuned with labels beyond the "
            "budget, some more than others."
        )
    return sentences
