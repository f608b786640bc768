"""What the name of a file, folder or array says that its rows are for."""

import re

TRAIN, VALIDATION, UNLABELLED, TEST = ROLES = ("train", "validation", "unlabelled", "test")
WORDS = {
    UNLABELLED: {"unlabeled", "unlabelled", "unsup", "pred"},
    TRAIN: {"train", "training", "trainval", "tra", "trn"},
    TEST: {"test", "testing", "tes", "tst"},
    VALIDATION: {"val", "valid", "validation", "validate", "dev", "eval", "evaluation"},
}


def words_of(name: str) -> list[str]:
    """`TrainingSet`, `training_set` and `trainingset` all have the word `training`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return [re.sub(r"(?<=...)(set|data|images)$", "", w) for w in re.findall(r"[a-z]+", spaced)]


def role_of(name: str) -> str | None:
    words = words_of(name)
    return next((role for role, known in WORDS.items() if known.intersection(words)), None)
