"""Our vectors against the publishers' own libraries. It downloads three models."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.datasets import load_sample_images

from benchmark.data.encoders.backbone import open_backbone
from benchmark.data.encoders.encode import choose_encoder, encode
from methods.networks.backbones import pretrained_backbones


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """In place of the other tests' fixture: with the network."""
    monkeypatch.setenv("BENCH_OFFLINE", "0")
    monkeypatch.setattr("benchmark.data.encoders.cache.user_cache_path", lambda name: tmp_path)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [("sentence-transformers/all-MiniLM-L6-v2", None), ("intfloat/e5-small-v2", "query: ")],
)
def test_text_is_as_in_sentence_transformers(name, prompt):
    texts = ["My card has not arrived.", "Où est ma carte ?", "", "a long letter " * 200]
    ours = encode(choose_encoder(name, "text"), texts, "cpu")
    np.testing.assert_allclose(
        ours, SentenceTransformer(name, device="cpu").encode(texts, prompt=prompt), atol=1e-5
    )


def test_resnet_is_as_in_timm(tmp_path):
    name, files = "timm/resnet18.a1_in1k", [tmp_path / "0.png", tmp_path / "1.jpg"]
    for photo, file in zip(load_sample_images().images, files, strict=True):
        Image.fromarray(photo).save(file)
    model = timm.create_model(f"hf_hub:{name}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        theirs = model(torch.stack([transform(Image.open(file)) for file in files]))
    np.testing.assert_allclose(
        encode(choose_encoder(name, "images"), files, "cpu"), theirs, atol=1e-4
    )


def test_resnet_fine_tunes_from_timms_weights_and_normalisation():
    name, x = "timm/resnet18.a1_in1k", torch.rand(2, 3, 64, 64, generator=torch.manual_seed(0))
    model = timm.create_model(f"hf_hub:{name}", pretrained=True, num_classes=0).eval()
    mean, sd = (torch.tensor(model.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    open_backbone(name)
    network, features = pretrained_backbones[name].build(64, 64)
    assert features == model.num_features
    torch.testing.assert_close(network.eval()(x), model((x - mean) / sd), atol=1e-4, rtol=1e-4)
