"""Like with like: on one backbone, every method has the same augmentation of labelled images."""

from dataclasses import replace

import pytest
import torch
from made_records import record
from support import ONE, build, training_data
from torch.nn import functional as F

import benchmark
import methods
from benchmark.contract.clauses import BreachError, Subject, labelled_images_get_strong_augmentation
from benchmark.recipes.resolve import resolve
from benchmark.recipes.scope import problems_of
from benchmark.train.build import with_labelled_augmentation
from methods.augment.strong import StrongAugment, recolour
from methods.registry import registered

ON_CNN = [
    name
    for name, method in registered().items()
    if "cnn" in method.backbones and problems_of(method)[0] == "classification"
]
STRENGTHS = "operations", "geometry", "cutout"
MARK = -1.0  # no pixel has this value


def with_white_labelled_images(name):
    """A method and its data. The labelled images are white, and stay so under the weak policy."""
    data = training_data(name)
    white, task = torch.full_like(data.x_labelled, 255), replace(data.task, augmentation="none")
    data = replace(data, task=task, x_labelled=white)
    method = build(name, data, "cnn", labelled_batch=8)
    return method, with_labelled_augmentation(data, method)


def take_a_step_of_each_stage(method, data):
    for stage in method.stages(data):
        stage.step(ONE)


@pytest.mark.parametrize("name", ON_CNN)
def test_half_of_the_labelled_images_are_strongly_augmented(name, monkeypatch):
    drawn, augmented, draw = [], [], methods.TrainData.labelled_rows

    def counting_rows(data, size):
        drawn.append(size)
        return draw(data, size)

    def counting_white(module, x):
        white = int((x == 1).flatten(1).all(1).sum())
        augmented.append(white)
        if white:
            strengths = [getattr(module.settings, name) for name in STRENGTHS]
            assert module.active and strengths == [1, 0.2, 0.4]
        return x

    monkeypatch.setattr(methods.TrainData, "labelled_rows", counting_rows)
    monkeypatch.setattr(StrongAugment, "forward", counting_white)
    take_a_step_of_each_stage(*with_white_labelled_images(name))
    classifiers = 2 if name == "enhanced_tgan" else 1  # each draws its own views of one batch
    assert sum(augmented) == classifiers * sum(drawn) / 2 > 0


@pytest.mark.parametrize(
    ("name", "part"),
    [
        *((name, "pixels") for name in ("m2", "adgm", "sdgm", "disentangled_vae", "ccvae")),
        *((name, "discriminator") for name in ("triple_gan", "r3_cgan", "margin_gan")),
    ],
)
def test_a_generative_model_is_of_the_plain_images(name, part, monkeypatch):
    monkeypatch.setattr(StrongAugment, "forward", lambda module, x: torch.full_like(x, MARK))
    method, data = with_white_labelled_images(name)
    seen = []
    method.get_submodule(part).register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    take_a_step_of_each_stage(method, data)
    assert any((x == 1).flatten(1).all(1).any() for x in seen)
    assert not any((x == MARK).any() for x in seen)


@pytest.mark.parametrize(("budget", "share"), [("quick", 0.5), ("paper", 0.0)])
def test_the_baseline_has_its_rivals_share(budget, share):
    shares = {name: resolve(registered()[name], budget, "cnn").strong for name in ON_CNN}
    others = {name for name, found in shares.items() if found != share}
    assert others == ({"remixmatch"} if budget == "paper" else set())  # as its authors have it


def test_a_plugin_has_the_share_unless_it_declares_the_setting_itself():
    class Own(methods.ClassifierSettings):
        strong: float = 0.25

    def plugin(settings):
        fields = {"name": "mine", "info": registered()["vat"].info, "settings_type": settings}
        return type("Mine", (methods.Method,), fields)

    data = training_data("vat")
    for settings, share in ((methods.ClassifierSettings, 0.5), (Own, 0.25)):
        kind = plugin(settings)
        method = kind(resolve(kind, "quick", "cnn"), data.task, "cnn")
        assert method.settings.strong == share
        assert (with_labelled_augmentation(data, method) is data) == (settings is Own)


def test_the_contract_fails_a_subclass_that_drops_the_augmentation():
    @methods.register
    class Plain(methods.get("supervised")):
        name = "plain"

        def loss(self, data, progress):
            x, y = data.labelled(8)
            return {"cross_entropy": F.cross_entropy(self.classifier(x), y)}

    with pytest.raises(BreachError, match="LabelledAugment"):
        labelled_images_get_strong_augmentation(Subject("plain"))


def test_a_record_of_a_network_of_ones_own_gains_no_setting():
    settings = {"augment": True, "widths": [8]}
    own = record("mine", backbone="cnn", settings=settings)
    assert (own.settings, own.overrides) == (settings, ())


def test_a_pixel_that_rounds_to_above_one_is_not_solarised_unasked():
    x, nothing = torch.full((1, 1, 4, 4), 1 + 1e-6), torch.zeros(1, 8)
    torch.testing.assert_close(recolour(x, nothing, nothing), x)


def test_a_record_without_the_setting_is_not_pooled_with_todays_runs(tmp_path):
    request = {"methods": "pi_model", "datasets": "digits", "budget": "smoke", "scale": 0.1}
    (today,) = benchmark.run(**request, no_supervised=True, device="cpu", jobs=1, out=tmp_path)
    stored = today.stored_fields() | {"seed": 1, "init_seed": 1}
    del stored["settings"]["strong"]
    earlier = type(today).model_validate(stored)
    rows = benchmark.leaderboard([today, earlier]).sheets[0].rows
    assert sorted(row.variant for row in rows) == ["", "strong=0.0"]
