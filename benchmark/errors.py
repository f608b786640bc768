"""The one exception for bad input."""

from pydantic import ValidationError


class InputError(ValueError):
    """A request that cannot be met, found before any training. The message names cause and cure."""


def explain(error: ValidationError) -> str:
    """The first of pydantic's complaints, in one line."""
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    if not first["loc"]:
        return message
    given = "" if first["type"] == "missing" else f" is {first['input']!r:.60}"
    return f"{first['loc'][0]}{given}: {message[0].lower()}{message[1:]}"
