"""The budget `standard`: its recipes for photos, and its rule for all else."""

import numpy as np
import pytest
from support import METHODS

import benchmark
import methods
from benchmark.data.sources import SOURCES
from benchmark.parity.compare import _requests
from benchmark.planning.grid import build_grid
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.merge import borrowed
from benchmark.recipes.resolve import resolve
from benchmark.recipes.scope import backbones_of
from benchmark.suite.model import load_suite

PHOTOS = RunContext("photos", 4000, colour=True)
TABLE = RunContext("table", 100, vectors=True)
ON_CNN6 = [name for name in METHODS if "cnn6" in backbones_of(methods.get(name))]


@pytest.fixture
def photos():
    x = np.random.RandomState(0).randint(256, size=(120, 3, 6, 8)).astype(np.uint8)
    np.savez("photos.npz", x=x, y=np.arange(120) % 3)
    return {"datasets": "photos.npz", "labels": 12, "seeds": 0}


def on_photos(method):
    return resolve(method, "standard", "cnn6", target=PHOTOS)


def steps(settings):
    return {name: count for name, count in settings if name.endswith("steps")}


@pytest.mark.parametrize(
    ("name", "backbone", "data", "times"),
    [
        ("m1m2", "mlp", PHOTOS, 8),
        ("fixmatch", "cnn", PHOTOS, 8),
        ("m2", "mlp", TABLE, 8),
        ("m2", "mlp", TABLE._replace(embeddings=True), 8),
        ("gcn", "mlp", TABLE._replace(graph=True), 8),
        ("m2", "cnn6", RunContext("mnist", 100), 1),
        ("vat", "cnn6", PHOTOS, 1),
        ("fixmatch", "wrn", PHOTOS, 1),
    ],
)
def test_without_a_recipe_it_is_quick_for_longer_and_says_so(name, backbone, data, times):
    method = methods.get(name)
    quick = resolve(method, "quick", backbone, target=data)
    longer = {setting: times * count for setting, count in steps(quick).items()}
    assert dict(resolve(method, "standard", backbone, target=data)) == dict(quick) | longer
    assert ("8 times" in borrowed(method, "standard", backbone, data)) == (times == 8)


@pytest.mark.parametrize("name", ["co_training", "boosting"])
def test_rounds_and_trees_are_not_multiplied(name):
    method = methods.get(name)
    assert resolve(method, "standard", target=TABLE) == resolve(method, target=TABLE)
    assert borrowed(method, "standard", "mlp", TABLE) is None


@pytest.mark.parametrize(
    ("variant", "parent"),
    [("r3_cgan", "triple_gan"), ("enhanced_tgan", "triple_gan"), ("dual_student", "mean_teacher"),
     ("remixmatch", "mixmatch"), ("sdgm", "adgm"), ("ct_gan", "improved_gan"),
     ("localized_gan", "improved_gan"), ("augmented_bigan", "improved_gan")],
)  # fmt: skip
def test_a_variant_has_its_parents_steps_on_each_of_its_backbones(variant, parent):
    kinds = methods.get(variant), methods.get(parent)
    for backbone in (*kinds[0].backbones, "cnn6"):
        found = [resolve(kind, "quick", backbone, target=PHOTOS) for kind in kinds]
        assert steps(found[0]) == steps(found[1])


def test_steps_that_a_user_gave_are_not_multiplied():
    m2 = methods.get("m2")
    assert resolve(m2, "standard", overrides={"steps": 70}).steps == 70
    mine = type("Mine", (m2,), {"name": "mine", "budgets": {"standard": {"steps": 70}}})
    assert resolve(mine, "standard").steps == on_photos(mine).steps == 70
    assert borrowed(mine, "standard", "mlp", TABLE) is None


def test_a_subclass_has_its_parents_recipe_for_photos_under_its_own():
    m2 = methods.get("m2")
    mine = type("Mine", (m2,), {"name": "mine", "photo_recipe": {"z": 5}})
    assert dict(on_photos(mine)) == dict(on_photos(m2)) | {"z": 5}
    assert on_photos(mine).vae_channels > 0 == resolve(mine, "quick", "cnn6").vae_channels


@pytest.mark.parametrize("name", ON_CNN6)
def test_on_photos_the_baseline_has_the_same_augmentation_and_no_fewer_steps(name):
    theirs, baseline = on_photos(methods.get(name)), on_photos(methods.get("supervised"))
    assert (theirs.augment, theirs.strong) == (True, 0.5) == (baseline.augment, baseline.strong)
    assert theirs.steps <= baseline.steps


def test_photos_go_on_cnn6_unless_a_backbone_is_given(photos):
    def backbones(**options):
        runs = benchmark.plan(methods="m2,fixmatch,m1m2", budget="standard", **photos | options)
        return {run.spec.method: run.spec.backbone for run in runs if run.spec.family != "baseline"}

    assert backbones() == {"m2": "cnn6", "fixmatch": "cnn6", "m1m2": "mlp"}
    assert backbones(backbone="cnn") == {"m2": "cnn", "fixmatch": "cnn"}
    assert backbones(datasets="digits", labels=20) == {
        "m2": "mlp",
        "fixmatch": "cnn",
        "m1m2": "mlp",
    }


def test_the_suite_keeps_its_one_control_on_other_data(photos, caplog):
    runs = benchmark.plan("photos", **photos)
    assert len(runs) == 9 and {run.spec.backbone for run in runs} == {"cnn6"}
    assert [run.spec.method for run in runs if run.spec.control] == ["improved_gan"]
    assert "no standard recipe" not in caplog.text
    for run in runs:  # --backbone cnn6 asks for the same runs
        method = methods.get(run.spec.method)
        assert resolve(method, "standard", "cnn6", shared=True, target=PHOTOS) == on_photos(method)

    assert len(benchmark.plan("photos", methods="m2", **photos)) == 2
    assert "--controls improved_gan.no_unlabelled" in caplog.text
    with pytest.raises(benchmark.InputError, match="bench describe m2"):
        benchmark.plan("photos", controls="m2.no_game", **photos)


def test_the_suite_mirrors_a_users_photos_but_no_built_in_digits(photos):
    def policy(**options):
        request = load_suite("photos", **photos | options)
        return build_grid(request).jobs[0].dataset.augmentation

    assert (policy(), policy(augmentation="none")) == ("photos", "none")
    assert policy(datasets="digits", labels=20) == SOURCES["digits"].augmentation != "photos"


def test_a_stored_convolutional_vae_generates(photos):
    small = {"steps": 2, "vae_channels": 2, "labelled_batch": 4, "unlabelled_batch": 4}
    (record,) = benchmark.run(
        methods="adgm", budget="standard", set={"adgm": small}, no_supervised=True, split="dev",
        jobs=1, **photos,
    )  # fmt: skip
    model, x = benchmark.load_model(record.folder), np.load("photos.npz")["x"][:2]
    assert model.sample(2).shape == model.reconstruct(x).shape == x.shape
    assert model.analogies(x).shape == (2, 3, *x.shape[1:])
    assert np.isfinite(model.log_likelihood(x, draws=3)).all()


def test_parity_tries_it_once_on_cnn6():
    def asked(name):
        requests = _requests(methods.get(name), [])
        return [(r.budget, r.steps) for r in requests if r.backbone == "cnn6"]

    assert (asked("m2"), asked("m1m2")) == ([("standard", 3)], [])
