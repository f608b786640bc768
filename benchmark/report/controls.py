"""A control in words, for `bench describe`."""

from collections.abc import Mapping
from typing import Any

from benchmark.storage.records import ALL_LABELS, NO_UNLABELLED


def control_text(name: str, recipe: Mapping[str, Any]) -> str:
    """What a control switches off."""
    parts = [f"{setting}={value}" for setting, value in recipe.items()]
    if name == NO_UNLABELLED:
        parts.insert(0, "labelled inputs, and any in pairs, in place of the unlabelled ones")
    if name == ALL_LABELS:
        parts.insert(0, "every label of the training rows, as an upper bound")
    return ", ".join(parts)
