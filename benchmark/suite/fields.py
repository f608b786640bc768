"""A suite's fields, each with the help of its flag. A class is a section of `bench run --help`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt

from benchmark.data.given import Data
from benchmark.storage.records import FEWEST_UNLABELLED
from benchmark.suite import parsing

Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Items = BeforeValidator(parsing.parse_items)
Severities = BeforeValidator(parsing.parse_numbers)
NotEmpty = Field(min_length=1)

Datasets = Annotated[tuple[str | Data, ...], NotEmpty, BeforeValidator(parsing.parse_datasets)]
Labels = Annotated[tuple[int | str, ...], NotEmpty, BeforeValidator(parsing.parse_labels)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[tuple[Seed, ...], NotEmpty, BeforeValidator(parsing.parse_seeds)]
Column = Annotated[str, Field(coerce_numbers_to_str=True)]  # by name or by position
Columns = Annotated[tuple[Column, ...], Items]
Assignments = Annotated[dict[str, Any], BeforeValidator(lambda v: parsing.parse_assignments(v))]


def flag(default: Any, metavar: str, help: str) -> Any:
    """A field that is also a flag. One whose metavar ends in `...` may be repeated."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar})


def switch(help: str) -> Any:
    return flag(False, "", help)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RunFields(Section):
    """What to run."""

    methods: Annotated[tuple[str, ...], NotEmpty, Items] = flag(
        ("all",), "NAME,...", "Methods, families or all."
    )
    datasets: Datasets | None = flag(
        None, "NAME,...", "Names, or paths of your data. Default: mnist, or mnist-5k without it."
    )
    labels: Labels = flag(
        (100,), "N,...", "Label budgets over all classes, or 10%. Default: 100, or all of your own."
    )
    seeds: Seeds = flag((0,), "N,...", "A list or a range, such as 0,3 or 0-2.")
    init_seed: Seed | None = flag(None, "N", "Initialise from this seed, not from the split's.")
    task: Annotated[str | None, BeforeValidator(parsing.parse_task)] = flag(
        None, "NAME", "classification, regression or clustering. Default: the dataset's own."
    )
    no_supervised: bool = switch("Do not add the baseline.")
    ablate: bool = switch("Also train each method's controls.")
    controls: Annotated[tuple[str, ...], Items] = flag(
        (), "NAME,...", "Train only these controls. METHOD.NAME is one method's alone."
    )
    plugin: Annotated[tuple[Path, ...], BeforeValidator(parsing.parse_paths)] = flag(
        (), "FILE...", "Your own methods, backbones, augmentations or datasets."
    )


class RecipeFields(Section):
    """Networks and settings."""

    budget: Annotated[Literal["smoke", "quick", "standard", "paper"], Lower] = flag(
        "quick",
        "NAME",
        "smoke, quick, standard (half an hour; photos go on cnn6) or paper.",
    )
    scale: Annotated[float, Field(gt=0, le=1e6)] = flag(1.0, "X", "Multiply every count of steps.")
    backbone: Annotated[str | None, BeforeValidator(parsing.parse_backbone)] = flag(
        None,
        "NAME",
        "Put classifiers on mlp, cnn, cnn6, wrn, a plugin's or a pretrained model.",
    )
    encoder: Annotated[str, NotEmpty] | None = flag(
        None, "NAME", "For text, images or sound: a Hugging Face model, its folder, or tfidf."
    )
    augmentation: Annotated[str | None, Lower] = flag(
        None,
        "NAME",
        "none, handwriting, garments, house-numbers, photos or a plugin's. "
        "Default: the dataset's; for your own images, house-numbers.",
    )
    set: Assignments = flag({}, "METHOD.KEY=VALUE...", "Change a setting.")
    sweep: Annotated[dict[str, list[Any]], BeforeValidator(parsing.parse_sweeps)] = flag(
        {}, "METHOD.KEY=A,B...", "Run each of these values."
    )


class ScenarioFields(Section):
    """Splits and scenarios."""

    split: Annotated[Literal["test", "dev"], Lower] = flag("test", "NAME", "test, or dev to tune.")
    folds: Annotated[int, Field(ge=2, le=100)] | None = flag(
        None, "N", "Cross-validate over the labels, once a seed."
    )
    score: Annotated[Literal["test", "unlabelled"] | None, BeforeValidator(parsing.parse_score)] = (
        flag(None, "ROWS", "test, or unlabelled for their hidden labels. Default: test.")
    )
    constraints: Annotated[int | Path | None, BeforeValidator(parsing.parse_constraints)] = flag(
        None, "N|FILE", "Must-link and cannot-link pairs for clustering."
    )
    clusters: Annotated[int, Field(ge=2, le=1000)] | None = flag(
        None, "N", "The number of clusters. Default: that of the classes."
    )
    labelling: Annotated[Literal["random", "suggested"] | None, Lower] = flag(
        None, "NAME", "Label random rows, or those suggested in rounds. Default: class-balanced."
    )
    imbalance: Annotated[tuple[Annotated[float, Field(ge=1, le=1e6)], ...], Severities] = flag(
        (), "RATIO,...", "Long-tailed classes: the commonest over the rarest, such as 10,100."
    )
    unlabelled_ratio: Annotated[Literal["equal", "flat", "reversed"] | None, Lower] = flag(
        None, "NAME", "The unlabelled rows' imbalance: equal, flat or reversed. Default: equal."
    )
    mismatch: Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], Severities] = flag(
        (), "SHARE,...", "The share of unlabelled rows from unknown classes, such as 0,0.5,1."
    )
    unlabelled_rows: Annotated[
        tuple[Annotated[int, Field(ge=FEWEST_UNLABELLED)], ...], Severities
    ] = flag((), "N,...", "Train on this many unlabelled rows. Default: all.")


class DataFields(Section):
    """Reading your own data."""

    test_data: Path | None = flag(None, "PATH", "Your own test set.")
    unlabelled_data: Path | None = flag(None, "PATH", "More rows, without labels.")
    label_file: Annotated[tuple[Path, ...], BeforeValidator(parsing.parse_datasets)] = flag(
        (), "FILE,...", "Labels, filled in on the files of bench suggest."
    )
    label_column: Column = flag("label", "NAME", "A table's labels.")
    drop_columns: Columns = flag((), "NAME,...", "Columns to leave out.")
    categorical_columns: Columns = flag((), "NAME,...", "Columns of codes, not numbers.")
    keep_columns: Columns = flag(
        (), "NAME,...", "Learn from these, though they look like ids, times or the label."
    )
    group_column: Column | None = flag(
        None, "NAME", "Subjects, whose rows no split divides; or none. Default: by its name."
    )
    time_column: Column | None = flag(
        None, "NAME", "Score forward in time by it; or none. Default: dates that are in order."
    )
    file_column: Column | None = flag(None, "NAME", "The column of a table that lists images.")
    text_column: Columns = flag((), "NAME,...", "A table's text, for an encoder.")
    edges: Path | None = flag(None, "FILE", "An edge list, which makes the rows a graph.")
    id_column: Column | None = flag(None, "NAME", "The column that names a row, and is no feature.")
    missing_labels: Columns = flag((), "LABEL,...", "These mean unlabelled, such as -999.")
    keep_minus_one: bool = switch("The label -1 is a class, not unlabelled.")
    keep_na: bool = switch("The label NA is a class, not unlabelled.")
    no_header: bool = switch("A table has no header, so its columns are 0, 1, ...")
    encoding: str | None = flag(None, "NAME", "For text that is not UTF-8, such as cp1252.")
    decimal: str | None = flag(None, "MARK", "A table's decimal mark: . or ,")
    thousands: str | None = flag(None, "MARK", "The mark between thousands: . , ' or a space.")
    image_size: Annotated[int, Field(ge=4, le=256)] | None = flag(
        None, "N", "Read your images at N by N pixels."
    )
    class_depth: PositiveInt | None = flag(None, "N", "How many folders down the classes are.")


class MachineFields(Section):
    """Where to run."""

    device: Annotated[str, Lower] = flag("auto", "NAME", "auto, cpu, cuda or cuda:N.")
    jobs: PositiveInt | None = flag(None, "N", "Runs at a time. Default: as many as fit.")
    eager: bool = switch("Take plain steps: no CUDA graphs, no compiling.")
    compile: bool | None = flag(
        None, "", "Compile each static step. Default: where the command's runs repay it."
    )
    precision: Annotated[Literal["auto", "fp32", "tf32", "bf16"], Lower] = flag(
        "auto", "NAME", "fp32, tf32 or bf16 for the layers' products. Default: tf32 on a GPU."
    )
    engine: Annotated[Literal["local", "ray"], Lower] = flag("local", "NAME", "local or ray.")
    ray_address: str | None = flag(
        None, "HOST:PORT", "A cluster. Default: RAY_ADDRESS, or start Ray on this machine."
    )
    ray_cpus: Annotated[float, Field(ge=0.01)] = flag(1.0, "N", "The CPUs that a run reserves.")
    ray_gpus: Annotated[float, Field(ge=0.01, le=1)] = flag(0.25, "X", "A run's share of a GPU.")
    ray_retries: Annotated[int, Field(ge=0)] = flag(3, "N", "Retries of a run that is lost.")
    data_dir: Path | None = flag(
        None, "DIR", "Built-in datasets' files. Default: BENCH_DATA_DIR, or your cache folder."
    )


class ResultFields(Section):
    """Results."""

    out: Path = flag(Path("results/local"), "DIR", "Where results go.")
    dry_run: bool = switch("Check and list the runs; train nothing.")
    force: bool = switch("Retrain finished runs.")
    reference: bool | None = flag(
        None, "", "Take finished runs from the reference records. Default: beside a plugin's."
    )
    log: Annotated[Literal["tensorboard"] | None, Lower] = flag(
        None, "NAME", "tensorboard, to write curves as they come."
    )


SECTIONS = (RunFields, RecipeFields, ScenarioFields, DataFields, MachineFields, ResultFields)
FLAGS = {name: section for section in SECTIONS for name in section.model_fields}
"""The section of each field that is a flag, in the order of the help."""


def flag_of(field: str) -> str:
    return f"--{field.replace('_', '-')}"
