"""A method's hyperparameters, typed and validated.

A class's defaults are the `quick` recipe on the default backbone.
"""

import inspect
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)


@dataclass(frozen=True)
class Search:
    """A setting's search range: `low` to `high`, or within the factor `times` of its value.

    A factor suits every backbone and budget, and cannot turn a term off. It is on a log scale,
    `low` and `high` cap it, and a setting that the recipe has at zero stays there.
    """

    low: float | None = None
    high: float | None = None
    log: bool = False
    times: float | None = None

    def __post_init__(self) -> None:
        if self.times is None and (self.low is None or self.high is None):
            raise ValueError("a Search needs `low` and `high`, or `times`")
        if self.times is not None and self.times <= 1:
            raise ValueError("a Search's `times` must be above 1")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("a Search's `low` must be below its `high`")
        if self.log and self.low is not None and self.low <= 0:
            raise ValueError("a Search on a log scale needs a `low` above 0")

    def around(self, value: float | None) -> "Search | None":
        """The fixed range for a recipe with this value, if there is one."""
        if self.times is None:
            return self
        if value is None or value <= 0:
            return None
        low = max(value / self.times, self.low or 0)
        high = min(value * self.times, self.high or value * self.times)
        return Search(low, high, log=True) if low < high else None


Place = Literal["cnn", "pretrained", "images", "vectors", "no_edges"]


class Only:
    """Where a setting has an effect: in all these places, and with these values of other settings.

    `cnn` stands for every convolutional backbone, and `no_edges` for data that is no graph.
    """

    def __init__(self, *places: Place, **settings: Any) -> None:
        if unknown := set(places) - set(get_args(Place)):
            raise ValueError(f"Only takes {', '.join(get_args(Place))}, not {unknown.pop()!r}")
        self.places = places
        self.settings = settings


Share = Annotated[float, Field(ge=0, le=1)]
"""The type of a setting from 0 to 1."""
Rate = Annotated[float, Field(ge=0, lt=1)]
"""The type of a setting from 0 to below 1."""
Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
"""The type of a setting that has the sizes of layers."""
Batch = Annotated[int, Field(ge=2)]  # batch normalisation needs two examples
"""The type of a batch size, which is at least 2."""
Activation = Literal["relu", "silu", "softplus"]
"""The type of the setting `activation`."""
Norm = Literal["none", "batch", "affine", "weight"]
"""The type of the setting `norm`."""
Backbone = str
"""The name of a backbone."""

SHARED_MLP = (256, 128, 128)
MIN_SD = 0.1

AS_PUBLISHED: dict[str, Any] = {
    "warmup": 0.0, "decay": 0.0, "weight_decay": 0.0, "decoupled": False, "min_sd": 0.0,
}  # fmt: skip
"""The start of a `paper` recipe: none of the devices that make short runs work."""

NO_NOISE: dict[str, Any] = dict.fromkeys(
    ("input_noise", "input_dropout", "hidden_noise", "dropout"), 0.0
)


ON_CNN: dict[str, Any] = NO_NOISE | {"dropout": 0.2}
ON_MLP: dict[str, Any] = NO_NOISE | {"norm": "batch", "input_noise": 0.4, "hidden_noise": 0.3}
"""The start of a method's recipes for its other backbones."""


class BareSettings(BaseModel):
    """Settings that every method has. `--scale` multiplies each whose name ends in `steps`."""

    model_config = ConfigDict(
        defer_build=True,  # a command builds the validators of only the methods that it runs
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
    )

    steps: PositiveInt = 2000
    """Updates in the main stage."""
    by_column: Annotated[bool, Only("vectors")] = False
    """On vectors, treat each column by its kind: rank the skewed, keep a categorical column's flags
    together, and give a VAE a likelihood for each. If false, all are standardised and Gaussian."""


class OptimiserSettings(BareSettings):
    """Settings that `Adam` and `SGD` read, apart from the learning rate."""

    beta1: Rate = 0.9
    """The optimiser's momentum."""
    beta2: Annotated[float, Field(gt=0, lt=1)] = 0.999
    """Decay of Adam's mean squared gradient."""
    root_epsilon: NonNegativeFloat = 0.0
    """A constant added inside Adam's square root. The usual 1e-8 is added outside."""
    warmup: Share = 0.02
    """Share of a stage over which the learning rate rises from zero."""
    decay: Share = 0.5
    """LR decay fraction: the final share of a stage over which the learning rate falls."""
    final_lr: Share = 0.0
    """The last learning rate, as a share of its peak."""
    geometric_decay: bool = False
    """The learning rate falls to `final_lr` by a constant factor a step, rather than linearly."""
    weight_decay: Annotated[NonNegativeFloat, Search(times=10)] = 0.0
    """Strength of the pull on the parameters towards zero."""
    decoupled: bool = True
    """Apply weight decay as AdamW does, rather than as an L2 penalty."""
    max_norm: PositiveFloat | None = None
    """Cap on the norm of a gradient; null for none."""

    @field_validator("geometric_decay")
    @classmethod
    def _has_an_end(cls, geometric: bool, others: ValidationInfo) -> bool:
        if geometric and not others.data.get("final_lr"):
            raise ValueError("a geometric decay needs a final_lr above 0")
        return geometric


class Settings(OptimiserSettings):
    """Settings of a method that takes gradient steps on labelled batches."""

    lr: Annotated[PositiveFloat, Search(times=3)] = 3e-3
    """Peak learning rate."""
    labelled_batch: Batch = 32
    """Labelled examples per step. Raise it where there are thousands of labels."""
    every_label: bool = False
    """Draw labelled batches without replacement, so that one as large as the label budget has
    every labelled example."""
    min_sd: Annotated[NonNegativeFloat, Only("images")] = MIN_SD
    """Dense networks leave out pixels whose sd over the training set is below this."""


class ClassifierSettings(Settings):
    """Settings of a method whose classifier is a network on one of the shared backbones."""

    shared_network: ClassVar[dict[str, Any]] = {
        "widths": SHARED_MLP,
        "min_sd": MIN_SD,
        "augment": True,
    }
    """The values that `--backbone` fixes."""
    mlp_only: ClassVar[set[str]] = {"widths", "activation", "norm", "min_sd"}
    """The settings that have no effect on another backbone."""

    widths: Widths = SHARED_MLP
    """Hidden layers of the classifier on the mlp backbone."""
    augment: Annotated[bool, Only("cnn")] = True
    """Apply the dataset's weak augmentation on convolutional backbones."""
    strong: Annotated[Share, Only("cnn")] = 0.0
    """Share of each labelled batch that also gets strong augmentation."""
    activation: Activation = "relu"
    """Hidden units of the classifier on the mlp backbone."""
    norm: Norm = "none"
    """Normalisation on the mlp backbone. `affine` is `batch` with a learned scale and shift, and of
    the logits too. `weight` has frozen scales, set from the data."""
    input_noise: Annotated[NonNegativeFloat, Search(times=2)] = 0.0
    """Sd of the Gaussian noise on the classifier's input in training."""
    input_dropout: Annotated[Rate, Search(times=2, high=0.8)] = 0.0
    """Dropout on the classifier's input."""
    swap_noise: Annotated[Rate, Search(times=3, high=0.6)] = 0.0
    """Chance that a column of the classifier's input takes another example's value in training."""
    hidden_noise: Annotated[NonNegativeFloat, Search(times=2)] = 0.0
    """Sd of the Gaussian noise after each dense hidden layer of the classifier."""
    dropout: Annotated[Rate, Search(times=2, high=0.8)] = 0.0
    """Dropout after each dense hidden layer of the classifier."""
    backbone_lr: Annotated[PositiveFloat, Search(times=3), Only("pretrained")] = 3e-4
    """Peak learning rate of a pretrained backbone's last block. The new layers have `lr`."""
    layer_decay: Annotated[Share, Search(0.5, 1.0), Only("pretrained")] = 0.8
    """Each earlier block of a pretrained backbone learns at this share of the next one's rate."""
    min_side: Annotated[int, Field(ge=1, le=1024), Only("pretrained")] = 64
    """Smaller images are enlarged to this many pixels for a pretrained backbone."""

    @classmethod
    def takes_over_strong(cls) -> bool:
        """Whether a subclass declares `strong` again, so that `data.labelled` leaves it alone."""
        subclasses = (base for base in cls.__mro__ if base is not ClassifierSettings)
        return any("strong" in inspect.get_annotations(base) for base in subclasses)


class RegularisedSettings(ClassifierSettings):
    """Settings of a classifier with one unlabelled term, whose weight is ramped up."""

    unlabelled_batch: Batch = 96
    """Unlabelled examples per step."""
    weight: Annotated[NonNegativeFloat, Search(times=3)] = 1.0
    """Final weight of the unlabelled term."""
    ramp_end: Share = 0.3
    """Progress at which that weight is full."""
