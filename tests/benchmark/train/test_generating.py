"""A loaded model's samples, latents, reconstructions, analogies and bounds, and `bench sample`."""

import io
import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from own_data import frame, saved, trained
from PIL import Image
from support import ROOT, blobs, build, digits, fit, training_data

import benchmark
from benchmark import InputError
from benchmark.data.intake import Appearance, Categories, Encoder, Intake
from benchmark.data.own.features import MAX_CATEGORIES
from benchmark.data.own.restoring import as_read_back, as_table
from benchmark.train.calibration import Blend
from benchmark.train.model import Model
from benchmark.train.weights import WEIGHTS_FILE, dump_weights
from methods.registry import registered

EVERYTHING = {"sample", "label", "encode", "reconstruct", "analogies", "log_likelihood"}
ENCODES = {"sample", "encode", "reconstruct"}
ABILITIES = {
    **dict.fromkeys(["m2", "m1m2", "adgm", "sdgm", "disentangled_vae", "ccvae"], EVERYTHING),
    **dict.fromkeys(["m1", "infinite_vae"], ENCODES | {"log_likelihood"}),
    "dc_gmm": EVERYTHING - {"analogies"},
    **dict.fromkeys(["ali", "bigan", "augmented_bigan"], ENCODES),
    "structured_gan": EVERYTHING - {"log_likelihood"},
    **{n: {"sample", "label"} for n in ["triple_gan", "enhanced_tgan", "triangle_gan", "r3_cgan"]},
    **{n: {"sample"} for n in ["improved_gan", "goodbad_gan", "ct_gan", "catgan", "margin_gan"]},
    "localized_gan": {"reconstruct"},
    "ccgan": set(),
}
STORED = [
    path
    for name in ABILITIES
    for path in sorted(ROOT.glob(f"tests/stored/*/models/{name}-*.weights.xz"))
    if path.parts[-3] == "v2" or "-mlp-vector" in path.name or "-colour" in path.name
    if "-wrn-" not in path.name and path.stat().st_size < 20_000
]


def test_every_generative_method_has_its_abilities_listed_and_its_weights_tried():
    generative = {name for name, m in registered().items() if "generator" in m.info.components}
    assert generative == ABILITIES.keys() == {path.name.partition("-")[0] for path in STORED}


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-3]}-{path.name[:-11]}")
def test_weights_of_earlier_releases_do_each_thing_or_refuse_it(path):
    Path(WEIGHTS_FILE).write_bytes(lzma.decompress(path.read_bytes()))
    model, name = benchmark.load_model("."), path.name.partition("-")[0]
    Path(WEIGHTS_FILE).unlink()
    mean, k = model.task.mean.numpy(), len(model.classes)
    x = np.stack([mean, mean]) if mean.ndim == 1 else np.stack([mean, mean]).astype(np.uint8)
    calls = {
        "sample": (lambda: model.sample(3), 3 * mean.size),
        "label": (lambda: model.sample(3, model.classes[1]), 3 * mean.size),
        "encode": (lambda: model.encode(x)[:, 0], 2),
        "reconstruct": (lambda: model.reconstruct(x), x.size),
        "analogies": (lambda: model.analogies(x), k * x.size),
        "log_likelihood": (lambda: model.log_likelihood(x, draws=2), 2),
    }
    for ability, (call, size) in calls.items():
        if ability in ABILITIES[name]:
            assert call().size == size and np.isfinite(call()).all(), ability
        else:
            with pytest.raises(InputError, match=f"{name} cannot .* --methods m"):
                call()


@pytest.fixture(scope="module")
def m2():
    return fit("m2", training_data("m2"))


def of_digits(members, blend=None):
    return Model(members, Intake(classes=list("0123456789")), blend)


def test_samples_and_analogies_are_of_their_class_and_a_seed_fixes_them(m2):
    model, x, state = of_digits({"": m2}), digits().x_test[:30], torch.get_rng_state()
    threes = model.sample(300, 3)
    assert (threes.shape, threes.dtype) == ((300, 8, 8), np.uint8)
    assert (model.predict(threes) == "3").mean() > 0.8
    assert np.array_equal(threes, model.sample(300, "3"))
    assert not np.array_equal(threes, model.sample(300, 3, seed=1))
    assert np.bincount(model.draw(30, None, 0)[1]).tolist() == [3] * 10

    analogies, predicted = model.analogies(x), model.predict_proba(x).argmax(1)
    shown = model.predict_proba(analogies.reshape(-1, 8, 8)).argmax(1).reshape(30, 10)
    assert (shown == np.arange(10)).mean() > 0.8
    assert np.array_equal(analogies[range(30), predicted], model.reconstruct(x))
    assert model.log_likelihood(x).min() > model.log_likelihood(255 - x).max()
    assert torch.equal(state, torch.get_rng_state())


def test_a_blend_generates_with_its_weightiest_member_that_can(m2):
    others = {name: fit(name, training_data(name), scale=0.02) for name in ("supervised", "m1")}
    shares = {"trained_shares": [0.1] * 10, "shares": [0.1] * 10, "sharpness": 1}
    blend = Blend(members={"m2": 0.2, "supervised": 0.5, "m1": 0.3}, **shares)
    model = of_digits({"m2": m2} | others, blend)
    assert np.array_equal(model.sample(4), of_digits({"": others["m1"]}).sample(4))
    assert np.array_equal(model.sample(4, 7), of_digits({"": m2}).sample(4, 7))
    with pytest.raises(InputError, match="--methods m2"):
        of_digits({"": others["supervised"]}).sample(4)


def test_an_encoders_vectors_are_not_passed_off_as_examples(m2):
    model = of_digits({"": m2})
    model.intake.encoder = Encoder(name="dino", kind="images")
    with pytest.raises(InputError, match="--encoder"):
        model.sample(1)


def test_a_prior_from_the_labels_is_stored():
    method = fit("m2", training_data("m2", blobs((3,)), 10), scale=0.02, class_prior="labels")
    keys = [key for key in method.state_dict() if not key.startswith("optimiser")]
    Path(WEIGHTS_FILE).write_bytes(dump_weights(method, keys))
    assert sorted(np.bincount(benchmark.load_model(".").draw(100, None, 0)[1])) == [30, 30, 40]


def test_a_table_comes_back_as_it_was_written(bench):
    table, rows = frame(names=("cat", "=dog", "emu"), unlabelled=60), np.arange(120)
    table.insert(2, "age", 20 + rows * 7 % 50)
    table["share"] = [f"{n * 11 % 40 - 30}%" for n in rows]
    table["tame"] = rows % 7 < 3
    table["born"] = [f"{13 + n % 15}/0{1 + n % 7}/1999" for n in rows]
    folder = trained(saved(table), methods="m2", time_column="none", group_column="none")
    model = benchmark.load_model(folder)

    drawn = model.sample(400)
    assert list(drawn.columns) == list(table.columns)
    assert drawn.age.dtype == np.int64 and 20 <= drawn.age.min() < drawn.age.max() <= 69
    assert set(drawn.town) == set(table.town) and set(drawn.same) == {7}
    assert drawn.huge.equals(drawn.huge.round(2))
    assert drawn.huge.std() == pytest.approx(table.huge.std(), rel=0.4)
    assert drawn.share.str.fullmatch(r"-?\d\d?%").all() and drawn.born.str.endswith("/1999").all()
    assert drawn.tame.dtype == bool and 0.2 < drawn.tame.mean() < 0.7
    assert (model.predict(drawn) == drawn.label).mean() > 0.7

    some = table.iloc[[70, 5]]
    assert list(model.reconstruct(some).index) == [70, 5]
    assert list(model.analogies(some).label.items())[2:4] == [(70, "emu"), (5, "=dog")]

    status, out, _ = bench("sample", folder, "--count", 5, "--label", "=dog")
    written = pd.read_csv(io.StringIO(out))
    assert (status, set(written.label)) == (0, {"'=dog"})
    assert written[["age", "share"]].equals(model.sample(5, "=dog")[["age", "share"]])
    assert bench("sample", folder, "--output", "pets.csv")[0] == 2
    assert bench("sample", folder, "--output", "rows.png")[0] == 2

    # Weights of earlier releases store no appearance, and still tell whole numbers from others.
    model.intake.appearance = Appearance()
    assert [model.sample(5)[name].dtype.kind for name in ("age", "huge", "tiny")] == list("iff")


def test_rare_categories_are_not_drawn_as_the_first_one():
    cities = Categories(name="city", values=[f"c{n:03}" for n in range(MAX_CATEGORIES)])
    stored = np.zeros((4, MAX_CATEGORIES), np.float32)
    stored[[0, 1, 2], [0, 7, 7]] = 1, 0.6, 0.4
    intake = Intake(classes=[], columns=[cities])
    assert list(as_table(stored, intake, 4).city.fillna("")) == ["c000", "c007", "", ""]
    assert np.array_equal(as_read_back(stored, intake, 4), stored.round())


def test_an_arrays_columns_keep_their_places_though_one_was_left_out():
    dataset = blobs((3,))
    x = np.column_stack([np.arange(len(dataset.x_train)), dataset.x_train])
    model = benchmark.load_model(trained((x, dataset.y_train), methods="m1", scale=0.02))
    for rows in (model.sample(2), model.reconstruct(x[:2])):
        assert rows.shape == (2, 4) and np.isnan(rows[:, 0]).all() and (rows[:, 1] == 7).all()


def test_images_come_back_in_their_arrays_range_and_axes(bench):
    dataset = blobs((3, 6, 5))
    np.savez("tiles.npz", x=(x := dataset.x_train / 255), y=dataset.y_train)
    folder = trained("tiles.npz", methods="m2", labels=9, scale=0.1)
    model = benchmark.load_model(folder)
    drawn = model.sample(6)
    assert drawn.shape == (6, 3, 6, 5) and 0 <= drawn.min() < 0.5 < drawn.max() <= 1
    last = model.reconstruct(x[:2].transpose(0, 2, 3, 1))
    assert np.array_equal(last.transpose(0, 3, 1, 2), model.reconstruct(x[:2]))
    tracked = torch.tensor(x[:2], requires_grad=True)
    assert np.array_equal(model.reconstruct(tracked), model.reconstruct(x[:2]))

    for output in ("six.npz", "six.png", "six", "six.png"):
        assert bench("sample", folder, "--count", 6, "--output", output)[0] == 0
    assert np.array_equal(np.load("six.npz")["x"], drawn)
    assert Image.open("six.png").size == (2 * 7, 3 * 8)  # a framed row for each class
    listed = pd.read_csv("six/labels.csv", dtype=str)
    assert model.reconstruct(("six/" + listed.file).to_numpy()).shape == drawn.shape
    assert list(listed.label) == list(np.load("six.npz")["y"])
    first = np.asarray(Image.open(Path("six", listed.file[0]))).transpose(2, 0, 1)
    np.testing.assert_allclose(first / 255, drawn[0], atol=1e-6)

    Path("samples.png").write_text("mine")
    status, _, message = bench("sample", folder)
    assert (status, "--force" in message, Path("samples.png").read_text()) == (2, True, "mine")
    assert bench("sample", folder, "--force")[0] == 0
    for bad in (["--count", 0], ["--count", 10**9], ["--label", "9"], ["--seed", -1]):
        assert bench("sample", folder, "--output", "bad.npz", *bad)[0] == 2
    assert not Path("bad.npz").exists()


def test_a_built_in_tables_numbers_keep_their_range_and_digits():
    whole = replace(blobs((3,)), x_train=blobs((3,)).x_train.round())
    method = fit("improved_gan", training_data("improved_gan", whole, 9), scale=0.02)
    keys = build("improved_gan", training_data("improved_gan", whole, 9)).state_dict()
    Path(WEIGHTS_FILE).write_bytes(dump_weights(method, keys, dataset=whole))
    drawn = benchmark.load_model(".").sample(50)
    assert drawn.shape == (50, 3) and (drawn == drawn.round()).all() and np.ptp(drawn[:, 1]) > 0
    assert (whole.x_train.min(0) <= drawn).all() and (drawn <= whole.x_train.max(0)).all()
