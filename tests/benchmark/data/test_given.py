"""Data from Python is read as the same data is from a file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import sparse
from torch.utils.data import DataLoader, TensorDataset

import benchmark
from benchmark import Data, InputError
from benchmark.data.own.new_rows import new_rows
from benchmark.planning.datasets import load_datasets

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = (RNG.normal(size=(90, 4)) + Y[:, None]).astype(np.float32)
PIXELS = RNG.integers(0, 256, (90, 8, 10, 3), np.uint8)
TEXTS = [f"{['cheap pills', 'team meeting', 'your order'][k]} note {n}" for n, k in enumerate(Y)]
SMOKE = {"methods": "logistic", "no_supervised": True, "budget": "smoke", "device": "cpu"}


def read(datasets, **options):
    (dataset,) = load_datasets(benchmark.load_suite(datasets=datasets, **options), len, False)
    return dataset


def saved(**arrays):
    np.savez("arrays.npz", **arrays)
    return "arrays.npz"


def assert_same(given, file, **options):
    ours, theirs = read(given, **options), read(file, **options)
    assert (ours.digest, ours.leak_notes) == (theirs.digest, theirs.leak_notes)
    assert np.array_equal(ours.dependence.groups, theirs.dependence.groups)
    return ours


def predicted_from(given, dataset):
    return new_rows(given, dataset.intake, dataset.x_train.shape[1:]).x


@pytest.fixture
def visits():
    """A table with subjects, an id, a copy of the label, categories and gaps."""
    label = np.array(["low", "mid", "high"])[Y]
    table = pd.DataFrame(
        {
            "patient_id": [f"P{n // 3:03}" for n in range(90)],
            "id": RNG.permutation(90) + 500,
            "dose": np.where(np.arange(90) % 9, X[:, 0].astype(float).round(2), np.nan),
            "ward": pd.Categorical(RNG.choice(["east", "west"], 90)),
            "code": 7 * Y,
            "outcome": np.where(np.arange(90) % 5, label, None),
        }
    )
    table.to_csv("visits.csv", index=False)
    return table


@pytest.fixture
def hugging_face():
    return pytest.importorskip("datasets")


@pytest.mark.parametrize(
    "given",
    [
        lambda: (X, Y),
        lambda: [X, Y],
        lambda: (list(X), list(Y)),
        lambda: (torch.tensor(X, requires_grad=True), torch.tensor(Y)[:, None]),
        lambda: (sparse.csr_matrix(X), pd.Series(Y, index=range(90, 0, -1))),
        lambda: (torch.tensor(X).to_sparse(), pd.Categorical(Y)),
        lambda: TensorDataset(torch.tensor(X), torch.tensor(Y)),
        lambda: Data(list(zip(X, Y, strict=True))),
    ],
)
def test_arrays_are_read_as_their_file_is(given):
    assert_same(given(), saved(x=X, y=Y))


@pytest.mark.parametrize(
    "marked",
    [
        lambda hidden: np.where(hidden, np.nan, Y),
        lambda hidden: [None if h else k for h, k in zip(hidden, Y, strict=True)],
        lambda hidden: [float("nan") if h else str(k) for h, k in zip(hidden, Y, strict=True)],
        lambda hidden: pd.Series(Y, dtype="Int64").mask(hidden),
        lambda hidden: np.where(hidden, pd.NA, Y),
        lambda hidden: np.ma.array(Y, mask=hidden),
        lambda hidden: torch.tensor(np.where(hidden, -1, Y)),
    ],
)
@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_every_mark_for_no_label(marked, kind):
    hidden = np.arange(90) % 4 == 0
    dataset = assert_same((kind(X), marked(hidden)), saved(x=X, y=np.where(hidden, -1, Y)))
    assert dataset.intake.classes == ["0", "1", "2"] and (dataset.y_train == -1).sum() == 23


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_in_regression_minus_one_is_a_value(kind):
    y = [None, -1.0, *X[2:, 0].tolist()]
    file = saved(x=X, y=np.array(y, float))
    dataset = assert_same((kind(X), y), file, task="regression")
    assert np.isnan(dataset.y_train).sum() == 1 and -1 in [*dataset.y_train, *dataset.y_test]


def test_a_table_gets_its_files_guards(visits):
    inputs, y = visits.drop(columns="outcome"), visits.outcome
    expected = read("visits.csv", label_column="outcome")
    assert [rule.name for rule in expected.intake.columns] == ["dose", "ward"]
    for given in (
        (inputs, y),
        (inputs, y.sample(frac=1, random_state=0)),
        (inputs.set_index("patient_id"), y.to_numpy()),
        (visits, "outcome"),
        (visits, y),
        Data(visits.to_dict("records"), "outcome"),
    ):
        dataset = read(given)
        assert (dataset.digest, dataset.leak_notes) == (expected.digest, expected.leak_notes)
    assert_same([visits.to_dict("records")], "visits.csv", label_column="outcome")
    assert_same(visits, "visits.csv", label_column="outcome")


def test_a_shuffled_table_keeps_its_labels(visits):
    shuffled = visits.sample(frac=1, random_state=0)
    shuffled.to_csv("shuffled.csv", index=False)
    expected = read("shuffled.csv", label_column="outcome").digest
    inputs = shuffled.drop(columns="outcome")
    for y in (shuffled.outcome, visits.outcome, list(shuffled.outcome)):
        assert read((inputs, y)).digest == expected


def test_a_time_series_is_scored_forward_in_time():
    series = pd.DataFrame(X, pd.date_range("2024-01-01", periods=90))
    dataset = read((series, Y))
    assert dataset.test_rows.min() > dataset.train_rows.max() and dataset.x_train.shape[1] == 4


def test_columns_that_parquet_lacks():
    table = pd.DataFrame(
        {
            0: X[:, 0],
            "mixed": [1, "two", 3.5] * 30,
            "band": pd.cut(X[:, 1], 3),
            "rare": pd.arrays.SparseArray(X[:, 2]),
            "vector": np.fromiter(torch.tensor(X, requires_grad=True), object),
        }
    )
    dataset = read((table, RNG.permutation(Y)), categorical_columns="mixed,band")
    assert dataset.x_train.shape[1] == 1 + 3 + 3 + 1 + 4
    assert np.array_equal(predicted_from(table, dataset)[dataset.train_rows], dataset.x_train)


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame])
def test_further_parts_keep_their_roles(kind):
    data = Data(
        kind(X[:45]), Y[:45], x_unlabelled=kind(X[45:60]), x_test=kind(X[60:]), y_test=Y[60:]
    )
    file = saved(x=X[:45], y=Y[:45], x_unlabelled=X[45:60], x_test=X[60:], y_test=Y[60:])
    assert np.array_equal(assert_same(data, file).y_test, Y[60:])
    data.save(Path("kept"))
    assert assert_same(data, data.folder_in(Path("kept"))).name == "data"


def test_later_changes_do_not_reach_it(visits):
    x, y = torch.tensor(X), Y.copy()
    given = [Data(x, y), Data(visits, "outcome")]
    before = [read(data).digest for data in given]
    x.zero_(), y.sort()
    visits.loc[:, "dose"] = 0.0
    assert [read(data).digest for data in given] == before
    assert read((x, y)).digest != before[0]


class Pictures(torch.utils.data.Dataset):
    def __init__(self, images):
        self.images = images

    def __len__(self):
        return len(self.images)

    def __getitem__(self, row):
        return self.images[row % len(self)], Y[row]


def test_images_in_any_layout(hugging_face):
    file, images = saved(x=PIXELS, y=Y), [*map(Image.fromarray, PIXELS)]
    tensor = torch.tensor(PIXELS).permute(0, 3, 1, 2)
    table = hugging_face.Dataset.from_dict({"img": images, "label": Y})
    nested = hugging_face.Dataset.from_dict({"img": PIXELS.tolist(), "label": Y})
    for given in (PIXELS, tensor, images, Pictures(images), table, nested):
        dataset = assert_same(Data(given, Y), file)
        assert np.array_equal(predicted_from(given, dataset), tensor)
    assert np.array_equal(read(Pictures(tensor / 255)).x_test, dataset.x_test)
    assert_same(table, file)


def test_dark_pictures_predict_as_they_trained():
    images = [*map(Image.fromarray, PIXELS // 16)]
    dataset = read((images, Y))
    assert np.array_equal(predicted_from(images, dataset)[dataset.test_rows], dataset.x_test)
    assert np.array_equal(predicted_from(images[dataset.test_rows[0]], dataset), dataset.x_test[:1])


def test_photos_of_many_sizes_are_read_as_their_files_are(hugging_face):
    images = [Image.fromarray(x).resize((70 + n % 4, 66)) for n, x in enumerate(PIXELS[:30])]
    files, subjects = [f"{n}.png" for n in range(30)], [f"P{n // 3:03}" for n in range(30)]
    for image, file in zip(images, files, strict=True):
        image.save(file)
    columns = {"patient_id": subjects, "label": Y[:30]}
    pd.DataFrame({"file": files} | columns).to_csv("metadata.csv", index=False)
    table = hugging_face.Dataset.from_dict({"image": images} | columns)
    dataset = assert_same(table, "metadata.csv", image_size=12)
    assert len(set(dataset.dependence.groups)) == 8
    for given in (table, images, files):
        assert np.array_equal(predicted_from(given, dataset)[dataset.test_rows], dataset.x_test)
    assert_same(Pictures(images), (files, Y[:30]))


def test_texts_and_hugging_faces_splits(hugging_face):
    names = ["ad", "mail", "order"]
    table = pd.DataFrame({"text": TEXTS, "label": [*np.array(names)[Y[:80]], *[None] * 10]})
    table.to_csv("texts.csv", index=False)
    expected = read("texts.csv", text_column="text", encoder="tfidf").digest
    coded = hugging_face.Dataset.from_dict({"sentence": TEXTS, "topic": [*Y[:80], *[-1] * 10]})
    coded = coded.cast_column("topic", hugging_face.ClassLabel(names=names))
    for given in ((TEXTS, table.label), (table.text, table.label), coded):
        dataset = read(given, encoder="tfidf")
        assert dataset.digest == expected and dataset.intake.classes == names
    pd.DataFrame({"sentence": TEXTS}).to_csv("new.csv", index=False)
    assert np.array_equal(predicted_from("new.csv", dataset), predicted_from(TEXTS, dataset))

    assert len(benchmark.load_suite(datasets=(coded, coded)).datasets) == 2
    splits = {"test": coded.select(range(60, 80)), "train": coded.select(range(60))}
    dataset = read(hugging_face.DatasetDict(splits), encoder="tfidf")
    assert np.array_equal(dataset.y_test, Y[60:80]) and len(dataset.y_train) == 60


def test_records_predict_as_their_table_does(visits):
    dataset = read((visits, "outcome"))
    expected, records = predicted_from("visits.csv", dataset), visits.to_dict("records")
    del records[0]["dose"]  # which is missing
    for given in (records, visits.set_index("ward"), visits[["dose", "ward"]].to_numpy()):
        assert np.array_equal(predicted_from(given, dataset), expected)
    assert np.array_equal(predicted_from(records[1], dataset), expected[1:2])


@pytest.mark.parametrize(
    ("make", "cure"),
    [
        (lambda: Data(X, Y[:10]), "10 labels for 90 rows"),
        (lambda: Data(X, np.eye(3)[Y]), "argmax"),
        (lambda: Data(X, Y, y_test=Y), "x_test"),
        (lambda: Data(X, Y, x_test=pd.DataFrame(X), y_test=Y), "alike"),
        (lambda: Data(X, "label"), "labels themselves"),
        (lambda: Data("rows.csv", Y), "a DataFrame"),
        (lambda: Data([X[0], X[0, :2]], [0, 1]), "row 1"),
        (lambda: Data(DataLoader(TensorDataset(torch.tensor(X)))), "`dataset`"),
        (lambda: Data(TensorDataset(*[torch.tensor(X)] * 3)), "3 parts"),
        (lambda: Data(X, Y, name="../up"), "letters"),
        (lambda: read((pd.DataFrame(X), Y), label_column="0"), "--label-column"),
        (lambda: read((X, Y), test_data=pd.DataFrame(X)), "x_test"),
        (lambda: read([Data(X, Y), Data(-X, Y)]), "`name`"),
    ],
)
def test_refusals_name_their_cure(make, cure):
    with pytest.raises(InputError, match=cure):
        make()


def test_a_run_is_known_by_its_content(in_this_process):
    (first,) = benchmark.run(datasets=(X, Y), **SMOKE)
    (from_file,) = benchmark.run(datasets=saved(x=X, y=Y), **SMOKE)
    assert first.status == "ok" and first.error == from_file.error
    plans = [benchmark.plan(datasets=(x, Y), **SMOKE)[0] for x in (torch.tensor(X), X[::-1])]
    assert [planned.cached for planned in plans] == [True, False]
    suite = benchmark.load_suite(datasets=["digits", Data(X, Y, name="wine")])
    assert json.loads(suite.model_dump_json())["datasets"] == ["digits", "wine"]


PLUGIN = '''
import benchmark, numpy as np

@benchmark.register_dataset("{name}")
def load():
    """Three blobs."""
    return benchmark.Data(**np.load("arrays.npz"))
'''


def test_a_plugin_registers_a_dataset(bench, own_plugins):
    Path("blobs.py").write_text(PLUGIN.format(name="blobs"))
    assert benchmark.list_datasets("blobs.py")[-1]["summary"] == "Three blobs."  # and reads nothing
    status, _, notes = bench("run", "--plugin", "blobs.py", "--datasets", "blobs", "--dry-run")
    assert status == 2 and "FileNotFoundError" in notes

    Path("blobs").mkdir()  # as the folder that a plugin reads may well be named
    digest = read(saved(x=X, y=Y)).digest
    (planned,) = benchmark.plan(datasets="blobs", plugin="blobs.py", **SMOKE)
    assert (planned.spec.dataset, planned.spec.digests.data) == ("blobs", digest)

    Path("blobs.py").write_text(PLUGIN.format(name="spots"))
    assert [found["name"] for found in benchmark.list_datasets("blobs.py")][-2:] == ["sbm", "spots"]
    Path("blobs.py").write_text(PLUGIN.format(name="MNIST"))
    with pytest.raises(InputError, match="taken"):
        benchmark.list_datasets("blobs.py")


def test_a_tuned_suite_has_its_data_beside_it(visits, in_this_process):
    data = Data(visits[:60], "outcome", x_test=visits[60:], name="ward visits")
    options = SMOKE | {"methods": "supervised", "scale": 0.1, "trials": 1}
    assert benchmark.tune(datasets=data, output="here/tuned.yaml", **options).passed
    with pytest.raises(InputError, match="--force"):
        benchmark.tune(datasets=(X, Y), output="here/tuned.yaml", **options)
    shutil.move("here", "there")
    spec = benchmark.plan("there/tuned.yaml")[0].spec
    assert (spec.dataset, spec.digests.data) == ("ward visits", read(data).digest) and spec.tuning


def test_the_gate_knows_the_same_content(in_this_process):
    Path("gate.yaml").write_text("{methods: logistic, no_supervised: true, device: cpu}")
    assert benchmark.check("gate.yaml", datasets=(X, Y), update=True, repeats=3).passed
    assert benchmark.check("gate.yaml", datasets=(torch.tensor(X), list(Y))).passed
    with pytest.raises(InputError, match="--update"):
        benchmark.check("gate.yaml", datasets=(X + 1, Y))


def test_a_dataset_with_random_transforms_is_noted(caplog):
    class Noisy(Pictures):
        def __getitem__(self, row):
            return torch.randn(4), Y[row]

    Data(Pictures(X))
    assert not caplog.text
    Data(Noisy(X))
    assert "transforms" in caplog.text
