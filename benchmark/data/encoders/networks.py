"""A pretrained network for each kind of input, with its publisher's preprocessing and pooling."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from benchmark.data.intake import Kind
from benchmark.errors import InputError

KINDS: dict[str, Kind] = {
    "input_ids": "text", "pixel_values": "images", "input_features": "sound",
    "input_values": "sound",
}  # fmt: skip
NO_CODE: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
MAX_TOKENS = 512
SHORTEST_SECONDS = 0.1  # a clip is padded to this, or convolutions may leave no frame
POOLINGS = {
    "pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
}  # fmt: skip


class Network:
    """A subclass writes `pooled`."""

    batch = 1
    takes_bf16 = True

    def __init__(self, folder: Path, model: Any, untrained: set[str]) -> None:
        self.model = model

    def pooled(self, inputs: Sequence[Any]) -> Tensor:
        raise NotImplementedError

    @classmethod
    def in_bf16(cls, device: str) -> bool:
        return cls.takes_bf16 and has_bf16(device)

    def __call__(self, inputs: Sequence[Any]) -> np.ndarray:
        device = self.model.device.type
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, self.in_bf16(device)):
            return self.pooled(inputs).float().cpu().numpy()


class TextNetwork(Network):
    """Pools as its sentence-transformers files say or, without any, by the mean of the tokens."""

    batch = 32

    def __init__(self, folder: Path, model: Any, untrained: set[str]) -> None:
        from transformers import AutoTokenizer

        super().__init__(folder, model, untrained)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, **NO_CODE)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.tokenizer.padding_side = "right"
        positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS)
        usual = min(MAX_TOKENS, self.tokenizer.model_max_length, positions)
        self.length = _json(folder / "sentence_bert_config.json").get("max_seq_length") or usual

        modules = {m["type"].rpartition(".")[2]: m["path"] for m in _json(folder / "modules.json")}
        pooling = _json(folder / modules["Pooling"] / "config.json") if "Pooling" in modules else {}
        modes = [POOLINGS.get(k, k) for k, on in pooling.items() if "_mode_" in k and on]
        self.mode = pooling.get("pooling_mode") or " and ".join(modes) or "mean"
        self.normalises = "Normalize" in modules
        if others := sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"}):
            raise ValueError(f"its {others[0]} module is not supported")
        if self.mode not in POOLINGS.values():
            raise ValueError(f"its pooling, {self.mode}, is not supported")

    def pooled(self, inputs: Sequence[str]) -> Tensor:
        tokens = self.tokenizer(
            list(inputs), padding=True, truncation=True, max_length=self.length, return_tensors="pt"
        ).to(self.model.device)
        if not tokens["input_ids"].numel():  # empty texts, and a tokeniser that adds no token
            return torch.zeros(len(inputs), self.model.config.hidden_size)
        states = self.model(**tokens).last_hidden_state.float()
        is_token = tokens["attention_mask"][..., None].bool()
        if self.mode == "cls":
            vectors = states[:, 0]
        elif self.mode == "max":
            vectors = states.masked_fill(~is_token, -torch.inf).amax(1)
        else:
            vectors = states.masked_fill(~is_token, 0).sum(1) / is_token.sum(1).clamp(min=1)
        return F.normalize(vectors) if self.normalises else vectors


class ImageNetwork(Network):
    """Its pooled output or, where that layer was never trained, its class token."""

    batch = 16

    def __init__(self, folder: Path, model: Any, untrained: set[str]) -> None:
        from transformers import AutoImageProcessor

        super().__init__(folder, model, untrained)
        self.processor = AutoImageProcessor.from_pretrained(folder, **NO_CODE)
        self.has_pooler = not untrained

    def prepare(self, image: Any) -> Tensor:
        """One at a time, so that a batch never holds photos at their full size."""
        return self.processor(images=image, return_tensors="pt")["pixel_values"]

    def pooled(self, inputs: Sequence[Tensor]) -> Tensor:
        output = self.model(pixel_values=torch.cat(list(inputs)).to(self.model.device))
        return self.vector(output, self.has_pooler)

    @staticmethod
    def vector(output: Any, has_pooler: bool) -> Tensor:
        pooled = getattr(output, "pooler_output", None) if has_pooler else None
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)

    def normalisation(self) -> tuple[list[float], list[float]]:
        """Each channel's mean and sd, read off what the processor makes of black and of white."""
        black, white = (
            self.prepare(Image.new("RGB", (32, 32), colour))[0].flatten(1).median(1).values
            for colour in ("black", "white")
        )
        sd = 1 / (white - black)
        return (-black * sd).tolist(), sd.tolist()


class SoundNetwork(Network):
    """The mean of the last layer's frames. One clip at a time, as padding would change them."""

    takes_bf16 = False  # it moves wav2vec2's vectors by a third of their spread

    def __init__(self, folder: Path, model: Any, untrained: set[str]) -> None:
        from transformers import AutoFeatureExtractor

        super().__init__(folder, model, untrained)
        self.extractor = AutoFeatureExtractor.from_pretrained(folder, **NO_CODE)
        self.rate: int = self.extractor.sampling_rate

    def pooled(self, inputs: Sequence[np.ndarray]) -> Tensor:
        (clip,) = inputs
        clip = np.pad(clip, (0, max(0, round(SHORTEST_SECONDS * self.rate) - len(clip))))
        features = self.extractor(clip, sampling_rate=self.rate, return_tensors="pt")
        frames = self.model(**features.to(self.model.device)).last_hidden_state.float()

        # Whisper pads every clip to one length. The frames of that silence are left out.
        share = len(clip) / getattr(self.extractor, "n_samples", len(clip))
        return frames[:, : max(1, round(share * frames.shape[1]))].mean(1)


NETWORKS = {"text": TextNetwork, "images": ImageNetwork, "sound": SoundNetwork}


def has_bf16(device: str) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("amx_bf16") or capabilities.get("avx512_bf16"))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


@lru_cache(maxsize=1)
def load_network(
    name: str, folder: Path, revision: str, kind: Kind, device: str, what: str = "encoder"
) -> Any:
    """`revision` keeps a folder that has changed from being taken for the one in memory."""
    from transformers import AutoModel
    from transformers.utils import logging

    logging.set_verbosity_error()  # a classifier's head is left out on purpose
    logging.disable_progress_bar()
    try:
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
        return NETWORKS[kind](folder, encoder.to(device).eval(), untrained)
    except Exception as error:  # transformers and its readers of each file raise their own
        cause = " ".join(str(error).split()).partition(". ")[0][:300].rstrip(".")
        raise InputError(f"cannot use the {what} {name}: {cause}. Give another.") from None
