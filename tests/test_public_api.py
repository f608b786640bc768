"""What a program written against a release relies on."""

import tomllib

from support import ROOT

import benchmark
import methods

RELEASED = {
    benchmark: "InputError Planned Record SemiSupervisedClassifier Suite check check_method "
    "classify describe leaderboard list_datasets list_methods list_suites load_records load_suite "
    "measure_speed plan predict report run",
    methods: "Adam ClassifierSettings Info Method Settings Stage Task Terms TrainData "
    "build_classifier register register_backbone",
}


def test_no_released_name_is_lost_and_no_package_takes_a_functions_name():
    benchmark.plan(methods="m2", datasets="digits")  # imports every package
    for package, names in RELEASED.items():
        assert set(names.split()) <= set(package.__all__)
        assert all(callable(getattr(package, name)) for name in package.__all__)


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    files = [f for name in ("benchmark", "methods") for f in (ROOT / name).rglob("__init__.py")]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in files}
    assert set(listed["packages"]) == found | {"benchmark.configs", "benchmark.reference_records"}
