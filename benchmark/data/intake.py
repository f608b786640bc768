"""How a user's rows became a run's inputs. Stored with its weights, to treat new rows alike."""

from pydantic import BaseModel

from benchmark.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 10_000
MAX_CLASSES = 1000
MAX_BYTES = 10**9
SAMPLE = "Give a sample of the rows"


class Numbers(BaseModel):
    """A missing cell becomes `fill`; then the column is standardised."""

    name: str
    fill: float
    mean: float
    scale: float


class Categories(BaseModel):
    """One feature for each value. Any other value sets none of them."""

    name: str
    values: list[str]


class Intake(BaseModel):
    classes: list[str]
    columns: list[Numbers | Categories] = []
    """Empty for images. An array's columns are named by their positions."""
    black: float = 0.0
    white: float = 255.0
    """The values of an array of images that become pixels 0 and 255."""


def require_within(source: object, count: int, limit: int, what: str, cure: str = SAMPLE) -> None:
    if count > limit:
        raise InputError(f"{source} has more than the limit of {limit:,} {what}. {cure}.")
