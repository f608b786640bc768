"""Encoded data is known by its raw inputs and its encoder, and not by how vectors are rounded."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from own_data import read, saved, trained
from PIL import Image
from support import ROOT
from tiny_encoders import image_model, messages, photos, text_model

import benchmark
from benchmark.data.encoders import networks
from benchmark.data.splits import make_split
from benchmark.planning.datasets import load_datasets

pytestmark = pytest.mark.xdist_group("encoders")


@pytest.fixture
def elsewhere(monkeypatch):
    """Moves to a machine with an empty cache, on which every vector is rounded otherwise."""
    call, random = networks.Network.__call__, np.random.RandomState(0)

    def rounded(*arguments):
        vectors = call(*arguments)
        return vectors + 1e-5 * random.randn(*vectors.shape).astype(np.float32)

    def move():
        monkeypatch.setenv("XDG_CACHE_HOME", str(Path("other-cache").resolve()))
        monkeypatch.setattr(networks.Network, "__call__", rounded)

    return move


def texts():
    return {"datasets": saved(messages()), "text_column": "text", "encoder": text_model()}


def photos_saved_twice():
    for path in list(Path(photos(each=6)).glob("*/*")):
        Image.open(path).save(path.with_suffix(".bmp"))
    return {"datasets": "photos", "encoder": image_model()}


def array():
    x = np.random.RandomState(0).randint(256, size=(20, 8, 8, 3), dtype=np.uint8)
    np.savez("x.npz", x=x, y=np.arange(20) % 2)
    return {"datasets": "x.npz", "encoder": image_model()}


def load(**options):
    (dataset,) = load_datasets(benchmark.load_suite(**options), print, False)
    return dataset


@pytest.mark.parametrize("data", [texts, photos_saved_twice, array])
def test_data_and_splits_are_the_same_on_another_machine(data, elsewhere):
    options = data()
    here = load(**options)
    elsewhere()
    there = load(**options | {"encoder": shutil.copytree(options["encoder"], "moved")})
    assert not np.array_equal(here.x_train, there.x_train) and here.digest == there.digest
    assert make_split(here, 4, 0, "test").digest == make_split(there, 4, 0, "test").digest
    if data is photos_saved_twice:
        stems = [Path(file).with_suffix("") for file in there.files]
        assert not {stems[n] for n in there.train_rows} & {stems[n] for n in there.test_rows}


def test_whatever_changes_the_vectors_or_other_columns_changes_the_digest():
    options, table = texts(), messages()
    digests = [load(**options).digest, load(**options, precision="bf16").digest]
    digests.append(load(**options | {"encoder": shutil.copytree("bert", "e5-small")}).digest)
    digests.append(load(**options | {"encoder": "tfidf"}).digest)
    for column, value in (("text", "cash"), ("age", 99), ("label", "sport")):
        table.loc[0, column] = value
        saved(table)
        digests.append(load(**options).digest)
    text_model(pooling="pooling_mode_cls_token")
    assert len({*digests, load(**options).digest}) == 8


def test_a_stored_model_predicts_in_its_own_precision():
    path = saved(messages())
    for precision in ("fp32", "bf16"):
        options = {"text_column": "text", "encoder": text_model(), "precision": precision}
        model = benchmark.load_model(trained(path, methods="logistic", **options))
        dataset, _ = read(path, **options)
        p = model.predict_proba(messages().iloc[dataset.test_rows])
        assert model.intake.encoder.precision == precision
        np.testing.assert_allclose(p, model.of_inputs(dataset.x_test), atol=1e-6)


def test_cut_texts_are_counted_on_every_run():
    table = messages()
    table.loc[:2, "text"] = ["cash " * 10, "goal " * 11, "cash " * 50]  # the model takes 12 tokens
    table.loc[3, "text"] = table.text[1]
    path, model = saved(table), text_model()
    for _ in ("encoded", "cached"):
        assert "12 tokens: 3 of 60" in read(path, text_column="text", encoder=model)[1]


def test_an_estimator_that_was_pickled_before_encoders_had_a_version_predicts():
    table = messages()
    fitted = benchmark.SemiSupervisedClassifier("logistic", budget="smoke", encoder=text_model())
    fitted.fit(table.text, table.label)
    for name in ("version", "precision", "prompt"):
        del vars(fitted.intake_.encoder)[name]
    loaded = pickle.loads(pickle.dumps(fitted))
    assert loaded.intake_.encoder.version == 1 and loaded.score(table.text, table.label) > 0.9


def test_the_digest_under_which_the_release_knew_encoded_data_can_still_be_had():
    stored = ROOT / "tests/stored/v2"
    (record,) = benchmark.load_records(stored / "runs/notes-30")
    dataset, _ = read(stored / "data/notes.csv", text_column="text", encoder="tfidf")
    assert dataset.digest != record.digests.data == dataset.digest_of_values
