"""Plugins that import modules beside them, and are edited while this process lives."""

import importlib
import os
import sys
from pathlib import Path

import pytest

import benchmark
from benchmark.engines.local import Process
from benchmark.planning.grid import build_grid
from methods.registry import forget

pytestmark = pytest.mark.usefixtures("own_plugins")
PLUGIN = """
import helper
from methods import ClassifierSettings, Info, register
from methods.baselines.supervised import Supervised, SupervisedSettings

CITATION = "Lovelace 1843"

class MineSettings(SupervisedSettings):
    weight: float = helper.WEIGHT
    own: int = 1

@register
class Mine(Supervised):
    name = "mine"
    info = Info(title="Mine", family="baseline", idea="Scale the loss.", citation=CITATION)
    settings_type = MineSettings

    def loss(self, data, progress):
        from tools.deep import constant
        return super().loss(data, progress) | {"constant": constant(progress)}
"""
FILES = {
    "mine.py": PLUGIN,
    "helper.py": "WEIGHT = 0.5\n",
    "tools/deep.py": "from .values import VALUE\ndef constant(t): return VALUE + 0 * t\n",
    "tools/values.py": "VALUE = 3\n",
}
RUN = {"methods": "mine", "datasets": "digits", "budget": "smoke", "no_supervised": True}


def write(folder="lab", files=FILES):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return Path(folder, "mine.py")


def spec(plugin):
    return benchmark.plan(plugin=plugin, **RUN)[0].spec


@pytest.mark.parametrize(
    ("name", "old", "new", "settings"),
    [
        ("mine.py", "int = 1", "int = 2", (0.5, 2)),
        ("helper.py", "0.5", "0.7", (0.7, 1)),
        ("tools/values.py", "3", "4", (0.5, 1)),
    ],
)
def test_an_edit_is_noticed_within_one_process(name, old, new, settings):
    before = spec(plugin := write())
    write(files={name: FILES[name].replace(old, new)})
    after = spec(plugin)
    assert (after.settings["weight"], after.settings["own"]) == settings
    assert after.digests.code != before.digests.code
    assert spec(write()) == before


def test_comments_citations_and_the_folder_are_not_part_of_a_plugins_identity():
    before = spec(write())
    edited = {name: f"# a comment\n{text}".replace("1843", "1842") for name, text in FILES.items()}
    assert spec(write("elsewhere", edited)).digests == before.digests


def test_a_worker_trains_the_code_that_was_planned():
    (job,) = build_grid(benchmark.load_suite(plugin=write(), **RUN)).jobs
    write(files=dict.fromkeys(FILES, "half of an edit ("))
    worker = Process("cpu")
    *_, outcome = worker.run(job)
    worker.close()
    assert outcome.record.curve[-1].losses["constant"] == 3, outcome.record.failure


def test_a_renamed_method_leaves_the_registry():
    spec(plugin := write())
    write(files={"mine.py": PLUGIN.replace("Mine(", "Other(").replace('"mine"', '"other"')})
    names = {method["name"] for method in benchmark.list_methods([plugin])}
    assert "other" in names and "mine" not in names


def test_a_plugin_that_another_imports_runs_once():
    plugin = write(files=FILES | {"second.py": "from mine import Mine\n"})
    assert (
        spec("lab/second.py") == spec([plugin, "lab/second.py"]) == spec(["lab/second.py", plugin])
    )


def test_a_fault_beside_the_plugin_is_placed_and_can_be_mended():
    plugin = write(files=FILES | {"helper.py": "\nWEIGHT = 1 / 0\n"})
    with pytest.raises(benchmark.InputError, match=r"line 2 of .*helper\.py.*ZeroDivisionError"):
        spec(plugin)
    assert spec(write()).settings["weight"] == 0.5


def test_two_modules_of_one_name_are_refused():
    other = write("other", {"mine.py": "import helper\n", "helper.py": ""})
    with pytest.raises(benchmark.InputError, match="two modules named helper"):
        spec([write(), other])


def test_a_file_does_not_replace_an_installed_module(caplog):
    original = sys.modules["json"]
    spec(write(files=FILES | {"helper.py": "import json\nWEIGHT = 1\n", "json.py": "1 / 0"}))
    assert sys.modules["json"] is original and "json.py is not imported" in caplog.text


FACTORY = """
from methods import register
from methods.baselines.supervised import Supervised

def make(temperature):
    @register
    class Mine(Supervised):
        name = "mine"
        def predict(self, x):
            return (self.classifier(x) / temperature).softmax(1)
"""
PARTIAL = """
from functools import partial
from methods import register_backbone
from helper import make, network
make(2)
register_backbone("narrow", like="mlp")(partial(network, width=1))
"""


@pytest.mark.parametrize(
    ("plugin", "helper", "edited"),
    [
        ("from helper import make\nmake(1)", FACTORY, "from helper import make\nmake(-1)"),
        ("import helper\nhelper.T = 1", f"{FACTORY}\nmake(1)", "import helper\nhelper.T = 2"),
        (
            f"{FACTORY}\nt = 1\nu = t\nt *= -1\nmake(u)",
            "",
            f"{FACTORY}\nt = 1\nt *= -1\nu = t\nmake(u)",
        ),
    ],
    ids=["factory", "patch", "order"],
)
def test_an_edit_counts_wherever_the_class_is_defined(plugin, helper, edited):
    before = spec(write(files={"mine.py": plugin, "helper.py": helper}))
    assert spec(write(files={"mine.py": edited})).digests.code != before.digests.code


def test_a_backbone_made_by_partial_is_watched_and_sent_to_workers():
    def job(source):
        files = {"mine.py": source, "helper.py": f"{FACTORY}\ndef network(task, width): ..."}
        options = RUN | {"methods": "m2", "backbone": "narrow", "plugin": write(files=files)}
        return build_grid(benchmark.load_suite(**options)).jobs[0]

    first = job(PARTIAL)
    assert first.portable and job(PARTIAL).spec == first.spec
    assert job(PARTIAL.replace("=1", "=3")).spec.digests.code != first.spec.digests.code


@pytest.fixture
def program_imports(monkeypatch):
    """Imports `helper` as a script would."""

    def load(source):
        write(files={"helper.py": source})
        os.utime("lab/helper.py", (0, 0))
        monkeypatch.syspath_prepend("lab")
        return importlib.import_module("helper")

    yield load
    sys.modules.pop("helper", None)
    forget("helper")


def test_an_imported_method_keeps_the_digest_of_the_code_that_runs(program_imports):
    helper = program_imports(f"{FACTORY}\nmake(1)")
    before = spec([])
    write(files={"helper.py": f"{FACTORY}\nmake(-1)"})
    assert spec([]) == before
    importlib.reload(helper)
    assert spec([]).digests.code != before.digests.code


@pytest.mark.parametrize("weight", [0.5, 0.25])
def test_the_programs_own_import_stays_unless_it_was_edited(program_imports, weight):
    helper = program_imports("WEIGHT = 0.5\n")
    if weight != 0.5:
        write(files={"helper.py": f"WEIGHT = {weight}\n"})
    plugin = write(files={name: text for name, text in FILES.items() if name != "helper.py"})
    assert spec(plugin).settings["weight"] == weight
    assert (sys.modules["helper"] is helper) == (weight == 0.5)


def test_an_edit_to_a_file_found_through_the_path_retrains(monkeypatch):
    plugin = write(
        files=FILES | {"helper.py": "from hidden import WEIGHT", "lib/hidden.py": "WEIGHT = 1"}
    )
    monkeypatch.syspath_prepend(Path("lab/lib").resolve())
    first = spec(plugin).digests.code
    assert spec(plugin).digests.code == first

    # This process still runs the earlier code, so no record stands for it.
    Path("lab/lib/hidden.py").write_text("WEIGHT = 20")
    assert len({first, spec(plugin).digests.code, spec(plugin).digests.code}) == 3

    del sys.modules["hidden"]
    importlib.import_module("hidden")
    assert spec(plugin).digests.code == spec(plugin).digests.code != first
    del sys.modules["hidden"]


@pytest.mark.parametrize(("installed", "retrains"), [("hidden.py", False), ("other.py", True)])
def test_a_library_installed_elsewhere_on_the_path_is_not_read(monkeypatch, installed, retrains):
    """As torch is on a cluster. Following all of its code would take hours."""
    library = {"lib/hidden.py": "WEIGHT = 1", "lib/a-1.dist-info/RECORD": f"{installed},,\n"}
    plugin = write(files=FILES | library | {"helper.py": "from hidden import WEIGHT"})
    monkeypatch.syspath_prepend(Path("lab/lib").resolve())
    first = spec(plugin).digests.code

    Path("lab/lib/hidden.py").write_text("WEIGHT = 20")
    second = spec(plugin).digests.code
    del sys.modules["hidden"]
    assert (second != first) == retrains
