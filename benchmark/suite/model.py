"""What to run: one validated request, whether it came from flags, YAML or Python."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SerializationInfo,
    ValidationError,
    field_serializer,
)

from benchmark.errors import InputError, explain
from benchmark.storage.records import FEWEST_UNLABELLED, Tuning, baseline_of
from benchmark.suite.files import read_keys
from benchmark.suite.parsing import (
    parse_assignments,
    parse_backbone,
    parse_constraints,
    parse_datasets,
    parse_items,
    parse_labels,
    parse_paths,
    parse_score,
    parse_seeds,
    parse_severities,
    parse_sweeps,
    parse_task,
)
from benchmark.util.names import look_up, plain
from benchmark.util.shipped import CONFIGS

RESERVED = ("mnist", "fashion-mnist", "svhn", "cifar10", "cifar100", "mnist-5k", "digits")
DATA_FILES = ("test_data", "unlabelled_data", "edges", "constraints")
"""The keys that may name a further file of one dataset."""
WHOLE_COMMAND = {
    "device", "jobs", "eager", "compile", "precision", "engine", "ray_address", "ray_cpus",
    "ray_gpus", "ray_retries", "plugin", "data_dir", "out", "dry_run", "force", "reference", "log",
    "tuned",
}  # fmt: skip
"""The keys that a suite's parts share."""
FOR_EVERY_PART = {"seeds", "init_seed", "budget", "scale", "split", "no_supervised", "set"}
"""The other flags that reach the parts. The rest choose what runs, and so leave them out."""
log = logging.getLogger("benchmark")

Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(parse_items)]
Datasets = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(parse_datasets)]
Labels = Annotated[tuple[int | str, ...], Field(min_length=1), BeforeValidator(parse_labels)]
Column = Annotated[str, Field(coerce_numbers_to_str=True)]  # by name or by position
Columns = Annotated[tuple[Column, ...], BeforeValidator(parse_items)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Several = BeforeValidator(parse_severities)
Assignments = Annotated[dict[str, Any], BeforeValidator(lambda value: parse_assignments(value))]


class Tuned(Tuning):
    """What `bench tune` found for a method on a backbone."""

    model_config = ConfigDict(extra="forbid")

    method: str
    backbone: str
    settings: dict[str, Any] = {}


class Suite(BaseModel):
    """The fields are the flags of `bench run`. Build one with `load_suite`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    description: str = ""
    methods: Names = ("all",)
    datasets: Datasets | None = None
    labels: Labels = (100,)
    backbone_labels: dict[str, PositiveInt] = {}
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), BeforeValidator(parse_seeds)] = (0,)
    budget: Annotated[Literal["smoke", "quick", "paper"], Lower] = "quick"
    scale: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    backbone: Annotated[str | None, BeforeValidator(parse_backbone)] = None
    set: Assignments = {}
    sweep: Annotated[dict[str, list[Any]], BeforeValidator(parse_sweeps)] = {}
    tuned: tuple[Tuned, ...] = ()
    split: Annotated[Literal["test", "dev"], Lower] = "test"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    init_seed: Seed | None = None
    no_supervised: bool = False
    ablate: bool = False
    controls: Annotated[tuple[str, ...], BeforeValidator(parse_items)] = ()
    device: Annotated[str, Lower] = "auto"
    jobs: PositiveInt | None = None
    eager: bool = False
    compile: bool | None = None
    precision: Annotated[Literal["fp32", "bf16"], Lower] = "fp32"
    engine: Annotated[Literal["local", "ray"], Lower] = "local"
    ray_address: str | None = None
    ray_cpus: Annotated[float, Field(ge=0.01)] = 1.0
    ray_gpus: Annotated[float, Field(ge=0.01, le=1)] = 0.25
    ray_retries: Annotated[int, Field(ge=0)] = 3
    plugin: Annotated[tuple[Path, ...], BeforeValidator(parse_paths)] = ()
    data_dir: Path | None = None
    label_column: Column = "label"
    drop_columns: Columns = ()
    categorical_columns: Columns = ()
    keep_columns: Columns = ()
    group_column: Column | None = None
    time_column: Column | None = None
    file_column: Column | None = None
    text_column: Columns = ()
    encoder: Annotated[str, Field(min_length=1)] | None = None
    keep_minus_one: bool = False
    keep_na: bool = False
    missing_labels: Columns = ()
    task: Annotated[str | None, BeforeValidator(parse_task)] = None
    score: Annotated[Literal["test", "unlabelled"] | None, BeforeValidator(parse_score)] = None
    constraints: Annotated[int | Path | None, BeforeValidator(parse_constraints)] = None
    clusters: Annotated[int, Field(ge=2, le=1000)] | None = None
    imbalance: Annotated[tuple[Annotated[float, Field(ge=1, le=1e6)], ...], Several] = ()
    unlabelled_ratio: Annotated[Literal["equal", "flat", "reversed"] | None, Lower] = None
    mismatch: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], Several] = ()
    unlabelled_rows: Annotated[
        tuple[Annotated[int, Field(ge=FEWEST_UNLABELLED)], ...], Several
    ] = ()
    edges: Path | None = None
    id_column: Column | None = None
    test_data: Path | None = None
    unlabelled_data: Path | None = None
    no_header: bool = False
    encoding: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    image_size: Annotated[int, Field(ge=4, le=256)] | None = None
    class_depth: PositiveInt | None = None
    augmentation: Annotated[str | None, Lower] = None
    out: Path = Path("results/local")
    dry_run: bool = False
    force: bool = False
    reference: bool | None = None
    log: Annotated[Literal["tensorboard"] | None, Lower] = None
    also: tuple["Suite", ...] = ()
    """Further requests that run with this one, each with its own methods and data."""

    _file_set: dict[str, Any] = {}
    """A file's `set`, kept apart: it may name methods that a flag has since left out."""
    _shipped_datasets: tuple[str, ...] = ()
    """Those that a shipped suite names without `./`: built-in ones, whatever files lie about."""
    _methods_beside: tuple[str, ...] = ()
    """Those of the suite's other parts, which `--set` may name too."""
    _trials: dict[tuple[str, str], list[dict[str, Any]]] | None = None
    """A round of `bench tune`: for each method and backbone, the settings of its trials."""

    @field_serializer("also")
    def _as_given(self, parts: tuple["Suite", ...], info: SerializationInfo) -> Any:
        """With the keys that were given alone, so that `load_suite` takes them back."""
        return [
            part.model_dump(mode=info.mode, exclude_unset=True) | {"set": part._file_set | part.set}
            for part in parts
        ]

    def _is_built_in(self, dataset: str) -> bool:
        return dataset in self._shipped_datasets or built_in(dataset)


def load_suite(suite: str | Path | Suite | None = None, /, **options: Any) -> Suite:
    """A YAML file or a shipped suite, overridden by every option that is not None."""
    if not isinstance(suite, Suite):
        suite = Suite() if suite is None else _read(suite_path(suite))
    given = _validate({key: value for key, value in options.items() if value is not None}, "")
    update = {key: getattr(given, key) for key in given.model_fields_set}
    if "labels" in update and suite.backbone_labels:  # they are then the labels of every backbone
        update["backbone_labels"] = given.backbone_labels

    parts = update.pop("also", suite.also)
    changed = {key for key, value in update.items() if value != getattr(suite, key)}
    choosing = sorted(changed - WHOLE_COMMAND - FOR_EVERY_PART - {"description"})
    if parts and choosing and not given.also:
        flag = choosing[0].replace("_", "-")
        log.warning("with --%s, the runs under the suite's `also` are left out.", flag)
        parts = ()
    if parts or suite.also:
        # Options that come with their own `also` are its first request, as in a file.
        reaching = {"set"} if given.also else FOR_EVERY_PART
        shared = {key: update[key] for key in update.keys() & reaching}
        update["also"] = tuple(_overridden(part, shared) for part in parts)
    return _overridden(suite, update)


def _overridden(suite: Suite, update: dict[str, Any]) -> Suite:
    merged = suite.model_copy(update=update | {"set": suite.set | update.get("set", {})})
    if "datasets" in update:
        merged._shipped_datasets = ()
    return merged


def parts_of(suite: Suite) -> list[Suite]:
    """Its own request, and then those under `also`, as requests that stand alone."""
    if not suite.also:
        return [suite]
    shared = {key: getattr(suite, key) for key in suite.model_fields_set & WHOLE_COMMAND}
    parts = [part.model_copy(update=shared | {"also": ()}) for part in (suite, *suite.also)]
    methods = [name for part in parts for name in part.methods]
    baselines = [baseline_of(part.task) for part in parts if not part.no_supervised]
    for part in parts:
        part._methods_beside = (*methods, *baselines)
    return parts


def reserved(dataset: str) -> bool:
    """These names win over a file or folder, which `./NAME` reaches. Later datasets' do not."""
    return plain(dataset) in map(plain, RESERVED)


def built_in(dataset: str) -> bool:
    from benchmark.data.sources import SOURCES

    known = plain(dataset) in map(plain, SOURCES)
    return reserved(dataset) or (known and not os.path.exists(dataset))


def shipped_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


def suite_path(suite: str | Path) -> Path:
    path = Path(suite).expanduser()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    return shipped_suites()[look_up(str(suite), shipped_suites(), "suite")]


def _read(path: Path) -> Suite:
    read = _validate(_filled(read_keys(path)), f"{path}: ")
    plugins = tuple(path.parent / plugin.expanduser() for plugin in read.plugin)
    parts = {"also": tuple(_from_file(part, path.parent) for part in read.also)}
    return _from_file(read, path.parent).model_copy(
        update={"plugin": plugins} | (parts if read.also else {})
    )


def _filled(keys: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are left empty."""
    return {key: value for key, value in keys.items() if value not in ("", "null", "~")}


def _from_file(read: Suite, folder: Path) -> Suite:
    """Data that lies beside the file is taken from there."""
    update: dict[str, Any] = {"set": {}}
    if read.datasets:
        update["datasets"] = tuple(
            str((folder / name).absolute())
            if not reserved(name) and os.path.exists(folder / name)
            else name
            for name in read.datasets
        )
    for key in DATA_FILES:
        if isinstance(file := getattr(read, key), Path) and os.path.exists(folder / file):
            update[key] = (folder / file).absolute()
    suite = read.model_copy(update=update)
    suite._file_set = read._file_set | read.set
    if folder == CONFIGS:
        names = read.datasets or ()
        suite._shipped_datasets = tuple(name for name in names if not name.startswith("./"))
    return suite


def _validate(values: Mapping[str, Any], where: str) -> Suite:
    try:
        named = {look_up(key, Suite.model_fields, "key"): value for key, value in values.items()}
        if len(named) < len(values):
            raise InputError("a key is given twice, in two spellings. Keep one.")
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
        own = part.model_copy(update={"set": {}})  # `set` is kept for the flag, which all share
        own._file_set = part._file_set | part.set
        validated.append(own)
    return validated
