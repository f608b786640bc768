"""How what an earlier revision of a method stored becomes today's. Nothing here imports torch.

When a change would make a method's weights load wrongly or predict otherwise, raise its `revision`
and add the step here. The files under tests/stored fail until both are right.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Migration:
    """From one revision to the next."""

    renamed: Mapping[str, str] = field(default_factory=dict)
    """Attributes of the method, as paths in its state_dict: old to new."""
    retired: tuple[str, ...] = ()
    """Settings that had no effect. `--set` still takes them, with a note."""
    added: Mapping[str, Any] = field(default_factory=dict)
    """New settings, each with the value that gives the earlier behaviour."""


_EMA = {"averaged": "ema"}

MIGRATIONS: dict[str, list[Migration]] = {
    # consistency, pseudo-labels and hybrids
    "mean_teacher": [Migration(_EMA)],
    "mixmatch": [Migration(_EMA)],
    "fixmatch": [Migration(_EMA)],
    "flexmatch": [Migration(_EMA)],
    "freematch": [Migration(_EMA)],
    # GANs
    "catgan": [Migration(_EMA)],
    "improved_gan": [Migration(_EMA)],
    "ali": [Migration(_EMA | {"join": "embed_latent"})],
    "augmented_bigan": [Migration(_EMA | {"critic": "discriminator"})],
    "bigan": [
        Migration(
            _EMA,
            retired=(
                "widths",
                "augment",
                "activation",
                "norm",
                "input_noise",
                "input_dropout",
                "hidden_noise",
                "dropout",
            ),
        )
    ],
    "goodbad_gan": [Migration(_EMA)],
    "ct_gan": [Migration(_EMA)],
    "localized_gan": [
        Migration(
            _EMA | {"generator.move": "generator.embed_latent"}, retired=("generator_activation",)
        )
    ],
    "ccgan": [Migration(_EMA | {"realness": "discriminator_head"})],
    "structured_gan": [Migration(_EMA | {"code_critic": "latent_discriminator"})],
    "triangle_gan": [Migration(_EMA | {"second": "second_discriminator"})],
    "triple_gan": [Migration(_EMA)],
    "enhanced_tgan": [Migration(_EMA)],
    "margin_gan": [Migration(_EMA)],
    "r3_cgan": [Migration(_EMA | {"second": "second_discriminator"})],
    # VAEs, graphs and classical methods
}
"""For each method, the steps from revision 1 to 2, from 2 to 3, and so on."""


def migrations_since(method: str, revision: int) -> list[Migration]:
    return MIGRATIONS.get(method, [])[revision - 1 :]


def retired_settings(method: str) -> set[str]:
    return {name for migration in MIGRATIONS.get(method, []) for name in migration.retired}


def migrate_settings(method: str, revision: int, settings: dict[str, Any]) -> dict[str, Any]:
    for migration in migrations_since(method, revision):
        kept = {name: value for name, value in settings.items() if name not in migration.retired}
        settings = kept | dict(migration.added)
    return settings


def migrate_state(method: str, revision: int, state: dict[str, T]) -> dict[str, T]:
    for migration in migrations_since(method, revision):
        state = {_renamed(key, migration.renamed): tensor for key, tensor in state.items()}
    return state


def _renamed(key: str, renamed: Mapping[str, str]) -> str:
    for old, new in renamed.items():
        if key == old or key.startswith(f"{old}."):
            return new + key.removeprefix(old)
    return key
