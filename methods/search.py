"""The range in which `bench tune` tries a setting: `lr: Annotated[float, Search(times=4)]`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Search:
    """From `low` to `high` or, with `times`, within that factor of the recipe's own value.

    The latter suits every backbone and budget, and cannot turn a term off. It is on a log scale,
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
