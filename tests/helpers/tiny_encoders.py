"""Small random models in the hub's format, and inputs whose classes they can tell apart."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import torch
from PIL import Image

TOPICS = {"money": ["cash", "bank", "loan", "coin"], "sport": ["goal", "team", "ball", "race"]}
SIZES = {
    "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16,
}  # fmt: skip


def _saved(folder, build, preprocessor):
    torch.manual_seed(0)
    build().save_pretrained(folder)
    preprocessor.save_pretrained(folder)
    return folder


def text_model(folder="bert", pooling=None, normalise=False, cased=False):
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TOPICS["money"], *TOPICS["sport"]]
    config = BertConfig(vocab_size=len(words), max_position_embeddings=12, **SIZES)
    tokenizer = BertTokenizer({word: n for n, word in enumerate(words)}, do_lower_case=not cased)
    _saved(folder, lambda: BertModel(config), tokenizer)
    if pooling:
        kinds = {"Transformer": "", "Pooling": "1_Pooling"} | (
            {"Normalize": "2"} if normalise else {}
        )
        modules = [
            {"type": f"sentence_transformers.models.{k}", "path": p} for k, p in kinds.items()
        ]
        Path(folder, "modules.json").write_text(json.dumps(modules))
        Path(folder, "1_Pooling").mkdir()
        Path(folder, "1_Pooling/config.json").write_text(json.dumps({pooling: True}))
    return folder


def image_model(folder="vit"):
    """A classifier, whose file has no pooler."""
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessor

    config = ViTConfig(image_size=8, patch_size=4, **SIZES)
    processor = ViTImageProcessor(size={"height": 8, "width": 8})
    return _saved(folder, lambda: ViTForImageClassification(config), processor)


def resnet_model(folder="resnet"):
    from transformers import ResNetConfig, ResNetModel, ViTImageProcessor

    config = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    colours = {"image_mean": [0.2, 0.4, 0.6], "image_std": [0.1, 0.2, 0.3]}
    processor = ViTImageProcessor(size={"height": 8, "width": 8}, **colours)
    return _saved(folder, lambda: ResNetModel(config), processor)


def sound_model(folder="whisper"):
    from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperModel

    parts = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in parts.items()}
    tokens = dict.fromkeys(
        ["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 0
    )
    config = WhisperConfig(
        vocab_size=4, d_model=16, max_source_positions=50, init_std=0.2, **sizes, **tokens
    )
    return _saved(folder, lambda: WhisperModel(config), WhisperFeatureExtractor(chunk_length=1))


def messages(rows=60):
    random, labels = np.random.RandomState(0), np.resize(list(TOPICS), rows)
    texts = [" ".join(random.choice(TOPICS[label], 6)) for label in labels]
    return pd.DataFrame({"text": texts, "age": random.randint(18, 80, rows), "label": labels})


def photos(folder="photos", each=12):
    random = np.random.RandomState(0)
    for channel, name in enumerate(("red", "green")):
        Path(folder, name).mkdir(parents=True)
        for index in range(each):
            pixels = random.randint(60, size=(90, 70, 3), dtype=np.uint8)
            pixels[..., channel] += 150
            Image.fromarray(pixels).save(Path(folder, name, f"{index}.png"))
    return folder


def tone(pitch, rate, seconds=0.4):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)


def recordings(folder="clips", each=12):
    for name, pitch in (("low", 300), ("high", 2500)):
        Path(folder, name).mkdir(parents=True)
        for index in range(each):
            ending, rate = ("wav", "flac", "mp3")[index % 3], (8000, 44100)[index % 2]
            path = Path(folder, name, f"{index}.{ending}")
            soundfile.write(path, tone(pitch + 5 * index, rate), rate)
    return folder
