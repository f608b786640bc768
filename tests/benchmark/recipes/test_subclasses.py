"""A subclass is its parent until it differs, and a plugin is treated as its rivals are."""

from pathlib import Path
from typing import Annotated

import pytest
from pydantic import Field
from support import EVERY_METHOD, doc_example

import benchmark
import methods
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.controls import controls_of
from benchmark.recipes.merge import borrowed
from benchmark.recipes.resolve import idle_settings, resolve, unused_settings
from benchmark.recipes.scope import inputs_of, tasks_of

TABLE = RunContext("table", 100, vectors=True)
EMBEDDINGS = TABLE._replace(embeddings=True)
SVHN = RunContext("svhn", 2000, colour=True)
CONTEXTS = [
    None, SVHN, TABLE, EMBEDDINGS, TABLE._replace(task="regression"),
    TABLE._replace(long_tailed=True), TABLE._replace(dataset="pubmed", graph=True),
]  # fmt: skip
M2, FixMatch = methods.get("m2"), methods.get("fixmatch")


def subclass(parent, **members):
    return type("Mine", (parent,), {"name": "mine", "__module__": __name__} | members)


def with_defaults(parent, **defaults):
    annotations = {name: type(value) for name, value in defaults.items()}
    members = defaults | {"__annotations__": annotations, "__module__": __name__}
    return subclass(parent, settings_type=type("MySettings", (parent.settings_type,), members))


@pytest.mark.parametrize("name", EVERY_METHOD)
def test_an_empty_subclass_is_its_parent(name):
    parent = methods.get(name)
    child = subclass(parent)
    assert (tasks_of(child), inputs_of(child)) == (tasks_of(parent), inputs_of(parent))
    for backbone in (*parent.backbones, "a/b"):
        for budget in ("smoke", "quick", "paper"):
            for data in CONTEXTS:
                options = {"budget": budget, "backbone": backbone, "target": data, "shortened": 0.1}
                assert resolve(child, **options) == resolve(parent, **options)
        mine, theirs = (borrowed(kind, "paper", backbone, SVHN) for kind in (child, parent))
        assert mine == (theirs and theirs.replace(f"{name} ", "mine ").replace(f"{name}`", "mine`"))


@pytest.mark.parametrize("budget", ["smoke", "quick", "paper"])
@pytest.mark.parametrize("data", [SVHN, TABLE, EMBEDDINGS])
def test_a_default_of_its_own_outlasts_inherited_recipes(budget, data):
    chosen = {"threshold": 0.5, "swap_noise": 0.0, "weight": 7.0}  # 0 is the parent's default too
    mine = resolve(with_defaults(FixMatch, **chosen), budget, "mlp", target=data)
    assert dict(mine) == dict(resolve(FixMatch, budget, "mlp", target=data)) | chosen


def test_its_controls_join_its_parents():
    own = {"mine": {"cutout": 0.0}}
    assert controls_of(subclass(FixMatch, controls=own)) == controls_of(FixMatch) | own


def test_smoke_and_paper_keep_their_lengths_unless_it_gives_them_others():
    longer = subclass(M2, backbone_recipes={"mlp": {"steps": 7777}})
    for mine in (with_defaults(M2, steps=7777), longer):
        assert resolve(mine, target=TABLE).steps == 7777
        for budget in ("smoke", "paper"):
            assert resolve(mine, budget).steps == resolve(M2, budget).steps
    mine = subclass(methods.get("vat"), budgets={"paper": {"steps": 9, "epsilon": 1.0}})
    found = resolve(mine, "paper", target=SVHN)
    assert (found.steps, found.epsilon, found.unlabelled_batch) == (9, 1.0, 128)


@pytest.mark.parametrize("data", [TABLE, EMBEDDINGS])
def test_a_recipe_of_its_own_goes_over_the_inherited_ones(data):
    mine = subclass(M2, vector_recipe={"alpha": 3.0, "by_column": True})
    assert dict(resolve(mine, target=data)) == dict(resolve(M2, target=data)) | {"alpha": 3.0}


def test_it_can_start_afresh():
    mine = subclass(M2, inherits_recipes=False)
    assert resolve(mine, "paper") == M2.settings_type()
    assert resolve(mine, "quick", "cnn") == M2.settings_type(strong=0.5)  # which all methods have


@pytest.mark.parametrize(
    ("parent", "tasks", "inputs"),
    [
        ("supervised", ("classification",), ("images", "vectors")),
        ("gcn", ("classification",), ("graph",)),
        ("coreg", ("regression",), ("vectors",)),
        ("dcc", ("clustering",), ("images", "vectors")),
    ],
)
def test_a_loss_of_its_own_keeps_the_parents_first_problem_alone(parent, tasks, inputs):
    own_loss = {"loss": lambda self, data, progress: {}}
    mine = subclass(methods.get(parent), **own_loss)
    assert (tasks_of(mine), inputs_of(mine)) == (tasks, inputs)
    both = ("classification", "regression")
    assert tasks_of(subclass(methods.get(parent), **own_loss, supported_tasks=both)) == both


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('vector_recipes = {"z": 3}', "`vector_recipe`"),
        ('tabular_recipe = {"z": 3}', "start its name with _"),
        ('budget = {"smoke": {}}', "`budgets`"),
        ('supported_task = ("regression",)', "`supported_tasks`"),
        ('vector_recipe = {"alhpa": 3}', "'alpha'"),
        ('label_recipes = {20: {"zed": 2}}', "zed"),
        ('label_recipes = {"20": {}}', "number of labels"),
        ('budgets = {"smok": {}}', "smoke"),
        ('backbone_recipes = {"z": 3}', "dict of recipes"),
        ("alpha = 3.0", "`settings`"),
        ("settings = methods.Settings", "`settings: Settings`"),
        ('recipes = {"z": 3}', "start its name with _"),
        ("inherit_recipes = False", "`inherits_recipes`"),
        ('backbone_recipes = {"CNN": {}}', "'cnn'"),
        ('backbones = "cnn"', "tuple"),
    ],
)
def test_what_would_be_ignored_is_refused_at_registration(own_plugins, bench, line, named):
    start = 'import methods\n@methods.register\nclass Mine(methods.get("m2")):\n name = "mine"\n'
    Path("mine.py").write_text(f"{start} {line}\n")
    status, _, error = bench("list", "--plugin=mine.py")
    assert status == 2 and named in " ".join(error.split())
    Path("mine.py").write_text(f"{start} _{line}\n sizes = (1, 2)\n")
    assert "mine" in [method["name"] for method in benchmark.list_methods(["mine.py"])]


@pytest.mark.parametrize("name", ["m2", "poisson", "remixmatch"])
def test_a_plugin_has_its_parents_notes(name):
    parent = methods.get(name)
    child, settings = subclass(parent), dict(resolve(parent, target=TABLE))
    for backbone in parent.backbones:
        assert unused_settings(child, backbone) == unused_settings(parent, backbone)
    assert idle_settings(child, settings, True, True) == idle_settings(parent, settings, True, True)
    assert "min_sd" in idle_settings(child, settings, True)


def test_a_plugin_says_where_its_own_settings_apply(own_plugins, caplog):
    declared = (
        "weight: Annotated[float, methods.Only('images')] = 0.1\n    norm: str = 'none'\n"
        "    depth: Annotated[int, methods.Only('cnn', weight=1)] = 2"
    )
    source = doc_example("class Confident(").replace("weight: float = 0.1", declared)
    Path("mine.py").write_text(f"from typing import Annotated\nimport methods\n{source}")
    (run,) = benchmark.plan(
        methods="confident", plugin="mine.py", datasets="digits", backbone="cnn",
        no_supervised=True, set=["activation=silu", "norm=batch", "depth=3", "weight=2"],
    )  # fmt: skip
    noted = {name for name in run.spec.overrides if f"confident.{name} has no" in caplog.text}
    assert noted == {"activation", "depth"}
    assert run.spec.settings["activation"] == "silu"  # its own code may read it


class VAESettings(methods.ClassifierSettings):
    steps: int = 13_000
    warm_steps: int = 200
    z: int = 50
    encoder: methods.Widths = (512, 32)
    decoder: str = "dense"


def new_vae(**members):
    info = methods.Info("Mine", "vae", "A VAE.")
    return subclass(methods.Method, info=info, **{"settings_type": VAESettings} | members)


def test_a_new_method_has_its_familys_sizes_on_tables_and_is_told():
    found = resolve(new_vae(), target=TABLE, shortened=0.1)
    assert (found.steps, found.warm_steps, found.z, found.encoder) == (1000, 200, 8, (64, 32))
    note = borrowed(new_vae(), "quick", "mlp", TABLE)
    assert "steps=1000" in note and "vector_recipe" in note
    assert resolve(subclass(new_vae()), target=TABLE, shortened=0.1) == found
    assert resolve(new_vae(), target=SVHN) == resolve(new_vae(), "paper", target=TABLE)
    assert resolve(new_vae(), target=SVHN) == VAESettings()


def test_sizes_that_it_made_for_tables_stay():
    class AtLeast(VAESettings):
        z: Annotated[int, Field(ge=10)] = 50

    assert resolve(new_vae(vector_recipe={"steps": 5000}), target=TABLE).steps == 5000
    assert resolve(new_vae(supported_inputs=("vectors",)), target=TABLE).steps == 13_000
    assert resolve(new_vae(settings_type=AtLeast), target=TABLE).z == 50
