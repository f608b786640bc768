"""The recipes and the departures from their papers that FixMatch and its relatives share."""

from methods.augment.strong import STRONG_AUGMENT_NOTE
from methods.base import Recipe
from methods.info import SAMPLING_NOTE, SHORT_RUN_NOTE

FIXMATCH_BUDGETS: dict[str, Recipe] = {
    "smoke": {"steps": 80, "unlabelled_batch": 48, "threshold": 0.6, "weight": 0.5},
    "paper": {
        "steps": 2**20, "optimiser": "sgd", "lr": 0.03, "warmup": 0.0, "decay": 0.0,
        "weight_decay": 5e-4, "decoupled": False,
        "labelled_batch": 64, "unlabelled_batch": 7 * 64, "threshold": 0.95, "weight": 1.0,
        "geometry": 1.0, "cutout": 0.5, "operations": 2, "weak_targets": True, "strong": 0.0,
        "average": 1000 / 2**20,  # an EMA decay of 0.999
    },
}  # fmt: skip
MATCH_NOTES = (
    SHORT_RUN_NOTE,
    "Pseudo-labels come from a pass of their own, without dropout or batch statistics; in quick "
    "it sees the plain image, since the weak augmentation of digits is already strong. On a "
    "pretrained backbone it sees the weak view.",
    "quick: half of the labelled batch is strongly augmented too.",
    STRONG_AUGMENT_NOTE,
    "quick: Adam, where the authors use momentum SGD.",
    "paper: the authors' network is --backbone wrn.",
    SAMPLING_NOTE,
)


def without_threshold(recipe: Recipe) -> Recipe:
    return {name: value for name, value in recipe.items() if name != "threshold"}
