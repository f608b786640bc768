"""How a user's rows became a run's inputs. Stored with its weights, to treat new rows alike."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from benchmark.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 10_000
MAX_CLASSES = 1000
MAX_BYTES = 10**9
SAMPLE = "Give a sample of the rows"

Kind = Literal["text", "images", "sound"]
Range = tuple[float, float]
"""The values that become pixels 0 and 255."""


class _Stored(BaseModel):
    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Restores a pickle, with the defaults of the fields that an earlier release lacked."""
        super().__setstate__(state | {"__dict__": vars(self.model_construct(**state["__dict__"]))})


class Notation(_Stored):
    """How a numeric column was written. It settles what a file of new rows leaves in doubt."""

    model_config = ConfigDict(frozen=True)

    decimal: str | None = None
    unit: str = ""
    date_format: str | None = None


class Numbers(_Stored):
    """A numeric column. A missing cell becomes `fill`, and then the column is standardised."""

    name: str
    fill: float
    mean: float
    scale: float
    notation: Notation = Notation()


class Categories(_Stored):
    """A column with a feature for each of its values. Any other value sets none of them."""

    name: str
    values: list[str]


class Encoder(_Stored):
    """What turned raw inputs into the last `size` features."""

    name: str
    kind: Kind
    revision: str = ""
    size: int = 0
    text_columns: list[str] = []
    vocabulary: dict[str, float] = {}
    """TF-IDF's words, each with its inverse document frequency."""
    version: int = 1
    """The version of a pretrained model's preprocessing and pooling."""
    precision: str = ""
    """The arithmetic, `fp32` or `bf16`. TF-IDF has none, and version 1 left it to the hardware."""
    prompt: str = ""
    """The text that comes before each input."""

    def identity(self) -> str:
        """All that decides the vectors of given inputs, wherever the model's files lie."""
        return self.model_dump_json(include={"kind", "revision", "version", "precision", "prompt"})

    @property
    def summary(self) -> str:
        where = f" in {', '.join(map(repr, self.text_columns))}" if self.text_columns else ""
        said = f"the encoder {self.name} turns the {self.kind}{where} into {self.size:,} features"
        said += f", in {self.precision}" if self.precision else ""
        return f"{said}, after the prompt {self.prompt!r:.200}" if self.prompt else said


class Layout(_Stored):
    """How the training table was laid out. An array's has no `label`."""

    columns: list[str]
    label: str
    header: bool = True
    encoding: str | None = None
    file_column: str | None = None
    id_column: str | None = None


class Extent(_Stored):
    """The least and greatest value of a numeric column, and its digits after the point if few."""

    low: float
    high: float
    decimals: int | None


class Appearance(_Stored):
    """What the training rows looked like, so that generated rows can look the same."""

    extents: dict[str, Extent] = {}
    spellings: dict[str, dict[str, str]] = {}
    """Each column's categories that were not written in lower case, as they were written."""
    axes: str = ""
    """The order of an array's channels, height and width, such as `hwc`."""


class Intake(_Stored):
    classes: list[str]
    columns: list[Numbers | Categories] = []
    """The rule of each column, of which images have none. An array's are named by position."""
    black: float = 0.0
    white: float = 255.0
    """The range of an array of images, unless it has `bands`."""
    bands: list[Range] = []
    """A range for each band or one for all, of arrays and of files with more than 8 bits."""
    signals: bool = False
    layout: Layout | None = None
    encoder: Encoder | None = None
    appearance: Appearance = Field(default_factory=Appearance, exclude=True)
    """It decides no input, so it is stored apart, and weights that lack it are not stale."""

    @property
    def ranges(self) -> list[Range]:
        return self.bands or [(self.black, self.white)]

    @property
    def deep_ranges(self) -> list[Range]:
        """The ranges of files with over 8 bits, or none if the run trained on 8-bit images."""
        return [] if not self.bands and self.ranges in ([(0, 1)], [(0, 255)]) else self.ranges

    def identity(self) -> str:
        """The text for the data's digest, which is the same however a table's file was saved."""
        always: dict[str, Any] = {
            "classes": True,
            "columns": {"__all__": {"name", "fill", "mean", "scale", "values"}},
            "black": True,
            "white": True,
        }
        notations = [rule.notation for rule in self.columns if isinstance(rule, Numbers)]
        units = [(n.unit, n.date_format) for n in notations if n.unit or n.date_format]
        others = [part for part in (units, self.bands, self.signals) if part]
        return self.model_dump_json(include=always) + "".join(map(ascii, others))


def require_within(source: object, count: int, limit: int, what: str, cure: str = SAMPLE) -> None:
    if count > limit:
        raise InputError(f"{source} has more than the limit of {limit:,} {what}. {cure}.")
