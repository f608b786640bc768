"""What to run: one validated request, whether it came from flags, YAML or Python."""

import logging
import os
import re
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from benchmark.errors import InputError, explain
from benchmark.names import look_up, plain
from benchmark.records import FEWEST_UNLABELLED, TASKS, Tuning

MAX_SEEDS = 10_000
MAX_SUITE_BYTES = 100_000
RESERVED = ("mnist", "fashion-mnist", "svhn", "cifar10", "cifar100", "mnist-5k", "digits")
DATA_FILES = ("test_data", "unlabelled_data", "edges", "constraints")
"""The keys that may name a further file of one dataset."""
log = logging.getLogger("benchmark")


def _items(value: Any) -> Any:
    """A list from a list, a single value or comma-separated text."""
    if value is None or isinstance(value, Mapping):
        return value
    items: list[Any] = []
    for item in value if isinstance(value, list | tuple | range) else [value]:
        if isinstance(item, str):
            items += [part.strip() for part in item.split(",") if part.strip()]
        else:
            items.append(item)
    return items


def _datasets(value: Any) -> Any:
    """As `_items`, but a path that exists is kept whole, commas and all."""
    items: list[Any] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Path):
            items.append(str(item.expanduser().absolute()))
        elif isinstance(item, str) and not os.path.exists(os.path.expanduser(item)):
            items += _items(item)
        else:
            items.append(item)
    return items


def _labels(value: Any) -> Any:
    if re.search(r"\d,0\d\d", str(value)):
        raise ValueError("commas separate budgets; write 1000, not 1,000")
    items = _items(value)
    return [_budget(item) for item in items] if isinstance(items, list) else items


def _severities(value: Any) -> Any:
    if re.search(r"\d,0\d\d", str(value)):
        raise ValueError("commas separate values; write 1000, not 1,000")
    return _items(value)


def _budget(item: Any) -> int | str:
    """A count, or a share such as `10%`."""
    if not str(item).endswith("%"):
        return TypeAdapter(int).validate_python(item)
    share = str(item).removesuffix("%").strip()
    if not re.fullmatch(r"\d*\.?\d+", share) or not 0 < float(share) <= 100:
        raise ValueError("give a share above 0% and up to 100%")
    return f"{share}%"


def _task(value: Any) -> Any:
    if value is not None and str(value).lower() not in TASKS:
        raise ValueError(f"give one of {', '.join(TASKS)}")
    return value and str(value).lower()


def _score(value: Any) -> Any:
    return value.lower().replace("unlabeled", "unlabelled") if isinstance(value, str) else value


def _constraints(value: Any) -> Any:
    """How many pairs to draw, or the file that has them."""
    if value is None or isinstance(value, Path):
        return value
    if not re.fullmatch(r"[-+\d.,_ %]*", str(value)):
        return Path(str(value))
    if not re.fullmatch(r"[1-9]\d{0,11}", str(value)):
        raise ValueError("give a whole number of pairs from 1, such as 6000, or a file of pairs")
    return int(value)


def _seeds(value: Any) -> list[int]:
    seeds: list[int] = []
    for item in _items(value) or []:
        match = re.fullmatch(r"(\d+)(?:\s*-\s*(\d+))?", str(item))
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise ValueError("give whole numbers from 0 or rising ranges, such as 0,1,2 or 0-2")
        if len(seeds) + span.stop - span.start > MAX_SEEDS:
            raise ValueError(f"at most {MAX_SEEDS} seeds fit in one command")
        seeds += span
    return seeds


def _assignments(value: Any, flag: str = "--set") -> dict[str, Any]:
    """From ["m2.lr=1e-3"], {"m2.lr": 1e-3} or {"m2": {"lr": 1e-3}}."""
    pairs: list[tuple[str, Any]] = []
    if isinstance(value, Mapping):
        for key, item in value.items():
            nested = isinstance(item, Mapping)
            pairs += [(f"{key}.{k}", v) for k, v in item.items()] if nested else [(key, item)]
    else:
        for item in value if isinstance(value, list | tuple) else [value]:
            key, equals, text = str(item).partition("=")
            if not equals:
                raise ValueError("write METHOD.SETTING=VALUE, such as m2.lr=1e-3")
            pairs.append((key.strip(), text.strip()))

    last: dict[str, tuple[str, Any]] = {}
    for key, item in pairs:
        spelling = plain(str(key))
        if spelling in last and str(last[spelling][1]) != str(item):
            log.warning("%s %s is given again, so %s has no effect.", flag, key, last[spelling][1])
        last[spelling] = key, item
    return dict(last.values())


def _sweeps(value: Any) -> dict[str, list[Any]]:
    """As `_assignments`, with several values for each. Brackets hold a list that is one value."""
    sweeps = {}
    for key, given in _assignments(value, "--sweep").items():
        values = re.findall(r"\[[^\]]*\]|[^,\s][^,]*", given) if isinstance(given, str) else given
        if not isinstance(values, list | tuple | range) or not values:
            raise ValueError("give each setting several values, as in m2.alpha=1,2,4")
        sweeps[key] = list(values)
    return sweeps


def _backbone(value: Any) -> Any:
    """Case counts only in a pretrained model's name or folder."""
    if isinstance(value, Path):
        return str(value.expanduser().absolute())
    return value.lower() if isinstance(value, str) and not re.search(r"[/\\]", value) else value


def _paths(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_items)]
Datasets = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_datasets)]
Column = Annotated[str, Field(coerce_numbers_to_str=True)]  # by name or by position
Columns = Annotated[tuple[Column, ...], BeforeValidator(_items)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Several = BeforeValidator(_severities)
Assignments = Annotated[dict[str, Any], BeforeValidator(lambda value: _assignments(value))]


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
    labels: Annotated[tuple[int | str, ...], Field(min_length=1), BeforeValidator(_labels)] = (100,)
    backbone_labels: dict[str, PositiveInt] = {}
    seeds: Annotated[tuple[Seed, ...], Field(min_length=1), BeforeValidator(_seeds)] = (0,)
    budget: Annotated[Literal["smoke", "quick", "paper"], Lower] = "quick"
    scale: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    backbone: Annotated[str | None, BeforeValidator(_backbone)] = None
    set: Assignments = {}
    sweep: Annotated[dict[str, list[Any]], BeforeValidator(_sweeps)] = {}
    tuned: tuple[Tuned, ...] = ()
    split: Annotated[Literal["test", "dev"], Lower] = "test"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    init_seed: Seed | None = None
    no_supervised: bool = False
    ablate: bool = False
    controls: Annotated[tuple[str, ...], BeforeValidator(_items)] = ()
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
    plugin: Annotated[tuple[Path, ...], BeforeValidator(_paths)] = ()
    data_dir: Path | None = None
    label_column: Column = "label"
    drop_columns: Columns = ()
    categorical_columns: Columns = ()
    file_column: Column | None = None
    text_column: Columns = ()
    encoder: Annotated[str, Field(min_length=1)] | None = None
    keep_minus_one: bool = False
    task: Annotated[str | None, BeforeValidator(_task)] = None
    score: Annotated[Literal["test", "unlabelled"] | None, BeforeValidator(_score)] = None
    constraints: Annotated[int | Path | None, BeforeValidator(_constraints)] = None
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

    _file_set: dict[str, Any] = {}
    """A file's `set`, kept apart: it may name methods that a flag has since left out."""
    _trials: dict[tuple[str, str], list[dict[str, Any]]] | None = None
    """A round of `bench tune`: for each method and backbone, the settings of its trials."""


def load_suite(suite: str | Path | Suite | None = None, /, **options: Any) -> Suite:
    """A YAML file or a shipped suite, overridden by every option that is not None."""
    if isinstance(suite, Suite):
        base, file_set = suite, suite._file_set
    else:
        base = Suite() if suite is None else _read(suite)
        base, file_set = base.model_copy(update={"set": {}}), base.set
    given = _validate({key: value for key, value in options.items() if value is not None}, "")
    update = {key: getattr(given, key) for key in given.model_fields_set}
    if "labels" in update:  # they are then the labels of every backbone
        update |= {"backbone_labels": given.backbone_labels} if base.backbone_labels else {}
    merged = base.model_copy(update=update | {"set": base.set | given.set})
    merged._file_set = file_set
    return merged


def reserved(dataset: str) -> bool:
    """These names win over a file or folder, which `./NAME` reaches. Later datasets' do not."""
    return plain(dataset) in map(plain, RESERVED)


def built_in(dataset: str) -> bool:
    from benchmark.data.sources import SOURCES

    known = plain(dataset) in map(plain, SOURCES)
    return reserved(dataset) or (known and not os.path.exists(dataset))


def shipped_suites() -> dict[str, Path]:
    folder = Path(str(resources.files("benchmark.configs")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def suite_path(suite: str | Path) -> Path:
    path = Path(suite).expanduser()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    return shipped_suites()[look_up(str(suite), shipped_suites(), "suite")]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text, to be read like a flag, and refuses a repeated key."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError(f"aliases (*name) are not supported, line {self.line + 1}")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in seen[:index]:
                raise yaml.YAMLError(f"{key.value!r} is repeated on line {key.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


def _read(suite: str | Path) -> Suite:
    path = suite_path(suite)
    try:
        if path.stat().st_size > MAX_SUITE_BYTES:
            raise InputError(f"{path} is over {MAX_SUITE_BYTES:,} bytes, too large for a suite.")
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except OSError as error:
        raise InputError(
            f"cannot read the suite {path}: {error.strerror}. Check the path."
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path} is not valid YAML: {cause}. Correct it and run again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines, such as `methods: [m2, adgm]`.")
    given = {key: value for key, value in content.items() if value not in ("", "null", "~")}
    read = _validate(given, f"{path}: ")
    plugins = tuple(path.parent / plugin.expanduser() for plugin in read.plugin)
    update: dict[str, Any] = {"plugin": plugins}
    if read.datasets:
        update["datasets"] = tuple(
            str((path.parent / name).absolute())
            if not reserved(name) and os.path.exists(path.parent / name)
            else name
            for name in read.datasets
        )
    for key in DATA_FILES:
        if isinstance(part := getattr(read, key), Path) and os.path.exists(path.parent / part):
            update[key] = (path.parent / part).absolute()
    return read.model_copy(update=update)


def _validate(values: Mapping[str, Any], where: str) -> Suite:
    try:
        named = {look_up(key, Suite.model_fields, "key"): value for key, value in values.items()}
        if len(named) < len(values):
            raise InputError("a key is given twice, in two spellings. Keep one.")
        return Suite(**named)
    except ValidationError as error:
        raise InputError(f"{where}{explain(error)}.") from None
    except InputError as error:
        raise InputError(f"{where}{error}") from None
