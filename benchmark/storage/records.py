"""The stored formats that reports read, `result.json` and `declined.json`, and their terms."""

import base64
import contextlib
import json
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from benchmark.errors import explain
from benchmark.problems.tasks import Problem, problem_of

CLASSIFICATION, REGRESSION, CLUSTERING = TASKS = ("classification", "regression", "clustering")
BASELINE = "supervised"
BASELINE_FAMILY = "baseline"
NO_UNLABELLED = "no_unlabelled"
ALL_LABELS = "all_labels"
PUBLIC_GRAPH = "transductive, public split"
REALISTIC = ("imbalance", "mismatch", "unlabelled_rows")
"""The scenarios whose values are severities. Each is a flag, and a key of a run's `scenario`."""
SCENARIO_FLAGS = (*REALISTIC, "labelling")
"""Those scenarios, and the choice of the rows to label."""
FEWEST_UNLABELLED = 10  # rows in such a scenario
UNBALANCED = 1.5  # the ratio of the commonest class to the rarest
RARE = 4  # beyond this ratio, reports, tuning and selection weigh all classes alike
FORMAT_VERSION = 2
DECLINED_FILE = "declined.json"
WEIGHTS_FILE = "weights.safetensors"
PLAIN_CLASSES = 100  # the confusion matrix of more is stored packed
MAX_UNPACKED = 10**7

Percent = Annotated[float, Field(ge=0, le=100)]


def kind_of(device: str) -> str:
    """`cuda` or `cpu`, from a torch device or from a record's description of one."""
    return "cuda" if device.startswith("cuda") else "cpu"


def named_precision(device: str, stored: str, strict_fp32: bool) -> str:
    """A stored precision by today's name. In earlier releases, fp32 on a GPU stood for TF32."""
    return "tf32" if (kind_of(device), stored, strict_fp32) == ("cuda", "fp32", False) else stored


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class About(_Stored):
    """The method's entry in the registry when it ran, so that reports need no registry."""

    title: str = ""
    idea: str = ""
    year: int | None = None
    citation: str = ""
    bibtex: str = ""
    assumption: str = ""
    components: tuple[str, ...] = ()


class Digests(_Stored):
    data: str
    split: str
    code: str


class Tuning(_Stored):
    """The effort that `bench tune` spent on a run's settings."""

    model_config = ConfigDict(frozen=True)

    trials: PositiveInt
    budget: str
    scale: float = 1.0
    datasets: tuple[str, ...]
    dev_labels: NonNegativeInt
    """The labels, beyond the budget, on which the trials were scored."""


class Point(_Stored):
    """A point of the learning curve: loss terms averaged since the last, and a sampled error."""

    step: int
    stage: str
    losses: dict[str, float]
    error: NonNegativeFloat | None
    """The error in per cent or, in regression, the RMSE."""
    diagnostics: dict[str, float] = {}
    """What the method logged, averaged since the last point."""


class Bound(_Stored):
    """The mean importance-weighted bound on the log-likelihood of test rows."""

    nats: float
    likelihood: str
    """The name of p(x|z). Bounds under different likelihoods cannot be compared."""
    rows: PositiveInt
    draws: PositiveInt


class SampleScores(_Stored):
    """The scores of a run's samples against as many training rows, in a judge's features."""

    frechet_distance: NonNegativeFloat
    precision: Percent
    recall: Percent
    class_agreement: Percent | None = None
    count: PositiveInt
    judge: str
    """The checksum of the judge's weights."""
    judge_labels: PositiveInt
    judge_error: Percent


class RunInfo(_Stored):
    """What places a run in a table."""

    format_version: int = FORMAT_VERSION
    method: str
    family: str
    backbone: str
    dataset: str
    labels: int
    budget: str
    scale: float = 1.0
    shortened: float = 1.0
    """The share of its steps that `quick` took on small data."""
    split: str = "test"
    task: Annotated[str, Field(pattern=f"^({'|'.join(TASKS)})$")] = CLASSIFICATION
    about: About = About()
    """The method's entry in the registry when it ran."""
    scenario: dict[str, str | int | float] = {}
    """How the run departs from the standard protocol, by the names of the flags, such as `encoder`
    or `imbalance`. Each scenario has columns of its own."""
    folds: int = 0
    """The number of folds under cross-validation. The split is then `cv`."""
    device_kind: str = "cpu"
    precision: str = "fp32"
    strict_fp32: bool = False
    """True for fp32 on a GPU. Without it, that stood for TF32 in earlier releases."""

    @property
    def supervision(self) -> str:
        """Its label budget or, without one, its pairs."""
        return str(self.labels or f"{self.scenario.get('constraints')} pairs")

    @property
    def problem(self) -> Problem:
        return problem_of(self.task)

    @property
    def setting(self) -> str:
        """Words for what takes other paths through a method than held-out classification does."""
        words = [name for name in ("constraints", "graph", "score") if name in self.scenario]
        return " ".join(words if self.problem.names_classes else [self.task, *words])

    def stored_fields(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def _name_tf32(self) -> None:
        self.precision = named_precision(self.device_kind, self.precision, self.strict_fp32)


class Declined(RunInfo):
    """A method that does not apply here."""

    reason: str

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        self._name_tf32()
        return self


class Spec(RunInfo):
    """Everything that decides a run's result."""

    seed: int
    init_seed: int
    fold: int = 0
    settings: dict[str, Any]
    overrides: tuple[str, ...] = ()
    """The names of the settings that were given with `--set`."""
    adapted: dict[str, Any] = {}
    """The general recipe's values of the settings that followed the data, or were tuned."""
    digests: Digests
    """The digests of the data's content, the split's rows and the code."""
    backbone_revision: str = ""
    """A pretrained backbone's commit on the hub, or a digest of its folder's files."""
    control: str | None = None
    control_replaces: dict[str, Any] = {}
    """The method's own values of the settings that this control changes."""
    tuning: Tuning | None = None
    """The effort that `bench tune` spent on the settings, if any."""
    draw: str = ""
    """How the labels were drawn: `balanced`, `uneven` if a class ran out of rows, `all`, `random`,
    `public`, `long-tailed`, `suggested`, `pairs` or `given pairs`."""
    rare_classes: tuple[NonNegativeInt, ...] = ()
    """The classes with the fewest labels, under --imbalance."""

    @property
    def repeat(self) -> int:
        """Its place among the runs of a cell, by its seed and any fold."""
        return self.seed * max(self.folds, 1) + self.fold

    @property
    def method_settings(self) -> dict[str, Any]:
        """Its settings or, for a control, those of the run that it is compared with."""
        return self.settings | self.control_replaces

    @property
    def total_steps(self) -> int:
        """The steps of all its stages. A method on principal components trains no VAE."""
        idle = "m1_steps" if self.settings.get("features") == "pca" else ""
        counts = {name: n for name, n in self.settings.items() if name.endswith("steps")}
        return sum(n or 0 for name, n in counts.items() if name != idle)

    @property
    def title(self) -> str:
        return f"{self.method}/{self.control}" if self.control else self.method


class NotedSpec(Spec):
    """A run with what is said of it. That decides nothing, and so is no part of its key."""

    leak_notes: tuple[str, ...] = ()
    """The groups, times and columns that guard against leaks, and any overlap that remains."""


class Record(NotedSpec):
    """A finished run, as `result.json` stores it."""

    status: Literal["ok", "diverged", "failed"]
    """The outcome: `ok`, `diverged` or `failed`."""
    error: Percent | None = None
    """The per cent of the scored rows that are wrong. It is null in regression."""
    scores: dict[str, float] = {}
    """The scores by metric: `accuracy`; in regression `rmse`, `mae` and `r2`; and in clustering
    also `nmi` and `ari`, or `pair_accuracy` alone."""
    scored_rows: NonNegativeInt = 0
    """The number of scored rows, where there is no confusion matrix to count them by."""
    calibration_error: Percent | None = None
    """The expected calibration error in per cent, over 15 bins of the top probability."""
    confusion: list[list[NonNegativeInt]] | None = None
    """The counts, with a row for each true class. Over 100 classes they are stored as JSON that is
    compressed with zlib, in base 64."""
    classes: list[str] | None = None
    """The names of the classes of your own data."""
    hits: Annotated[str, Field(pattern=r"^([0-9a-f]{2})+$")] | None = None
    """For your own data, a bit for each scored row that is set if the row is right. It is in
    hexadecimal, with the first row highest."""
    bound: Bound | None = None
    """A generator's bound on the log-likelihood of test rows."""
    samples: SampleScores | None = None
    """The scores of a generator's samples."""
    curve: list[Point] = []
    """About 20 points of the learning curve, whose error is on up to 1,000 scored rows."""
    failure: str | None = None
    """The traceback of a failed run, or the term and step at which it diverged."""
    cpu_seconds: NonNegativeFloat
    """The time of training and scoring, without start-up or reading the data."""
    wall_seconds: NonNegativeFloat
    finished: AwareDatetime
    device: str
    versions: dict[str, str] = {}
    graphs: bool = False
    """Whether CUDA graphs were replayed."""
    compiled: bool = False
    resumed: list[int] = []
    """The steps at which the run was resumed."""
    notes: list[str] = []
    """Sentences on any retries and fallbacks."""
    folder: Path | None = Field(default=None, exclude=True)
    """Where the record was found or written; not stored in it."""

    @field_validator("confusion", mode="before")
    @classmethod
    def _unpacked(cls, confusion: Any) -> Any:
        if not isinstance(confusion, str):
            return confusion
        try:
            text = zlib.decompressobj().decompress(base64.b64decode(confusion), MAX_UNPACKED)
        except zlib.error as error:
            raise ValueError(f"it cannot be unpacked ({error})") from None
        return json.loads(text)

    def stored_fields(self) -> dict[str, Any]:
        fields = super().stored_fields()
        if len(self.confusion or []) > PLAIN_CLASSES:
            text = json.dumps(self.confusion, separators=(",", ":"))
            fields["confusion"] = base64.b64encode(zlib.compress(text.encode())).decode()
        return fields

    @model_validator(mode="after")
    def _migrated(self) -> Self:
        """A record of an earlier release, with the fields that it lacked."""
        if "device_kind" not in self.model_fields_set and kind_of(self.device) != "cpu":
            self.device_kind = kind_of(self.device)
        self._name_tf32()
        self._name_weak_augmentation()
        if not self.draw and not self.classes:  # built-in data has ample rows of each class
            self.draw = "balanced"
        return self

    def _name_weak_augmentation(self) -> None:
        """A convolutional classifier that had no `strong` is today's variant `strong=0`."""
        is_classifier = self.settings.keys() >= {"augment", "widths", "hidden_noise", "norm"}
        if self.backbone != "mlp" and is_classifier and "strong" not in self.settings:
            self.settings = self.settings | {"strong": 0.0}
            if self.budget != "paper":
                self.overrides = tuple(sorted({*self.overrides, "strong"}))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.status == "ok") != (self.loss is not None):
            raise ValueError("a record has an error if and only if its status is ok")
        matrix = self.confusion
        if matrix is not None and (
            {*map(len, matrix)} != {len(matrix)} or not any(map(any, matrix))
        ):
            raise ValueError("the confusion matrix must be square and not empty")
        if self.hits and (not matrix or len(self.hits) != 2 * -(-sum(map(sum, matrix)) // 8)):
            raise ValueError("hits must have one bit for each row of the confusion matrix's total")
        return self

    @property
    def is_own_data(self) -> bool:
        """Only a user's data has named classes, or pairs from a file and no classes at all."""
        return bool(self.classes) or self.draw == "given pairs"

    @property
    def n_scored(self) -> int:
        """How many rows or pairs its scores are of."""
        return self.scored_rows or sum(map(sum, self.confusion or []))

    @property
    def loss(self) -> float | None:
        """The error in per cent or, in regression, the RMSE."""
        return self.error if self.problem.has_classes else self.scores.get(self.problem.metric)

    @property
    def one_class(self) -> bool:
        """Whether every scored row, though they differ in class, got the same prediction."""
        matrix = self.confusion or []
        return sum(map(any, zip(*matrix, strict=True))) == 1 < sum(map(any, matrix))


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], path: Path, current: int = FORMAT_VERSION) -> S:
    """Raises ValueError, with a one-line cause, for a damaged file or one from a later release."""
    return parse_json(kind, path.read_bytes(), current)


def parse_json(kind: type[S], raw: bytes, current: int = FORMAT_VERSION) -> S:
    known = range(1, current + 1)
    with contextlib.suppress(ValidationError):  # the fast way, for a sound file
        stored = kind.model_validate_json(raw)
        if "format_version" in stored.model_fields_set and vars(stored)["format_version"] in known:
            return stored
    content = json.loads(raw)
    version = content.get("format_version") if isinstance(content, dict) else None
    if version not in known:
        later = isinstance(version, int) and version > current
        cure = "; upgrade semibench to read it" if later else ""
        raise ValueError(f"its format_version is {version!r}, not 1 to {current}{cure}")
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise ValueError(explain(error)) from None
