"""Forgiving look-up of names: case and punctuation do not matter, and a typo gets a suggestion."""

import difflib
import re
from collections.abc import Iterable

from benchmark.errors import InputError


def plain(name: str) -> str:
    return re.sub(r"[-_+\s]", "", name).casefold()


def look_up(name: str, known: Iterable[str], kind: str, hint: str = "") -> str:
    """The known name that `name` spells. `hint` replaces the list of choices in the message."""
    by_plain = {plain(option): option for option in known}
    if plain(name) in by_plain:
        return by_plain[plain(name)]
    nearest = difflib.get_close_matches(plain(name), by_plain, n=1, cutoff=0.5)
    suggestion = f" Did you mean {by_plain[nearest[0]]!r}?" if nearest else ""
    choices = hint or f"Choose from: {', '.join(by_plain.values())}."
    raise InputError(f"unknown {kind} {name!r}.{suggestion} {choices}")
