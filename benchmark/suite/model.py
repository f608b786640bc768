"""What to run: one validated request, whether it came from flags, YAML or Python."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, PositiveInt, SerializationInfo, ValidationError, field_serializer

from benchmark.data.given import Data, is_in_memory
from benchmark.errors import InputError, explain
from benchmark.storage.migrations import MIGRATIONS, retired_settings
from benchmark.storage.records import Tuning
from benchmark.suite import fields, parsing
from benchmark.suite.files import read_keys
from benchmark.util.names import look_up, plain
from benchmark.util.shipped import CONFIGS

RESERVED = ("mnist", "fashion-mnist", "svhn", "cifar10", "cifar100", "mnist-5k", "digits")
TUNED_SUITE = "Tuned on the dev split by bench tune"
"""The description of each suite that `bench tune` writes."""
DATA_FILES = ("test_data", "unlabelled_data", "edges", "constraints")
"""The keys that may name a further file of one dataset."""
ONE_COMMAND = {*fields.MachineFields.model_fields, *fields.ResultFields.model_fields}
"""The keys that say where a command runs and what it does with its results."""
WHOLE_COMMAND = {*ONE_COMMAND, "plugin", "tuned"}
"""The keys that a suite's parts share."""
FOR_EVERY_PART = {"seeds", "init_seed", "budget", "scale", "split", "no_supervised", "set"}
"""The other flags that reach the parts. The rest choose what runs, and so leave them out."""
log = logging.getLogger("benchmark")


class Tuned(Tuning):
    """What `bench tune` found for a method on a backbone."""

    model_config = ConfigDict(extra="forbid")

    method: str
    backbone: str
    settings: dict[str, Any] = {}
    plugin_digest: str = ""
    """The digest of the user's code that was tuned. A built-in method has none."""


class Suite(  # pydantic lists the fields of the last base first
    fields.ResultFields,
    fields.MachineFields,
    fields.DataFields,
    fields.ScenarioFields,
    fields.RecipeFields,
    fields.RunFields,
):
    """A validated request, with a field for each flag of `bench run`. Build one with
    `load_suite`."""

    description: str = ""
    backbone_labels: dict[str, PositiveInt] = {}
    own_augmentation: str | None = None
    """The default augmentation of your own images. A built-in dataset keeps its own."""
    tuned: tuple[Tuned, ...] = ()
    also: tuple["Suite", ...] = ()
    """Further requests that run with this one, each with its own methods and data."""
    file_set: fields.Assignments = {}
    """A file's `set`. It yields to `--set`, and may name methods that a flag has left out."""

    @property
    def named_datasets(self) -> list[str]:
        """The datasets that are given by a name or a path, and not in memory."""
        return [given for given in self.datasets or () if isinstance(given, str)]

    @field_serializer("also")
    def _as_given(self, parts: tuple["Suite", ...], info: SerializationInfo) -> Any:
        """The parts with only the keys that were given, so that `load_suite` takes them back."""
        return [part.model_dump(mode=info.mode, exclude_unset=True) for part in parts]


def load_suite(suite: str | Path | Suite | None = None, /, **options: Any) -> Suite:
    """A YAML file or a shipped suite, overridden by every option that is not None."""
    file = suite_path(suite) if isinstance(suite, str | Path) else None
    if not isinstance(suite, Suite):
        suite = _read(file) if file else Suite()
    given = _validate({key: value for key, value in options.items() if value is not None}, "")
    update = {key: getattr(given, key) for key in given.model_fields_set}
    if "labels" in update and suite.backbone_labels:  # they are then the labels of every backbone
        update["backbone_labels"] = given.backbone_labels

    parts = update.pop("also", suite.also)
    changed = {key for key, value in update.items() if value != getattr(suite, key)}
    choosing = sorted(changed - WHOLE_COMMAND - FOR_EVERY_PART - {"description"})
    if parts and choosing and not given.also:
        flag = fields.flag_of(choosing[0])
        log.warning("with %s, the runs under the suite's `also` are left out.", flag)
        parts = ()
    if parts or suite.also:
        # Options that come with their own `also` are its first request, as in a file.
        reaching = {"set"} if given.also else FOR_EVERY_PART
        shared = {key: update[key] for key in update.keys() & reaching}
        update["also"] = tuple(_with_default_split(_overridden(part, shared)) for part in parts)
    merged = _with_default_split(_overridden(suite, update))

    _refuse_clashes(_dataset_names(given), Path(), merged.out)
    if file and file.parent != CONFIGS:  # a shipped suite cannot mean a user's file
        names = _dataset_names(merged) - _dataset_names(given)
        if suite.description == TUNED_SUITE:  # which writes each path with ./ or in full
            names -= {name for found in suite.tuned for name in found.datasets}
        for folder in (file.parent, Path()):
            _refuse_clashes(names, folder, merged.out)
    return merged


def _overridden(suite: Suite, update: dict[str, Any]) -> Suite:
    return suite.model_copy(update=update | {"set": suite.set | update.get("set", {})})


def _with_default_split(suite: Suite) -> Suite:
    """A sweep scores the dev split, lest a value be chosen by the test set."""
    split = "dev" if suite.sweep and not (suite.folds or suite.score) else "test"
    if "split" in suite.model_fields_set or split == suite.split:
        return suite
    if split == "dev":
        log.warning("a sweep scores the dev split. Give --split test for the test set.")
    suite = suite.model_copy(update={"split": split})
    suite.model_fields_set.discard("split")  # it is still a default, which later options may change
    return suite


def _dataset_names(suite: Suite) -> set[str]:
    return {name for part in (suite, *suite.also) for name in part.named_datasets}


def _refuse_clashes(names: set[str], folder: Path, out: Path) -> None:
    """Refuses a built-in name that a file or folder has too, unless the results go there."""
    for name in sorted(names):
        clashes = os.path.exists(path := folder / name) and built_in(name)
        if clashes and not out.expanduser().resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{name} is a built-in dataset, and {path.absolute()} exists too. For your own "
                f"data, write ./{name}; for the built-in data, move or rename yours."
            )


def parts_of(suite: Suite) -> list[Suite]:
    """The suite's own request, and then those under `also`, as requests that stand alone."""
    shared = {key: getattr(suite, key) for key in suite.model_fields_set & WHOLE_COMMAND}
    return [part.model_copy(update=shared | {"also": ()}) for part in (suite, *suite.also)]


def reserved(dataset: str) -> bool:
    """Whether records call a user's data of this name `own-NAME`. Stored keys fix the list."""
    return plain(dataset) in map(plain, RESERVED)


def built_in(dataset: str) -> bool:
    """Whether this is a built-in dataset's name. A path with such a name is written `./NAME`."""
    from benchmark.data.sources import SOURCES

    return plain(dataset) in map(plain, SOURCES)


def shipped_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


def suite_path(suite: str | Path) -> Path:
    path = Path(suite).expanduser()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    return shipped_suites()[look_up(str(suite), shipped_suites(), "suite")]


def _read(path: Path) -> Suite:
    read = _validate(_filled(read_keys(path)), f"{path}: ")
    if read.tuned:
        read = _without_retired_settings(read)
    plugins = tuple(path.parent / plugin.expanduser() for plugin in read.plugin)
    parts = {"also": tuple(_from_file(part, path.parent) for part in read.also)}
    return _from_file(read, path.parent).model_copy(
        update={"plugin": plugins} | (parts if read.also else {})
    )


def _without_retired_settings(suite: Suite) -> Suite:
    """A stored suite of `bench tune`, without the settings that have since been retired."""
    retired = {plain(f"{m}.{name}") for m in MIGRATIONS for name in retired_settings(m)}

    def kept(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        return {key: value for key, value in settings.items() if plain(prefix + key) not in retired}

    tuned = [
        t.model_copy(update={"settings": kept(t.settings, f"{t.method}.")}) for t in suite.tuned
    ]
    return suite.model_copy(update={"set": kept(suite.set), "tuned": tuple(tuned)})


def _filled(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that are not left empty."""
    return {key: value for key, value in keys.items() if not _is_blank(value)}


def _is_blank(value: Any) -> bool:
    return isinstance(value, str) and value in ("", "null", "~")


def _from_file(read: Suite, folder: Path) -> Suite:
    """The request, with the data that lies beside its file taken from there."""
    update: dict[str, Any] = {}
    if read.datasets:
        # A tuned suite writes each path with ./ or in full, so its bare names are no paths.
        tuned_on = {name for found in read.tuned for name in found.datasets}
        tuned_on = tuned_on if read.description == TUNED_SUITE else set()
        update["datasets"] = tuple(
            str((folder / name).absolute())
            if os.path.exists(folder / name) and not built_in(name) and name not in tuned_on
            else name
            for name in read.named_datasets
        )
    if read.label_file:
        beside = [((folder / file).absolute(), file) for file in read.label_file]
        update["label_file"] = tuple(near if os.path.exists(near) else f for near, f in beside)
    for key in DATA_FILES:
        if isinstance(file := getattr(read, key), Path) and os.path.exists(folder / file):
            update[key] = (folder / file).absolute()
    return _with_file_set(read).model_copy(update=update)


def _with_file_set(suite: Suite) -> Suite:
    """The request, with `set` left free for the flag."""
    return suite.model_copy(update={"set": {}, "file_set": suite.file_set | suite.set})


def _validate(values: Mapping[str, Any], where: str) -> Suite:
    try:
        named = {look_up(key, Suite.model_fields, "key"): value for key, value in values.items()}
        if len(named) < len(values):
            raise InputError("a key is given twice, in two spellings. Keep one.")
        if named.get("datasets") is not None:
            named["datasets"] = parsing.with_data(named["datasets"])
        for key, keyword in (("test_data", "x_test"), ("unlabelled_data", "x_unlabelled")):
            if isinstance(named.get(key), Data | tuple) or is_in_memory(named.get(key)):
                raise InputError(f"{key} takes a path. Give these rows to Data, as {keyword}.")
        if "also" in named:
            named["also"] = _validate_parts(named["also"])
        return Suite(**named)
    except ValidationError as error:
        raise InputError(f"{where}{explain(error)}.") from None
    except InputError as error:
        raise InputError(f"{where}{error}") from None


def _validate_parts(parts: Any) -> list[Suite]:
    listed = isinstance(parts, list | tuple)
    if not listed or not all(isinstance(part, Mapping | Suite) for part in parts):
        raise InputError("`also` is a list of requests, as in `- {methods: gcn, datasets: cora}`.")
    validated = []
    for number, given in enumerate(parts, 1):
        where = f"request {number} under `also`: "
        part = given if isinstance(given, Suite) else _validate(_filled(given), where)
        if misplaced := sorted(part.model_fields_set & {*WHOLE_COMMAND, "also"}):
            raise InputError(f"{where}`{misplaced[0]}` is for the whole suite. Move it to the top.")
        validated.append(_with_file_set(part))
    return validated
