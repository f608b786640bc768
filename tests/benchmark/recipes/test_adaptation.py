"""Recipes that follow the data: `paper` its dataset, and `quick` its number of labels."""

import pytest
from support import METHODS, blobs

import benchmark
from benchmark.planning.entries import choose_entries, choose_methods
from benchmark.recipes.conditions import RunContext
from benchmark.recipes.merge import borrowed, recipe_of
from benchmark.recipes.resolve import resolve
from methods.registry import registered

SVHN = RunContext("svhn", 1000, colour=True)
CIFAR = RunContext("cifar10", 4000, colour=True)
MNIST = RunContext("mnist", 100)


def settings(name, budget, target, **overrides):
    return resolve(registered()[name], budget, overrides=overrides, target=target)


@pytest.mark.parametrize(
    ("name", "target", "authors"),
    [
        ("vat", MNIST, {"epsilon": 5, "widths": (1200, 600, 300, 150), "hidden_noise": 0.5}),
        ("vat", SVHN, {"epsilon": 3.5}),
        ("vat", CIFAR, {"epsilon": 8, "steps": 200_000}),
        ("improved_gan", MNIST, {"lr": 3e-3, "absolute_matching": False}),
        ("improved_gan", CIFAR, {"lr": 3e-4, "steps": 600_000, "absolute_matching": True}),
        ("pseudo_label", CIFAR, {"threshold": 0.95, "weight": 1}),
        ("fixmatch", CIFAR, {"optimiser": "sgd", "lr": 0.03, "weak_targets": True}),
    ],
)
def test_paper_has_the_authors_values_for_the_dataset(name, target, authors):
    assert authors.items() <= dict(settings(name, "paper", target)).items()
    assert borrowed(registered()[name], "paper", "cnn", target) is None


def test_an_override_wins_and_other_budgets_ignore_the_dataset():
    assert settings("vat", "paper", SVHN, epsilon=2).epsilon == 2
    assert settings("vat", "quick", SVHN) == settings("vat", "quick", MNIST)


@pytest.mark.parametrize(
    ("target", "lender"),
    [(RunContext("cifar100", 400, colour=True), CIFAR), (RunContext("fashion-mnist", 100), MNIST)],
)
def test_other_data_borrows_the_nearest_recipe_and_says_whose(target, lender):
    assert settings("vat", "paper", target) == settings("vat", "paper", lender)
    note = borrowed(registered()["vat"], "paper", "cnn", target)
    assert target.dataset in note and note.endswith(f" {lender.dataset}.")


def test_a_borrowed_recipe_is_noted_in_the_record():
    (record,) = benchmark.run(
        methods="vat", datasets="digits", budget="paper", set={"vat": {"steps": 2}},
        no_supervised=True, jobs=1, out="out",
    )  # fmt: skip
    assert any("paper" in note and "mnist" in note for note in record.notes)


@pytest.mark.parametrize(
    ("shape", "colour", "tiny"),
    [((1, 4, 4), False, True), ((3, 16, 16), True, False), ((3,), False, False)],
)
def test_a_target_knows_its_kind_of_data(shape, colour, tiny):
    expected = RunContext("blobs", 6, colour, len(shape) == 1, False, tiny=tiny)
    assert RunContext.of(blobs(shape), 6) == expected


@pytest.mark.parametrize("name", METHODS)
def test_every_recipe_is_valid(name):
    method, described = registered()[name], benchmark.describe(name)
    for dataset, recipe in method.paper_recipes.items() if "paper_recipes" in vars(method) else ():
        assert recipe.items() <= dict(settings(name, "paper", RunContext(dataset, 100))).items()
    for labels, recipe in described["quick_from_labels"].items():
        assert recipe.items() <= dict(settings(name, "quick", RunContext("mnist", labels))).items()


def test_label_recipes_add_up(monkeypatch):
    adgm = registered()["adgm"]
    monkeypatch.setattr(adgm, "label_recipes", {50: {"z": 3}, 20: {"z": 2, "a": 7}})
    found = [recipe_of(adgm, "quick", "mlp", RunContext("x", n)) for n in (19, 20, 50)]
    values = [{name: value.value for name, value in recipe.items()} for recipe in found]
    assert values == [{}, {"z": 2, "a": 7}, {"z": 3, "a": 7}]


def test_the_recipe_for_few_labels_is_for_images_on_mlp_alone():
    def applies(backbone, data, budget="quick"):
        recipe = recipe_of(registered()["pseudo_label"], budget, backbone, data)
        return any(value.condition.name == "few_labels" for value in recipe.values())

    assert applies("mlp", RunContext("mnist", 20)) and applies("mlp", RunContext("mnist", 50))
    assert not applies("mlp", RunContext("mnist", 51)) and not applies("mlp", None)
    assert not applies("cnn", RunContext("mnist", 20))
    (on_digits,) = benchmark.plan(
        datasets="digits", methods="pseudo_label", labels=20, no_supervised=True
    )
    assert on_digits.spec.settings["norm"] == "batch"
    assert not applies("mlp", RunContext("t", 20, vectors=True))
    assert not applies("mlp", RunContext("mnist", 20), "paper")


def test_a_description_lists_the_recipes_for_few_labels_and_for_convolutional_backbones():
    listed = [recipe["set"] for recipe in benchmark.describe("pseudo_label")["recipes"]]
    assert {"strong": 0.5} in listed
    assert any(recipe.get("norm") == "none" and "input_noise" in recipe for recipe in listed)


def test_each_value_has_its_source():
    on = RunContext("t", 100, vectors=True, long_tailed=True)
    recipe = recipe_of(registered()["supervised"], "quick", "mlp", on)
    assert recipe["logit_adjustment"].source == "supervised.imbalance_recipe"
    assert recipe["weight_decay"].source.endswith("imbalance.yaml")
    assert recipe["lr"].source.endswith("vector.yaml") and "labelled_batch" not in recipe


@pytest.mark.parametrize("name", ["fixmatch", "m2", "triple_gan", "supervised"])
def test_describe_shows_the_sources_within_80_columns(bench, name):
    status, out, _ = bench("describe", name)
    assert status == 0 and max(map(len, out.splitlines())) <= 80
    assert "vector.yaml" in out and f"{name}.backbone_recipes" in out and "(default)" in out


def planned_on_cifar(*suite, **options):
    request = benchmark.load_suite(*suite, **options)
    return choose_entries(choose_methods(request.methods), request, CIFAR)


def test_paper_on_a_pretrained_backbone_is_refused_until_both_rates_are_given(monkeypatch):
    options = {"methods": "fixmatch,ladder", "budget": "paper", "backbone": "timm/resnet18.a1_in1k"}
    for too_few in ([], ["lr=0.001"], ["backbone_lr=0.001"]):
        with pytest.raises(benchmark.InputError, match=r"--budget quick.*--set backbone_lr"):
            planned_on_cifar(**options, set=too_few)
    assert planned_on_cifar(**options | {"budget": "quick"})
    assert planned_on_cifar(**options, set=["lr=0.001", "backbone_lr=0.001"])

    recipes = {"cifar10": {"backbone_lr": 0.002}}
    monkeypatch.setattr(registered()["fixmatch"], "paper_recipes", recipes)
    assert planned_on_cifar(**options, no_supervised=True)[0].settings["backbone_lr"] == 0.002


@pytest.mark.parametrize(("suite", "rate"), [("usb-cifar100", 2.5e-4), ("usb-eurosat", 5e-5)])
def test_usbs_suites_give_every_method_its_rates(suite, rate):
    assert [entry.settings["backbone_lr"] for entry in planned_on_cifar(suite)] == [rate] * 4
