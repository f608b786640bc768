"""Recipes that follow the data: `paper` its dataset, and `quick` its number of labels."""

import pytest
from support import METHODS, blobs

import benchmark
from benchmark.recipes.adaptation import RunContext, adapt, label_recipes, paper_recipes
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
    assert adapt(registered()[name], "paper", target).borrowed is None


def test_an_override_wins_and_other_budgets_ignore_the_dataset():
    assert settings("vat", "paper", SVHN, epsilon=2).epsilon == 2
    assert settings("vat", "quick", SVHN) == settings("vat", "quick", MNIST)


@pytest.mark.parametrize(
    ("target", "lender"),
    [(RunContext("cifar100", 400, colour=True), CIFAR), (RunContext("fashion-mnist", 100), MNIST)],
)
def test_other_data_borrows_the_nearest_recipe_and_says_whose(target, lender):
    assert settings("vat", "paper", target) == settings("vat", "paper", lender)
    note = adapt(registered()["vat"], "paper", target).borrowed
    assert note.endswith(f"for {target.dataset}, so it borrows the one for {lender.dataset}.")


def test_a_borrowed_recipe_is_noted_in_the_record():
    (record,) = benchmark.run(
        methods="vat", datasets="digits", budget="paper", set={"vat": {"steps": 2}},
        no_supervised=True, jobs=1, out="out",
    )  # fmt: skip
    assert any("borrows the one for mnist" in note for note in record.notes)


@pytest.mark.parametrize(
    ("shape", "colour"), [((1, 4, 4), False), ((3, 4, 4), True), ((3,), False)]
)
def test_a_target_knows_its_kind_of_data(shape, colour):
    assert RunContext.of(blobs(shape), 6) == RunContext("blobs", 6, colour, len(shape) == 1, False)


@pytest.mark.parametrize("name", METHODS)
def test_every_recipe_is_valid(name):
    method = registered()[name]
    for dataset, recipe in paper_recipes(method).items():
        assert recipe.items() <= dict(settings(name, "paper", RunContext(dataset, 100))).items()
    for labels, recipe in label_recipes(method).items():
        assert recipe.items() <= dict(settings(name, "quick", RunContext("mnist", labels))).items()


def test_label_recipes_add_up_and_are_not_inherited(monkeypatch):
    recipes = {50: {"z": 3}, 20: {"z": 2, "a": 7}}
    monkeypatch.setattr(registered()["adgm"], "label_recipes", recipes)
    found = [adapt(registered()["adgm"], "quick", RunContext("x", n)).recipe for n in (19, 20, 50)]
    assert found == [{}, {"z": 2, "a": 7}, {"z": 3, "a": 7}]
    assert not label_recipes(registered()["sdgm"])


def test_a_recipe_with_an_unknown_setting_is_refused(monkeypatch):
    monkeypatch.setattr(registered()["m2"], "label_recipes", {20: {"zed": 2}})
    with pytest.raises(benchmark.InputError, match="sets zed"):
        settings("m2", "quick", MNIST)
