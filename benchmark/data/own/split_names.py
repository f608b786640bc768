"""What the name of a file, folder or array says that its rows are for."""

import re

TRAIN, VALIDATION, UNLABELLED, TEST = ROLES = ("train", "validation", "unlabelled", "test")
WORDS = {
    UNLABELLED: {"unlabeled", "unlabelled", "unsup", "pred"},
    TRAIN: {"train", "training", "trainval", "tra", "trn"},
    TEST: {"test", "testing", "tes", "tst"},
    VALIDATION: {"val", "valid", "validation", "validate", "dev", "eval", "evaluation"},
}
FILLERS = {"set", "data", "dataset", "images", "imgs", "img", "split"}


def words_of(name: str) -> list[str]:
    """A name's words: `training` for `TrainingSet`, `training_set` and `trainingset`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [re.sub(r"(?<=...)(set|data|images)$", "", w) for w in re.findall(r"[a-z]+", spaced)]


def role_of(name: str) -> str | None:
    """The role that a name gives: validation for `blood_test_val`, training for `train_val`."""
    found = [role for word in words_of(name) for role, known in WORDS.items() if word in known]
    return next((role for role in (UNLABELLED, TRAIN, *found[::-1]) if role in found), None)


def is_only_a_role(name: str) -> bool:
    """Whether it names a role alone, as `training_set` does, and `train_station` does not."""
    return bool(role_of(name)) and all(role_of(w) or w in FILLERS for w in words_of(name))
