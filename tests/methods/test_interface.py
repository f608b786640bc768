"""How a method names its settings, is found by name, and meets what earlier releases stored."""

from __future__ import annotations

import pytest
import torch
from support import blobs

import methods
from benchmark.contract.trials import build, training_data
from benchmark.storage.migrations import ADDED_SETTINGS, added_settings
from benchmark.train.checkpoint import Header, dump_checkpoint, restore_checkpoint
from methods import EMAMethod, EMASettings, Method, Settings
from methods.registry import registered


class OwnSettings(EMASettings):
    own: int = 1


def test_settings_type_is_the_annotation_unless_it_is_given():
    class Annotated(EMAMethod):
        settings: OwnSettings
        other: OnlyForMypy  # noqa: F821

    class Given(EMAMethod):
        settings: OnlyForMypy  # noqa: F821
        settings_type = OwnSettings

    class Inherited(Given):
        pass

    class Untyped(Given):
        settings: object

    class Plain(Method):
        pass

    assert {kind.settings_type for kind in (Annotated, Given, Inherited, Untyped)} == {OwnSettings}
    assert (Plain.settings_type, EMAMethod.settings_type) == (Settings, EMASettings)


def test_an_annotation_that_cannot_be_read_is_refused():
    with pytest.raises(TypeError, match=r"DefinedLater.*settings_type"):

        class Early(Method):
            settings: DefinedLater  # noqa: F821


def test_get_gives_the_registered_class():
    assert methods.get("m2") is registered()["m2"]


@pytest.mark.parametrize(
    ("name", "close"), [("FixMatch", "fixmatch"), ("mean-techer", "mean_teacher")]
)
def test_get_suggests_close_names(name, close):
    with pytest.raises(ValueError, match=f"{name}.*'{close}'"):
        methods.get(name)


@pytest.mark.parametrize("taken", ["m2", "uda", "logistic"])
def test_no_built_in_name_can_be_taken(taken):
    built_in = methods.get(taken)
    with pytest.raises(ValueError, match=taken):
        methods.register(type("Mine", (built_in,), {"name": taken, "__module__": __name__}))
    assert methods.get(taken) is built_in


def test_each_added_setting_is_listed_under_a_class_that_has_it():
    classes = {c.__name__: c for kind in registered().values() for c in kind.settings_type.__mro__}
    for name in ADDED_SETTINGS:
        assert added_settings(classes[name]) <= classes[name].model_fields.keys()


@pytest.mark.parametrize("name", ["fixmatch", "ict"])
def test_a_checkpoint_that_holds_sgds_cosine_is_restored(name):
    data = training_data(name, blobs((5,)), labels=6)
    earlier, method = (build(name, data, "mlp", optimiser="sgd") for _ in range(2))
    earlier.stages(data)[-1].step(torch.tensor(0.5))
    method.stages(data)
    expected = earlier.state_dict()
    earlier.optimiser.register_buffer("cosine", torch.ones(()))
    restore_checkpoint(method, dump_checkpoint(earlier, Header()))
    torch.testing.assert_close(method.state_dict(), expected, rtol=0, atol=0)
