"""`bench tune --update`: a search's outcome, as an entry of a file in configs/recipes.

Every method's trials are its own, so a search may be done a few methods at a time. A method that
the file lists under the same search has had its trials, and gets no more.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from benchmark.errors import InputError
from benchmark.planning.job import Job
from benchmark.plugins.loading import is_built_in
from benchmark.recipes.conditions import CONDITIONS, Condition, RunContext
from benchmark.recipes.merge import BY_NAME, recipe_of
from benchmark.recipes.tuned import FOLDER, TunedRecipes, read_tuned
from benchmark.suite.fields import flag_of
from benchmark.suite.model import ONE_COMMAND, Suite
from benchmark.tuning.halving import further_seeds
from benchmark.tuning.held_out import dev_labels
from benchmark.tuning.study import Study
from benchmark.util.files import write_atomically
from benchmark.util.shipped import PACKAGE
from methods.base import Recipe

FACTS = {
    "when", "how", "trials", "datasets", "labels", "seeds", "scale", "dev_labels", "saw_test_set",
}  # fmt: skip
"""The keys that tell one search from another."""
ALLOWED = ONE_COMMAND | {
    "description", "methods", "datasets", "encoder", "labels", "backbone_labels", "seeds", "scale",
    "split", "no_supervised",
}  # fmt: skip
"""The keys that a search may set. With any other, its values would suit some other recipe."""
WIDTH = 88


def require_plain(request: Suite) -> None:
    """Refuses a request that does not train the recipes as they ship."""
    if FOLDER.is_relative_to(PACKAGE):
        raise InputError("--update needs semibench installed from a clone with -e. Leave it out.")
    for key in sorted(request.model_fields_set - ALLOWED):
        if getattr(request, key) != getattr(Suite(), key):
            raise InputError(
                "--update searches the quick recipes as they ship. Leave it out, or leave out "
                f"{flag_of(key.removeprefix('file_'))}."
            )


def condition_of(jobs: Sequence[Job]) -> Condition:
    """The condition that is about these runs' kind of data, and no other."""
    names = set()
    for job in jobs:
        data = RunContext.of(job.dataset, job.spec.labels)
        classifies_rows = job.spec.problem.names_classes and not data.graph
        if job.dataset.intake or not (classifies_rows and is_built_in(job.method)):
            raise InputError(
                "--update is for the built-in classifiers on built-in images, tables or "
                f"embeddings, and not for {job.spec.method} on {data.dataset}. Leave it out."
            )
        names.add("embedding" if data.embeddings else "vector" if data.vectors else "image")
    if len(names) > 1:
        raise InputError(
            "--update writes the recipes for one kind of data. Give --datasets that are all "
            "images, all tables or all embeddings."
        )
    return BY_NAME[names.pop()]


def require_last_word(condition: Condition, study: Study, jobs: Sequence[Job]) -> None:
    """Refuses a search whose values a later condition would override on its own data."""
    later = CONDITIONS[CONDITIONS.index(condition) + 1 :]
    for job in jobs:
        data = RunContext.of(job.dataset, job.spec.labels)
        for name, value in recipe_of(job.method, job.spec.budget, study.backbone, data).items():
            if name in study.space and value.condition in later:
                raise InputError(
                    f"with {data.labels} labels {study.method}.{name} comes from {value.source}, "
                    "which would override what is found. Give fewer --labels."
                )


def described(condition: Condition, jobs: Sequence[Job], trials: int) -> TunedRecipes:
    """The search that one method's runs take part in, as an entry without any method."""
    seeds = sorted({job.spec.seed for job in jobs})
    return TunedRecipes(
        when=jobs[0].spec.backbone if condition.keys else None,
        how="bench tune",
        trials=trials,
        datasets=tuple(sorted({job.spec.dataset for job in jobs})),
        labels=tuple(sorted({job.spec.labels for job in jobs})),
        seeds=(*seeds, *further_seeds(seeds)),
        scale=jobs[0].spec.scale,
        dev_labels=dev_labels(jobs) or None,
        saw_test_set=False,
    )


def is_written(condition: Condition, search: TunedRecipes, method: str) -> bool:
    entries = (entry for entry in read_tuned(FOLDER)[condition.name] if _is_same(entry, search))
    return any(method in (*entry.set, *entry.methods) for entry in entries)


def path_of(condition: Condition) -> Path:
    return FOLDER / f"{condition.name}.yaml"


def write(condition: Condition, search: TunedRecipes, method: str, values: Recipe) -> None:
    """Adds a method to the search's entry. One with no values is listed under `methods`."""
    path = path_of(condition)
    opening = f"# Values {condition.title.format('one backbone')}.\nsearches:\n"
    text = path.read_text("utf-8").rstrip("\n") + "\n" if path.exists() else opening
    entries = [entry for entry in _read(path, text) if entry.when == search.when]

    # An entry grows only while nothing follows that could override it, and nobody has edited it.
    if entries and _is_same(last := entries[-1], search) and (old := _text(last)) in text:
        earlier: dict[str, Recipe] = {name: {} for name in last.methods} | last.set
        before, _, after = text.rpartition(old)
        text = before + _text(_with(search, earlier | {method: values})) + after
    else:
        text += "\n" * (text != opening) + _text(_with(search, {method: values}))

    try:
        _read(path, text)
    except InputError:
        raise InputError(
            f"no entry can be added to {path}. Start each of its searches with `- ` at the start "
            "of a line, and run again; the trials are kept."
        ) from None
    write_atomically(path, text.encode())
    read_tuned.cache_clear()


def _read(path: Path, text: str) -> list[TunedRecipes]:
    """The searches that the file would hold with this text."""
    if text.endswith("searches:\n"):
        return []
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / path.name).write_text(text, "utf-8")
        return read_tuned(Path(folder))[path.stem]


def _is_same(entry: TunedRecipes, search: TunedRecipes) -> bool:
    return not entry.of and entry.model_dump(include=FACTS) == search.model_dump(include=FACTS)


def _with(search: TunedRecipes, found: Mapping[str, Recipe]) -> TunedRecipes:
    stood = tuple(sorted(name for name in found if not found[name]))
    replaced = {name: found[name] for name in sorted(found) if found[name]}
    return search.model_copy(update={"methods": stood, "set": replaced})


def _text(entry: TunedRecipes) -> str:
    keys = entry.model_dump(mode="json", include=FACTS | {"set", "methods"}, exclude_defaults=True)
    return yaml.safe_dump([keys], sort_keys=False, default_flow_style=None, width=WIDTH)
