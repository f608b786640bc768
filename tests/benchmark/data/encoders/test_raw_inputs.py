"""From text, photos and sound to a model, and from new ones to predictions."""

import csv
import io
import pickle
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tiny_encoders import image_model, messages, photos, recordings, sound_model, text_model

import benchmark
from benchmark import InputError, SemiSupervisedClassifier
from benchmark.data import raw
from benchmark.data.handover import make_train_data
from benchmark.data.sources import SOURCES, load_dataset
from benchmark.data.splits import make_split
from benchmark.planning.datasets import load_datasets

pytestmark = [pytest.mark.xdist_group("encoders"), pytest.mark.usefixtures("in_this_process")]
LOGISTIC = {"methods": "logistic", "budget": "smoke", "no_supervised": True}


def run(**options):
    (record,) = benchmark.run(**LOGISTIC | options)
    return record


@pytest.mark.parametrize("model", [text_model, lambda: "tfidf"])
@pytest.mark.parametrize("dropped", [[], ["age"]])
def test_text_alone_or_beside_other_columns(model, dropped, bench):
    table = messages()
    table.to_csv("m.csv", index=False)
    record = run(datasets="m.csv", text_column="text", encoder=model(), drop_columns=dropped)
    assert record.error <= 10 and Path(record.scenario["encoder"]).name in ("bert", "tfidf")
    assert "encoder=" in benchmark.leaderboard([record]).render()

    table[["age", "text"]].to_csv("new.csv", index=False, sep=";")
    status, out, _ = bench("predict", record.folder, "new.csv")
    predicted = [row["predicted"] for row in csv.DictReader(io.StringIO(out))]
    assert status == 0 and (table.label == predicted).mean() > 0.9
    loaded = benchmark.load_model(record.folder)
    assert loaded.predict(table.text.tolist() if dropped else table).tolist() == predicted


def test_an_encoders_features_share_one_scale_and_other_columns_keep_theirs():
    messages().to_csv("m.csv", index=False)
    suite = benchmark.load_suite(datasets="m.csv", text_column="text", encoder=text_model())
    (dataset,) = load_datasets(suite, print, False)
    data = make_train_data(dataset, make_split(dataset, 10, 0, "test"))
    x = data.task.scale(data.x_unlabelled)
    assert len(data.task.sd[1:].unique()) == 1
    assert [x[:, 0].var(), x[:, 1:].var(0).mean()] == pytest.approx([1, 1], abs=0.2)


@pytest.mark.parametrize(("model", "files"), [(image_model, photos), (sound_model, recordings)])
def test_files_in_folders_or_in_a_table(model, files):
    folder, encoder = files(), model()
    paths = sorted(Path(folder).glob("*/*"))
    names = [path.parent.name for path in paths]
    pd.DataFrame({"file": paths, "label": names}).to_csv("list.csv", index=False)
    for dataset in (folder, "list.csv"):
        record = run(datasets=dataset, encoder=encoder)
        loaded = benchmark.load_model(record.folder)
        assert record.error == 0
        assert loaded.predict(dataset).tolist() == loaded.predict(paths).tolist() == names

    labels = [name if index % 2 else -1 for index, name in enumerate(names)]
    fitted = SemiSupervisedClassifier("poisson", encoder=encoder).fit(paths, labels)
    assert pickle.loads(pickle.dumps(fitted)).score(paths, names) == 1


def test_images_in_arrays_and_built_in_ones():
    y = np.arange(30) % 2
    x = np.random.RandomState(0).rand(30, 70, 70, 3) * 0.3 + 0.7 * np.eye(3)[y, None, None]
    np.savez("x.npz", x=x, y=y)
    record = run(datasets="x.npz", encoder=image_model())
    assert np.array_equal(benchmark.predict(record.folder, x).argmax(1), y)
    assert SemiSupervisedClassifier("logistic", encoder="vit").fit(x, y).score(x, y) == 1

    record, digits = run(datasets="digits", encoder="vit"), load_dataset("digits")
    wrong = benchmark.predict(record.folder, digits.x_test).argmax(1) != digits.y_test
    assert 100 * wrong.mean() == pytest.approx(record.error, abs=1e-4) and record.error < 80


def test_the_estimator_takes_texts_or_a_column_of_them():
    table = messages()
    estimator = SemiSupervisedClassifier("logistic", encoder="tfidf")
    assert estimator.fit(table.text, table.label).predict(["loan", None])[0] == "money"
    estimator.set_params(text_column="text").fit(table[["text", "age"]], table.label)
    assert estimator.score(table, table.label) == 1


def test_select_goes_from_text_to_a_model():
    table = messages(80)
    table.assign(label=table.label[:20]).to_csv("m.csv", index=False)
    options = {"text_column": "text", "encoder": text_model(), "budget": "smoke", "folds": 2}
    benchmark.select("m.csv", methods="poisson", seeds=0, out="chosen", **options)
    assert (benchmark.load_model("chosen").predict(table) == table.label).mean() > 0.9


def test_quick_has_a_recipe_for_embeddings():
    messages().to_csv("m.csv", index=False)
    options = {"datasets": "m.csv", "text_column": "text", "encoder": "tfidf", "budget": "quick"}
    assert run(**options).settings["by_column"] is False


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ([], 2, "To learn from text, give --text-column"),
        (["--text-column=label"], 2, "is the column of labels"),
        (["--text-column=txt"], 2, "no column named 'txt'"),
        (["--drop-columns=text", "--encoder=tfidf"], 0, "--encoder has no effect"),
        (["--text-column=text", "--encoder=tfidf", "--image-size=9"], 0, "--image-size has no"),
    ],
)
def test_flags_that_do_not_fit(bench, flags, status, said):
    messages().to_csv("m.csv", index=False)
    found, _, err = bench("run", "--datasets=m.csv", "--methods=logistic", "--dry-run", *flags)
    assert found == status and said in " ".join(err.split())


def test_a_damaged_recording_is_named():
    Path(recordings(), "low/3.wav").write_bytes(b"RIFF")
    with pytest.raises(InputError, match=r"recording .*3\.wav"):
        run(datasets="clips", encoder=sound_model())


def put(file, text):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(text)


def test_the_published_files_are_read_and_a_part_is_not_taken_for_the_whole(monkeypatch):
    put(raw.BANKING[0], 'text,category\n"Where, oh\nwhere?",b\n')
    put(raw.BANKING[1], "text,category\nHello,a\n")
    put(raw.BANKING[2], '["b", "a"]')
    for file in raw.AG_NEWS:
        put(file, '"4","Title","One\\two"\n')
    put(raw.SPOKEN_DIGITS, ""), put(raw.EUROSAT, ""), put("clip", "sound")
    with tarfile.open(raw.SPOKEN_DIGITS, "w:gz") as archive:
        for name in ("7_theo_4.wav", "3_theo_5.wav", "README.md"):
            archive.add("clip", f"fsdd/recordings/{name}")
    with zipfile.ZipFile(raw.EUROSAT, "w") as archive:
        for path in Path(photos(each=5)).glob("*/*"):
            archive.write(path, path.with_suffix(".jpg"))

    def read(name):
        with pytest.raises(InputError, match="and the published ones"):
            load_dataset(name, Path())
        monkeypatch.setitem(SOURCES, name, replace(SOURCES[name], rows=0))
        d = load_dataset(name, Path())
        return d.x_train.tolist(), d.y_train.tolist(), d.y_test.tolist()

    assert read("banking77") == (["Where, oh\nwhere?"], [0], [1])
    assert read("ag-news") == (["Title One two"], [3], [3])
    assert read("spoken-digits") == ([b"sound"], [3], [7])
    x, y, _ = read("eurosat")
    assert np.mean(x, (2, 3)).argmax(1).tolist() == [1 - label for label in y]
