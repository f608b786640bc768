"""A pretrained network for each kind of input, with its publisher's preprocessing and pooling.

A text's vector is as the model's sentence-transformers files say, or else the mean over its tokens.
An image's is the pooled output, or else the class token, or else the mean over the image. A
recording's is the pooled output, or else the mean of the last layer's frames.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from benchmark.data.encoders.arithmetic import computing_in
from benchmark.data.encoders.hub import require_extra
from benchmark.data.encoders.sound import MAX_SECONDS
from benchmark.data.intake import Kind
from benchmark.errors import InputError

VERSION = 2
"""The version of the preprocessing and pooling. A stored model keeps the one that it trained on.

Version 1 knows no prompt or lower case, takes any first token for a class token, lets a masked
autoencoder mask, and averages a recording's frames in any case.
"""
KINDS: dict[str, Kind] = {
    "input_ids": "text", "pixel_values": "images", "input_features": "sound",
    "input_values": "sound",
}  # fmt: skip
NO_CODE: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
MAX_TOKENS = 512
SHORTEST_SECONDS = 0.1  # a clip is padded to this, or convolutions may leave no frame
ROUNDING = 1e-3  # of a vector's length
AST_HOP, AST_WINDOW = 160, 400  # samples
CLASS_TOKEN = re.compile(r"cls_token|class_token|class_embedding")
E5 = re.compile(r"(?!.*instruct).*(e5-(small|base|large)|(?<![^\W_])e5(?![^\W_])[^/\\]*$)", re.I)
POOLINGS = {
    "pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
}  # fmt: skip


@dataclass
class Network:
    """A model with its preprocessing and pooling. A subclass writes `pooled` and `example`."""

    folder: Path
    model: Any
    has_pooler: bool
    """False where its pooling layer was never trained."""
    version: int
    prompt: str
    batch: ClassVar = 1
    takes_bf16: ClassVar = True

    def __post_init__(self) -> None:
        """A subclass reads here how the publisher prepares the inputs."""

    def pooled(self, inputs: Sequence[Any]) -> Tensor:
        raise NotImplementedError

    def example(self) -> Any:
        raise NotImplementedError

    def __call__(self, inputs: Sequence[Any], precision: str) -> np.ndarray:
        with torch.no_grad(), computing_in(precision, self.model.device.type):
            return self.pooled(inputs).float().cpu().numpy()

    def require_one_vector(self) -> None:
        """Refuses a model that does not give an input one vector, and the same one each time."""
        with torch.no_grad(), torch.random.fork_rng([]):
            first, second = (self.pooled([self.example()]) for _ in range(2))
        if first.ndim != 2:
            raise ValueError(f"it gives an input {tuple(first.shape[1:])} numbers, not a vector")
        if not (first - second).norm() <= ROUNDING * first.norm():
            raise ValueError("it gives one input another vector each time")


class TextNetwork(Network):
    """Pools as its sentence-transformers files say or, without any, by the mean of the tokens."""

    batch = 32

    def __post_init__(self) -> None:
        from transformers import AutoTokenizer

        folder, settings = self.folder, _json(self.folder / "sentence_bert_config.json")
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, **NO_CODE)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.tokenizer.padding_side = "right"
        positions = getattr(self.model.config, "max_position_embeddings", MAX_TOKENS)
        usual = min(MAX_TOKENS, self.tokenizer.model_max_length, positions)
        self.length = settings.get("max_seq_length") or usual
        self.lowers = self.version > 1 and settings.get("do_lower_case")

        modules = {m["type"].rpartition(".")[2]: m["path"] for m in _json(folder / "modules.json")}
        pooling = _json(folder / modules["Pooling"] / "config.json") if "Pooling" in modules else {}
        modes = [POOLINGS.get(k, k) for k, on in pooling.items() if "_mode_" in k and on]
        self.mode = pooling.get("pooling_mode") or " and ".join(modes) or "mean"
        self.normalises = "Normalize" in modules
        if others := sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"}):
            raise ValueError(f"its {others[0]} module is not supported")
        if self.mode not in POOLINGS.values():
            raise ValueError(f"its pooling, {self.mode}, is not supported")

        # Some models leave the prompt's tokens out of the pooling. A closing token is not its own.
        self.unpooled = 0
        if self.prompt and not pooling.get("include_prompt", True):
            (ids,) = self._tokens([""], self.length)["input_ids"].tolist()
            self.unpooled = len(ids) - (ids[-1] in self.tokenizer.all_special_ids)

    def _tokens(self, texts: Sequence[str], length: int) -> Any:
        texts = [self.prompt + text for text in texts]
        texts = [text.lower() for text in texts] if self.lowers else texts
        options = {"padding": True, "truncation": True, "return_tensors": "pt"}
        return self.tokenizer(texts, max_length=length, **options)

    def cuts(self, text: str) -> bool:
        return bool(self._tokens([text], self.length + 1)["input_ids"].numel() > self.length)

    def example(self) -> str:
        return "An example."

    def pooled(self, inputs: Sequence[str]) -> Tensor:
        tokens = self._tokens(inputs, self.length).to(self.model.device)
        if not tokens["input_ids"].numel():  # empty texts, and a tokeniser that adds no token
            return torch.zeros(len(inputs), self.model.config.hidden_size)
        states = self.model(**tokens).last_hidden_state.float()
        is_token = tokens["attention_mask"][..., None].bool()
        is_token[:, : self.unpooled] = False
        if self.mode == "cls":
            vectors = states[torch.arange(len(states)), is_token[..., 0].int().argmax(1)]
        elif self.mode == "max":
            vectors = states.masked_fill(~is_token, -torch.inf).amax(1)
        else:
            vectors = states.masked_fill(~is_token, 0).sum(1) / is_token.sum(1).clamp(min=1)
        return F.normalize(vectors) if self.normalises else vectors


class ImageNetwork(Network):
    """Takes the pooled output; failing that the class token; failing that the patches' mean."""

    batch = 16

    def __post_init__(self) -> None:
        from transformers import AutoImageProcessor

        self.processor = AutoImageProcessor.from_pretrained(self.folder, **NO_CODE)
        self.averages = self.version > 1 and not any(
            map(CLASS_TOKEN.search, self.model.state_dict())
        )
        if self.version > 1 and hasattr(self.model.config, "mask_ratio"):
            self.model.config.mask_ratio = 0.0  # a masked autoencoder masks even in eval mode

    def prepare(self, image: Any) -> Tensor:
        """The model's input for one image, so that no batch holds photos at their full size."""
        return self.processor(images=image, return_tensors="pt")["pixel_values"]

    def example(self) -> Tensor:
        return self.prepare(Image.linear_gradient("L").convert("RGB"))

    def pooled(self, inputs: Sequence[Tensor]) -> Tensor:
        output = self.model(pixel_values=torch.cat(list(inputs)).to(self.model.device))
        return self.vector(output, self.has_pooler, self.averages)

    @staticmethod
    def vector(output: Any, has_pooler: bool, averages: bool = False) -> Tensor:
        if has_pooler and (pooled := getattr(output, "pooler_output", None)) is not None:
            return pooled.flatten(1)
        states = output.last_hidden_state
        if states.ndim == 4:  # a map of features, with its channels first
            return states.mean((2, 3))
        return states.mean(1) if averages else states[:, 0]

    def normalisation(self) -> tuple[list[float], list[float]]:
        """Each channel's mean and sd, read off what the processor makes of black and of white."""
        black, white = (
            self.prepare(Image.new("RGB", (32, 32), colour))[0].flatten(1).median(1).values
            for colour in ("black", "white")
        )
        sd = 1 / (white - black)
        return (-black * sd).tolist(), sd.tolist()


class SoundNetwork(Network):
    """Takes the pooled output, or else the frames' mean. Clips go one at a time, unpadded."""

    takes_bf16 = False  # it moves wav2vec2's vectors by a third of their spread

    def __post_init__(self) -> None:
        from transformers import AutoFeatureExtractor

        self.extractor = AutoFeatureExtractor.from_pretrained(self.folder, **NO_CODE)
        self.rate: int = self.extractor.sampling_rate

        # Whisper and the audio spectrogram transformer (AST) take one length alone.
        samples = getattr(self.extractor, "n_samples", MAX_SECONDS * self.rate)
        if self.model.config.model_type == "audio-spectrogram-transformer":
            samples = (self.extractor.max_length - 1) * AST_HOP + AST_WINDOW
        self.seconds = min(MAX_SECONDS, samples / self.rate)

    def example(self) -> np.ndarray:
        return np.sin(np.arange(self.rate, dtype=np.float32))

    def pooled(self, inputs: Sequence[np.ndarray]) -> Tensor:
        (clip,) = inputs
        clip = np.pad(clip, (0, max(0, round(SHORTEST_SECONDS * self.rate) - len(clip))))
        features = self.extractor(clip, sampling_rate=self.rate, return_tensors="pt")
        output = self.model(**features.to(self.model.device))
        pooled = getattr(output, "pooler_output", None)
        if self.version > 1 and self.has_pooler and pooled is not None:
            return pooled

        # Whisper pads every clip to one length. The frames of that silence are left out.
        frames = output.last_hidden_state.float()
        share = len(clip) / getattr(self.extractor, "n_samples", len(clip))
        return frames[:, : max(1, round(share * frames.shape[1]))].mean(1)


NETWORKS = {"text": TextNetwork, "images": ImageNetwork, "sound": SoundNetwork}


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def prompt_of(name: str, folder: Path) -> str:
    """The text that a model wants before each input: its default prompt, or E5's for features."""
    with _refusing(name):
        settings = _json(folder / "config_sentence_transformers.json")
        if default := settings.get("default_prompt_name"):
            return str(settings["prompts"][default] or "")
    return "query: " if E5.match(name) else ""


@contextmanager
def _refusing(name: str, what: str = "encoder") -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # transformers and its readers of each file raise their own
        cause = " ".join(str(error).split()).partition(". ")[0][:300].rstrip(".")
        raise InputError(f"cannot use the {what} {name}: {cause}. Give another.") from None


@lru_cache(maxsize=1)
def load_network(
    name: str,
    folder: Path,
    revision: str,
    kind: Kind,
    device: str,
    version: int = 1,
    prompt: str = "",
    what: str = "encoder",
) -> Any:
    """The network. `revision` keeps a changed folder from being taken for the one in memory."""
    from transformers import AutoModel
    from transformers.utils import logging

    logging.set_verbosity_error()  # a classifier's head is left out on purpose
    logging.disable_progress_bar()
    with _refusing(name, what):
        if kind == "sound":
            require_extra("soundfile", name)
        if "pretrained_cfg" in _json(folder / "config.json"):
            require_extra("timm", name, what=what)
        with torch.random.fork_rng([]):
            model, report = AutoModel.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True,
                use_kernels=False, **NO_CODE,  # a kernel is code from the hub
            )  # fmt: skip
        if hasattr(model, "text_model") and hasattr(model, "vision_model"):
            raise ValueError("models with a tower for text and one for images are not supported")
        if (takes := KINDS.get(model.main_input_name, model.main_input_name)) != kind:
            raise ValueError(f"it takes {takes}, and these inputs are {kind}")

        # Any other layer without weights would be random.
        untrained = {key for key in report["missing_keys"] if "pooler" in key}
        unused = ("masked_spec_embed", "mask_token", "decoder.")
        lacking = [
            k for k in {*report["missing_keys"]} - untrained if not any(u in k for u in unused)
        ]
        if lacking:
            raise ValueError(f"its file has no weights for {min(lacking)}")

        encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        network = NETWORKS[kind](folder, encoder.to(device).eval(), not untrained, version, prompt)
        if version > 1:
            network.require_one_vector()
        return network
