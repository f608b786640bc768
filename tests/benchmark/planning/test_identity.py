"""Which edits change a run's code digest. They are made to a copy of the source."""

import shutil

import pytest
from support import ROOT

from benchmark.planning import identity
from methods.registry import registered

EVERY = {"fixmatch", "vat", "m2"}
FIXMATCH = "methods/hybrid/fixmatch.py"


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Applies replacements, and gives which of three methods they make stale."""
    for package in ("benchmark", "methods"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))

    def digests():
        return {n: identity.source_digest(registered()[n]) for n in ("fixmatch", "vat", "m2")}

    def stale(*edits):
        before = digests()
        for file, old, new in edits:
            text = (tmp_path / file).read_text("utf-8")
            assert old in text
            (tmp_path / file).write_text(text.replace(old, new) if old else text + new, "utf-8")
        monkeypatch.setattr(identity, "ROOT", tmp_path)
        return {name for name, digest in digests().items() if digest != before[name]}

    return stale


def test_what_cannot_change_a_result_changes_no_digest(edit):
    assert not edit(
        ("methods/base.py", "", "# a comment\n"),
        ("methods/base.py", "The one interface", "The interface"),
        ("methods/settings.py", "Peak learning rate.", "The peak."),
        ("methods/training/optim.py", "keep_graph: bool = False", "keep_graph:int=(False)"),
        ("methods/info.py", "inproceedings", "conference"),
        ("methods/losses.py", "", "\n\ndef new_helper(x):\n    return x\n"),
        ("methods/__init__.py", "", "from methods.losses import new_helper\n"),
        ("methods/registry.py", '"classical")', '"classical", "new")'),
        (
            "benchmark/storage/records.py",
            "    init_seed: int\n",
            "    init_seed: int\n    new: int = 0\n",
        ),
        (FIXMATCH, "Sohn, Kihyuk", "Sohn, K."),
        ("methods/training/fixmatch_recipes.py", "strongly augmented too.", "strongly augmented."),
        ("methods/training/fixmatch_recipes.py", '"cutout": 0.5', '"cutout": 0.6'),
    )


def test_rewording_a_message_changes_no_digest(edit):
    assert not edit(
        ("benchmark/train/execute.py", "resumed from its", "went on from its"),
        ("benchmark/train/execute.py", "CHECKPOINT_SECONDS = ", "CHECKPOINT_SECONDS = 1 + "),
        ("benchmark/train/loop.py", "are not finite", "are infinite"),
        ("methods/base.py", "needs unlabelled rows", "needs unlabelled examples"),
        ("methods/settings.py", "needs a final_lr", "takes a final_lr"),
        ("methods/registry.py", "unknown method", "no such method"),
    )


def test_moving_a_function_changes_no_digest(edit, tmp_path):
    shutil.copy(tmp_path / "methods/augment/mixing.py", tmp_path / "methods/boxes.py")
    assert not edit(("methods/augment/strong.py", "methods.augment.mixing", "methods.boxes"))


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        (FIXMATCH, ">= s.threshold", "> s.threshold", {"fixmatch"}),
        (FIXMATCH, "import functional as F", "import init as F", {"fixmatch"}),
        (FIXMATCH, "", "torch.set_default_dtype(torch.float64)\n", {"fixmatch"}),
        ("methods/losses.py", "outputs[:, 0], y", "outputs[:, 1], y", {"vat"}),  # a public name
        ("methods/__init__.py", "    labelled_term,", "    sharpen as labelled_term,", {"vat"}),
        ("methods/training/schedules.py", "7 * math.pi", "6 * math.pi", {"fixmatch"}),
        ("methods/augment/strong.py", "0.299", "0.3", EVERY),
        ("methods/networks/likelihoods.py", "(-8.0, 8.0)", "(-9.0, 8.0)", {"m2"}),
        ("methods/augment/weak.py", "degrees=18", "degrees=0", EVERY),
        (
            "methods/training/schedules.py",
            ".clamp(0, 1)",
            ".clamp(0, 2)",
            EVERY,
        ),
        ("benchmark/train/loop.py", "if not np.isf", "if np.isf", EVERY),
        ("benchmark/train/execute.py", "stages(data)", "stages(data)[:1]", EVERY),
        ("benchmark/problems/tasks.py", "classification.scores", "clustering.scores", EVERY),
        ("benchmark/data/control_splits.py", "== NO_", "!= NO_", EVERY),
        ("benchmark/train/loop.py", "- 0.5)", "- 1)", EVERY),
        (
            "benchmark/train/scoring.py",
            "dataset.y_test",
            "dataset.y_train",
            EVERY,
        ),
        ("benchmark/problems/classification.py", "!= y", "== y", EVERY),
    ],
)
def test_an_edit_makes_stale_the_methods_that_reach_it(edit, file, old, new, stale):
    assert edit((file, old, new)) == stale
