"""A pretrained model as the backbone."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from tiny_encoders import SIZES, image_model, photos, resnet_model, text_model

import benchmark
from benchmark import InputError, SemiSupervisedClassifier
from benchmark.data.encoders.backbone import Features
from benchmark.data.encoders.encode import choose_encoder, encode
from benchmark.planning.grid import build_grid
from benchmark.recipes.ranges import search_space
from benchmark.recipes.resolve import unused_settings
from benchmark.train import execute
from benchmark.train.build import conditions, set_up
from benchmark.train.messages import Checkpoint
from benchmark.train.packing import pack, unpack
from methods.baselines.supervised import Supervised, SupervisedSettings
from methods.networks.pretrained import layer_numbers
from methods.training.optim import Adam

pytestmark = [pytest.mark.xdist_group("encoders"), pytest.mark.usefixtures("in_this_process")]
SMALL = {"min_side": 8, "steps": 6}


def job(model=image_model, method="fixmatch", datasets="digits", **settings):
    suite = benchmark.load_suite(
        methods=method, datasets=datasets, backbone=f"./{model()}", no_supervised=True,
        device="cpu", set=SMALL | settings,
    )  # fmt: skip
    return build_grid(suite).jobs[0]


def built(job):
    with conditions(job):
        return set_up(job)


@pytest.mark.parametrize(
    ("names", "layers"),
    [
        ("conv1.w bn1.w layer1.0.conv.w layer1.1.conv.w layer2.0.down.0.w", [0, 0, 1, 2, 3]),
        ("cls_token blocks.0.a blocks.0.b blocks.1.mlp.0.w blocks.10.a norm.w", [0, 1, 1, 2, 3, 3]),
        ("0.weight 0.bias 1.weight", [1, 1, 2]),
    ],
)
def test_layers_are_the_numbered_blocks(names, layers):
    assert layer_numbers(names.split()) == layers


@pytest.mark.parametrize("method", ["supervised", "fixmatch", "improved_gan"])
def test_each_layer_moves_at_its_own_rate(method):
    """Adam's first step moves a weight by its learning rate, whatever the gradient."""
    rates = {"lr": 0.1, "backbone_lr": 0.01, "layer_decay": 0.5, "weight_decay": 0, "warmup": 0}
    model, data = built(job(resnet_model, method, **rates))
    before = {name: p.detach().clone() for name, p in model.classifier.named_parameters()}
    model.stages(data)[-1].step(torch.tensor(0.01))

    def moved(part):
        after = model.classifier.named_parameters()
        return max((p - before[name]).abs().max().item() for name, p in after if part in name)

    parts = ["embedder", "stages.0", "stages.1", "head"]
    assert list(map(moved, parts)) == pytest.approx([0.0025, 0.005, 0.01, 0.1], rel=1e-3)


@pytest.mark.parametrize("model", [image_model, resnet_model])
def test_training_starts_from_the_frozen_encoders_vectors(model):
    method, _ = built(job(model))
    images = np.random.RandomState(0).randint(256, size=(4, 3, 8, 8), dtype=np.uint8)
    frozen = encode(choose_encoder(method.backbone, "images"), images, "cpu")
    features = method.classifier.eval().features(torch.from_numpy(images) / 255)
    np.testing.assert_allclose(features.detach(), frozen, atol=0.02)
    assert model is resnet_model or features.min() < -0.1


def test_a_copy_of_the_classifier_keeps_its_rates():
    method, _ = built(job(resnet_model, backbone_lr=0.01, layer_decay=0.5))
    optimiser = Adam(copy.deepcopy(method.classifier).parameters(), method.settings)
    assert [group.lr for group in optimiser.groups] == [0.0025, 0.005, 0.01, None]


def test_a_transformer_sees_every_pixel_of_images_that_are_not_whole_patches():
    method, data = built(job(min_side=11))
    x = data.unlabelled(2).requires_grad_()
    method.classifier.eval()(x).square().sum().backward()
    assert x.grad.ne(0).all()


def test_large_photos_are_read_at_64_and_signals_stay_signals(caplog):
    assert job(datasets=photos()).dataset.x_train.shape[1:] == (3, 64, 64)
    assert "--image-size reads them in more detail" in caplog.text
    np.savez("signals.npz", x=np.random.RandomState(0).rand(30, 3, 200), y=np.arange(30) % 2)
    assert job(datasets="signals.npz").dataset.intake.signals


def test_a_tuned_suite_finds_its_folder_from_anywhere(bench):
    flags = ["--methods", "supervised", "--datasets", "digits", "--budget", "smoke", "--trials", 2]
    flags += ["--backbone", f"./{image_model()}", "--set", "min_side=8", "--output", "tuned.yaml"]
    assert bench("tune", *flags)[0] == 0
    suite = benchmark.load_suite("tuned.yaml")
    assert suite.backbone == suite.tuned[0].backbone == str(Path("vit").resolve())


def test_no_kernel_is_fetched_from_the_hub():
    method, _ = built(job())
    assert not method.classifier.trunk[-1].model.use_kernels


def test_small_images_are_enlarged_and_large_ones_kept():
    for min_side, side in ((16, 16), (4, 8)):
        method, data = built(job(min_side=min_side))
        assert method.classifier.trunk[:3](data.unlabelled(2)).shape == (2, 3, side, side)


@pytest.mark.parametrize("model", [image_model, resnet_model])
def test_it_resumes_exactly(model, monkeypatch):
    monkeypatch.setattr(execute, "CHECKPOINT_SECONDS", 0)
    whole = job(model, threshold=0)
    *messages, straight = execute.execute(whole)
    assert straight.record.notes == [] and straight.record.status == "ok"
    checkpoints = [message for message in messages if isinstance(message, Checkpoint)]
    *_, resumed = execute.execute(replace(whole, checkpoint=checkpoints[2].content))
    assert 0 < resumed.record.resumed[0] < 6
    assert resumed.files["weights.safetensors"] == straight.files["weights.safetensors"]


def test_from_photos_to_predictions_and_a_report(bench):
    folder = Path(image_model("My ViT [1]")).resolve()
    options = {"datasets": photos(), "backbone": folder, "image_size": 16, "labels": 4}
    options |= {"methods": "fixmatch", "set": {"steps": 30, "min_side": 8}}
    records = benchmark.run(**options)
    assert [(r.method, r.backbone, r.error) for r in records] == [
        (name, str(folder), 0) for name in ("fixmatch", "supervised")
    ]
    assert [r.finished for r in benchmark.run(**options)] == [r.finished for r in records]
    assert (
        bench("report", "results/local", "--backbone", "./My ViT [1]", "--plots", "figures")[0] == 0
    )
    status, out, _ = bench("predict", records[0].folder, "photos/red")
    assert status == 0 and out.count(",red,") == 12

    # Other weights in the same folder are another backbone.
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"layer_norm_eps": 1e-3}))
    with pytest.raises(InputError, match=r"the backbone in .* has changed"):
        benchmark.load_model(records[0].folder)
    later = benchmark.run(**options, seeds=1)
    rows = benchmark.leaderboard([*records, *later]).rows()
    assert len(rows) == 4 and len({row["backbone"] for row in rows}) == 2


def test_the_estimator_fine_tunes():
    files = sorted(Path(photos()).glob("*/*.png"))
    x = np.stack([np.asarray(Image.open(file).resize((16, 16))) for file in files])
    y = np.array([file.parent.name for file in files])
    model = SemiSupervisedClassifier(
        "supervised", backbone=f"./{image_model()}", settings={"steps": 30, "min_side": 8}
    )
    assert model.fit(x, y).score(x, y) == 1
    with pytest.raises(InputError, match="array of images"):
        model.fit(files, y)


def test_what_cannot_be_fine_tuned_is_refused_before_training():
    np.savez("bands.npz", x=np.zeros((30, 5, 12, 12), np.uint8), y=np.arange(30) % 2)
    vit = f"./{image_model()}"
    for options, cause in [
        ({"backbone": "vit"}, r"its folder, as \./NAME"),
        ({"backbone": "./gone"}, "backbone's folder .* is missing"),
        ({"backbone": "timm/absent"}, "hf download timm/absent"),
        ({"backbone": f"./{text_model()}"}, "it takes text"),
        ({"backbone": vit, "encoder": vit}, "Give only one"),
        ({"backbone": vit, "datasets": "bands.npz"}, "not 5 bands"),
        ({"backbone": vit, "methods": "m1"}, "mlp backbone only"),
    ]:
        with pytest.raises(InputError, match=cause):
            benchmark.run(**{"methods": "fixmatch", "datasets": "digits"} | options)


def test_its_settings_count_on_a_pretrained_backbone_alone():
    recipe = dict(SupervisedSettings())
    assert {"backbone_lr", "layer_decay"} <= search_space(Supervised, "a/b", recipe).keys()
    assert not {"backbone_lr", "layer_decay"} & search_space(Supervised, "cnn", recipe).keys()

    class OwnSettings(SupervisedSettings):
        layer_decay: float = 0.5

    class Own(Supervised):
        settings_type = OwnSettings

    assert unused_settings(Own, "cnn") == {"backbone_lr", "min_side", *OwnSettings.mlp_only}


@pytest.mark.parametrize("kind", ["ViTMAE", "IJepa"])
def test_a_backbone_sees_the_whole_image_and_earlier_weights_keep_their_pooling(kind):
    import transformers

    def model():
        config = getattr(transformers, f"{kind}Config")(image_size=8, patch_size=2, **SIZES)
        getattr(transformers, f"{kind}Model")(config).save_pretrained("model")
        transformers.ViTImageProcessor(size={"height": 8, "width": 8}).save_pretrained("model")
        return "model"

    def features(method):
        return next(part for part in method.modules() if isinstance(part, Features))

    method, _ = built(job(model, "supervised"))
    header, tensors = pack(method, method.state_dict())
    network, x = features(unpack(header, tensors)).eval(), torch.rand(2, 3, 8, 8)
    states = network.model((x - network.mean) / network.sd).last_hidden_state
    assert states.shape[1] >= 16  # every patch
    torch.testing.assert_close(network(x), states[:, 0] if kind == "ViTMAE" else states.mean(1))

    del header["backbone_pooling"]
    earlier = features(unpack(header, tensors))
    assert not earlier.averages and getattr(earlier.model.config, "mask_ratio", 0.75) == 0.75
