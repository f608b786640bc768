"""The one interface: a method is a module with settings, a sequence of stages and `predict`."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar, get_type_hints

from torch import Tensor, nn

from methods.data import Task, TrainData
from methods.info import Info
from methods.networks.backbones import is_pretrained, like
from methods.networks.layers import CALIBRATION_BATCH, fit_weight_norm, weight_norm_layers
from methods.networks.likelihoods import Likelihood
from methods.settings import Backbone, BareSettings, Settings
from methods.training.optim import Adam, Optimiser

Terms = dict[str, Tensor]
"""Named scalar loss terms, already weighted: their sum is what gets minimised."""

Recipe = dict[str, Any]
"""Settings that differ from the defaults."""

BUDGETS = ("smoke", "quick", "standard", "paper")


@dataclass(frozen=True)
class Stage:
    """A part of training: `steps` calls of `step(progress)`, as that tensor runs from 0 to 1.

    A static step has fixed shapes, reads nothing back to the host and updates its state in place.
    `predicts` is false for a stage during which `predict` means nothing yet.
    """

    name: str
    steps: int
    step: Callable[[Tensor], Terms]
    static: bool = True
    predicts: bool = True

    @classmethod
    def once(cls, name: str, action: Callable[[], None], predicts: bool = False) -> "Stage":
        """A preparation or a whole fit that runs a single time, eagerly."""

        def step(progress: Tensor) -> Terms:
            action()
            return {}

        return cls(name, 1, step, static=False, predicts=predicts)


class Method(nn.Module):
    """The base of every method. It owns its networks and optimisers, and the runner owns the loop.

    `__init__` builds the model, which is what gets saved. State that only training needs, such as
    optimisers, is attached in `stages`. A method with one optimiser writes only `loss`. Annotate
    `settings` with its class: that sets `settings_type`, and mypy checks each read.
    """

    name: ClassVar[str]
    """The name by which `--methods` takes it."""
    info: ClassVar[Info]
    """Its title, family, idea and citation."""
    settings_type: ClassVar[type[BareSettings]] = Settings
    """The class of its settings. By default it is the annotation of `settings`."""
    backbones: ClassVar[tuple[Backbone, ...]] = ("mlp", "cnn", "wrn")
    """The backbones that it accepts; the first is its default. A method that names several
    also accepts `cnn6`, or an added backbone, if that is like one of them."""
    supported_tasks: ClassVar[tuple[str, ...]] = ("classification",)
    """The tasks that it takes, of `classification`, `regression` and `clustering`. A subclass with
    code of its own inherits only the first."""
    supported_inputs: ClassVar[tuple[str, ...]] = ("images", "vectors")
    """The inputs that it takes, of `images`, `vectors` and `graph`."""
    budgets: ClassVar[dict[str, Recipe]] = {"smoke": {"steps": 50}}
    """Recipes by budget, such as `smoke`, `standard` or `paper`."""
    backbone_recipes: ClassVar[dict[str, Recipe]] = {}
    """Recipes for backbones other than the default; each falls back on the one it is like."""
    fine_tuning_recipe: ClassVar[Recipe] = {}
    """Changes to the recipe for `cnn` on a pretrained backbone."""
    label_recipes: ClassVar[dict[int, Recipe]] = {}
    """Changes to `quick`, each from this many labels on."""
    photo_recipe: ClassVar[Recipe] = {}
    """Changes to `quick` that make `standard` for colour images on `cnn6`."""
    paper_recipes: ClassVar[dict[str, Recipe]] = {}
    """Changes to `paper` for each dataset that the authors have a recipe for. The first dataset is
    the one that `budgets` has."""
    vector_recipe: ClassVar[Recipe] = {}
    """Changes to `quick` on tables and other vectors."""
    embedding_recipe: ClassVar[Recipe] = {}
    """Changes to `vector_recipe` on an encoder's vectors."""
    regression_recipe: ClassVar[Recipe] = {}
    """Changes to every budget in regression."""
    table_regression_recipe: ClassVar[Recipe] = {}
    """Further changes to `quick` in regression on tables."""
    graph_recipe: ClassVar[Recipe] = {}
    """Changes to every budget on a graph's nodes."""
    imbalance_recipe: ClassVar[Recipe] = {}
    """Changes to every budget under long-tailed classes."""
    inherits_recipes: ClassVar[bool] = True
    """Whether its recipes go over those of the method that it subclasses, or start afresh."""
    controls: ClassVar[dict[str, Recipe]] = {}
    """Recipes that each switch one thing off. A method that uses unlabelled examples always has
    `no_unlabelled`, which withholds them; declare it to zero the unlabelled terms' weights too."""
    revision: ClassVar[int] = 1
    """The version of its weights. Raise it when old ones would load or predict wrongly."""
    uses_unlabelled: ClassVar[bool] = True
    """Whether it is handed unlabelled examples, and their statistics."""
    tf32: ClassVar[bool] = True
    """Whether a GPU may use TF32, which blurs small differences of large numbers."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "settings_type" not in vars(cls):
            annotated = _settings_annotation(cls)
            if inspect.isclass(annotated) and issubclass(annotated, BareSettings):
                cls.settings_type = annotated

    def __init__(self, settings: Any, task: Task, backbone: Backbone) -> None:
        super().__init__()
        self.settings = settings
        self.task = task
        self.backbone = backbone
        self._diagnostics: dict[str, Tensor] = {}

    @classmethod
    def declines(cls, task: Task, backbone: Backbone) -> str | None:
        """Why the method cannot run on this task, if it cannot."""
        if task.kind == "vector" and like(backbone) == "cnn":
            return f"the {backbone} backbone needs images, and these rows are vectors"
        if is_pretrained(backbone) and task.shape[0] not in (1, 3):
            return f"a pretrained backbone needs grey or colour images, not {task.shape[0]} bands"
        if cls.uses_unlabelled and not task.n_unlabelled:
            return "it needs unlabelled rows, and this label budget leaves none"
        return None

    def working_bytes(self) -> int:
        """Roughly the most memory that a stage which is not static needs, beside the state."""
        return 0

    def stages(self, data: TrainData) -> list[Stage]:
        """The stages of training, for a method that needs more than `loss`. Attach optimisers
        here."""
        return [*self.calibration(data), self.minimising("train", self, data)]

    def minimising(self, name: str, network: nn.Module, data: TrainData) -> Stage:
        """The stage in which one optimiser fits `network` to `loss`."""
        self.optimiser = self.build_optimiser(network)

        def step(progress: Tensor) -> Terms:
            return self.optimiser.minimise(self.loss(data, progress), progress)

        return Stage(name, self.settings.steps, step)

    def build_optimiser(self, network: nn.Module) -> Optimiser:
        """The optimiser for `loss`. Override it for SGD or parameter groups."""
        return Adam(network.parameters(), self.settings)

    def calibration(self, data: TrainData) -> list[Stage]:
        """The data-dependent initialisation of the classifier, if it is weight-normalised."""
        return self.calibration_of(getattr(self, "classifier", None), data)

    def calibration_of(self, network: nn.Module | None, data: TrainData) -> list[Stage]:
        """The stage that sets a network's weight-normalised scales from data, if it has any."""
        if network is None or not weight_norm_layers(network):
            return []

        def fit() -> None:
            size = CALIBRATION_BATCH
            x = data.unlabelled(size) if self.uses_unlabelled else data.labelled(size)[0]
            fit_weight_norm(network, x)

        return [Stage.once("calibrate", fit)]

    def loss(self, data: TrainData, progress: Tensor) -> Terms:
        """The named, weighted terms of one step, whose sum is minimised."""
        raise NotImplementedError(f"{type(self).__name__} must define `loss` or `stages`")

    def log(self, name: str, value: Tensor | float) -> None:
        """Records the mean of `value` on the learning curve. It is never minimised."""
        if not isinstance(value, Tensor):
            value = self.task.mean.new_full((), value)
        self._diagnostics[name] = value.detach().float().mean()

    def predict(self, x: Tensor) -> Tensor:
        """The probability of each class or cluster or, in regression, one column of values.

        Each input is predicted on its own. It is called in eval mode, without gradients.
        """
        return self.task.prediction(self.get_submodule("classifier")(x))

    def predict_examples(self, data: TrainData) -> Tensor | None:
        """Predictions for the training examples, if it knows more of them than their inputs."""
        return None

    def pictures(self, data: TrainData) -> dict[str, Tensor]:
        """A generative method's image grids by name, each (rows, columns, *shape) in [0, 1]."""
        return {}


def _settings_annotation(method: type[Method]) -> Any:
    """A class's own annotation of `settings`. Its others may name what only mypy imports."""
    annotation = inspect.get_annotations(method).get("settings")
    names = getattr(sys.modules.get(method.__module__), "__dict__", {})
    try:
        return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), names)["it"]
    except NameError as error:
        raise TypeError(
            f"{method.__name__}'s annotation of `settings` cannot be read: {error}. Define that "
            "class above it, at the top level of the file, or set `settings_type`"
        ) from None


class GenerativeMethod(Method):
    """A method whose model can do more than predict. A subclass writes the parts that it has.

    Each is called in eval mode, without gradients, and takes and gives inputs as `task.scale` has
    them. One that the model lacks raises NotImplementedError, with the reason.
    """

    is_conditional: ClassVar[bool] = False
    """Whether `generate` takes classes."""

    def generate(self, n: int, y: Tensor | None) -> Tensor:
        """`n` new examples, of the classes `y` if the model is conditional."""
        raise NotImplementedError("it has no generator")

    def class_shares(self) -> Tensor:
        """The prior p(y) of a conditional model."""
        return self.task.mean.new_full((self.task.classes,), 1 / self.task.classes)

    def infer_latent(self, x: Tensor) -> Tensor:
        """A vector for each example, such as the mean of q(z|x)."""
        raise NotImplementedError("it has no encoder")

    def reconstruct(self, x: Tensor) -> Tensor:
        """Each example, decoded from its latent."""
        raise NotImplementedError("it has no encoder")

    def analogy(self, x: Tensor, y: Tensor) -> Tensor:
        """For each example in `x`, one of the class `y` in its style."""
        raise NotImplementedError("it infers no style apart from the class")

    def log_importance_weights(self, x: Tensor, draws: int) -> Tensor:
        """log p(x, z) - log q(z|x) at samples of all the latents z: (draws, examples)."""
        raise NotImplementedError("it has no likelihood")

    def likelihood_name(self) -> str:
        """The name of p(x|z): `Bernoulli` for binary pixels, or that of a density."""
        for module in self.modules():
            if isinstance(module, Likelihood):
                return module.name
        raise NotImplementedError("it has no likelihood")
