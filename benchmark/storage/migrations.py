"""How what an earlier revision of a method stored becomes today's. Nothing here imports torch.

When a change would make a method's weights load wrongly or predict otherwise, raise its `revision`
and add the step here. The files under tests/stored fail until both are right.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Migration:
    """The changes from one revision of a method to the next."""

    renamed: Mapping[str, str] = field(default_factory=dict)
    """Attributes of the method, as paths in its state_dict: old to new."""
    retired: tuple[str, ...] = ()
    """Settings that had no effect."""
    added: Mapping[str, Any] = field(default_factory=dict)
    """New settings, each with the value that gives the earlier behaviour."""


def _posteriors(vae: str) -> dict[str, str]:
    return {f"{vae}.{x}_codes": f"{vae}.{x}_posteriors" for x in ("labelled", "unlabelled")}


_EMA = {"averaged": "ema"}
_FIRST_CONDITIONAL = {"label_every_layer": False, "projection": False, "gradient_penalty": 0.0}
_A_FROM_PIXELS = {
    "a_from_features": False,
    "a_ramp_start": 0.0,
    "a_ramp_end": 0.0,
    "latent_a": True,
}
_NO_CONSISTENCY = {"consistency": 0.0, "ramp_end": 0.3}
_SQUARED_MATCHING = Migration(added={"absolute_matching": False})

MIGRATIONS: dict[str, list[Migration]] = {
    # consistency, pseudo-labels and hybrids
    "pseudo_label": [Migration(added={"noiseless_targets": True})],
    "mean_teacher": [Migration(_EMA)],
    "vat": [Migration(added={"adversarial": True})],
    "mixmatch": [Migration(_EMA), Migration(added={"mixup": True})],
    "fixmatch": [Migration(_EMA), Migration(added={"optimiser": "adam"})],
    "flexmatch": [Migration(_EMA), Migration(added={"optimiser": "adam", "curriculum": True})],
    "freematch": [Migration(_EMA), Migration(added={"optimiser": "adam", "fixed_threshold": None})],
    # GANs
    "catgan": [Migration(_EMA)],
    "improved_gan": [Migration(_EMA), _SQUARED_MATCHING],
    "ali": [Migration(_EMA | {"join": "embed_latent"})],
    "augmented_bigan": [Migration(_EMA | {"critic": "discriminator"}), _SQUARED_MATCHING],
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
        ),
        Migration(added={"l2": 0.0}),
    ],
    "goodbad_gan": [Migration(_EMA), _SQUARED_MATCHING],
    "ct_gan": [Migration(_EMA), _SQUARED_MATCHING],
    "localized_gan": [
        Migration(
            _EMA | {"generator.move": "generator.embed_latent"}, retired=("generator_activation",)
        ),
        _SQUARED_MATCHING,
    ],
    "ccgan": [Migration(_EMA | {"realness": "discriminator_head"})],
    "structured_gan": [
        Migration(_EMA | {"code_critic": "latent_discriminator"}),
        Migration(added=_FIRST_CONDITIONAL),
    ],
    "triangle_gan": [
        Migration(_EMA | {"second": "second_discriminator"}),
        Migration(added=_FIRST_CONDITIONAL),
    ],
    "triple_gan": [Migration(_EMA), Migration(added=_FIRST_CONDITIONAL | _NO_CONSISTENCY)],
    "enhanced_tgan": [Migration(_EMA), Migration(added=_FIRST_CONDITIONAL | _NO_CONSISTENCY)],
    "margin_gan": [Migration(_EMA)],
    "r3_cgan": [
        Migration(_EMA | {"second": "second_discriminator"}),
        Migration(added=_FIRST_CONDITIONAL),
    ],
    # VAEs, graphs and classical methods
    "adgm": [Migration(added=_A_FROM_PIXELS)],
    "sdgm": [Migration(added=_A_FROM_PIXELS)],
    "m1": [Migration(_posteriors("vae"))],
    "m1m2": [Migration(_posteriors("vae"), retired=("binarise", "colour_alpha"))],
    "label_propagation": [Migration(_posteriors("embedding"), retired=("lr", "labelled_batch"))],
    "poisson": [Migration(_posteriors("embedding"), retired=("lr", "labelled_batch"))],
    "deep_label_propagation": [Migration({"rows": "graph_indices", "guesses": "pseudo_labels"})],
    "tsvm": [Migration(retired=("min_sd",))],
}
"""For each method, the steps from revision 1 to 2, from 2 to 3, and so on."""


ADDED_SETTINGS = {
    "BareSettings": "by_column",
    "OptimiserSettings": "beta2 root_epsilon geometric_decay",
    "Settings": "every_label",
    "ClassifierSettings": "swap_noise backbone_lr layer_decay min_side strong",
    "SupervisedSettings": "logit_adjustment",
    "LadderSettings": "authors_init separate_statistics labelled_statistics norm_epsilon",
    "VATSettings": "authors_init separate_statistics shared_noise",
    "PriorSettings": "class_prior",
    "ClassSumSettings": "authors_init shared_noise",
    "ImageELBOSettings": "vae_channels",
    "AutoencoderSettings": "m1_authors_init",
    "GeneratorSettings": "generator_scale generator_weight_norm generator_upsamples "
    "generator_unit_norm",
    "FeatureMatchingSettings": "shared_pass",
    "ImprovedGANSettings": "features_before_noise",
    "GoodBadSettings": "generator_lr generator_beta1",
    "ConditionalSettings": "centred_z bounded_discriminator discriminator_channels",
    "PairSettings": "separate_statistics",
    "TripleGANSettings": "authors_init head_l2 pretrain_batch pretrain_lr shared_pass "
    "true_unlabelled unpadded",
}
"""Settings that earlier weights may lack, by the class that declares them. They need no revision,
since at their defaults they change nothing."""

OPTIONAL_IN_FORMAT_1 = {
    "colour_alpha", "colour_weight", "cutout", "geometry", "operations", "strong", "wide_row",
}  # fmt: skip
"""Settings that the earliest weights lack. They affect training alone, so any value will do."""


def migrations_since(method: str, revision: int) -> list[Migration]:
    return MIGRATIONS.get(method, [])[revision - 1 :]


def lineage(method: Any) -> str:
    """The name whose migrations a class takes: its own, or that of the method that it extends."""
    return next((c.name for c in method.__mro__ if vars(c).get("name") in MIGRATIONS), method.name)


def added_settings(settings_type: type) -> set[str]:
    """The settings of this class that earlier weights may lack."""
    declared = (ADDED_SETTINGS.get(base.__name__, "") for base in settings_type.__mro__)
    return {name for names in declared for name in names.split()}


def without_retired_buffers(state: dict[str, T], kept: Container[str]) -> dict[str, T]:
    """A checkpoint's state without SGD's `cosine`, which each step now computes afresh."""
    return {key: t for key, t in state.items() if key in kept or not key.endswith(".cosine")}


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
