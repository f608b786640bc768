"""A pretrained image model as a backbone to fine-tune.

The head takes the vector that the model would give as a frozen encoder. The model's own dropout, if
it has any, stays on in the noiseless passes of `vat` and `pseudo_label`.
"""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmark.data.encoders.hub import locate, require_extra
from benchmark.data.encoders.networks import VERSION, ImageNetwork, load_network
from benchmark.errors import InputError
from methods.networks.backbones import Pretrained, is_pretrained, pretrained_backbones

WHAT = "backbone"


class Features(nn.Module):
    """A model's vector, pooled as a frozen encoder's is, for colour images in [0, 1]."""

    mean: Tensor
    sd: Tensor

    def __init__(self, frozen: ImageNetwork, height: int, width: int) -> None:
        super().__init__()
        self.model: Any = copy.deepcopy(frozen.model)
        self.has_pooler, self.averages = frozen.has_pooler, frozen.averages
        for name, values in zip(("mean", "sd"), frozen.normalisation(), strict=True):
            self.register_buffer(name, torch.tensor(values).view(-1, 1, 1), persistent=False)

        # A transformer gets whole patches, and position embeddings that are resampled for them.
        inner = getattr(self.model, "timm_model", None)
        patch = getattr(getattr(inner, "patch_embed", self.model.config), "patch_size", 1)
        self.size = tuple((-(-np.array([height, width]) // patch) * patch).tolist())
        self.options = {}
        if "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters:
            self.options["interpolate_pos_encoding"] = True
        if resize := getattr(inner, "set_input_size", None):
            resize(img_size=self.size)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != self.size:
            x = F.interpolate(x, self.size, mode="bilinear")
        output = self.model(pixel_values=(x - self.mean) / self.sd, **self.options)
        return ImageNetwork.vector(output, self.has_pooler, self.averages)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy with each parameter's own learning rate, which torch would leave behind."""
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        for original, copied in zip(self.parameters(), twin.parameters(), strict=True):
            vars(copied).update(vars(original))
        return twin


def _build(
    name: str, load: Callable[[], ImageNetwork], height: int, width: int
) -> tuple[nn.Module, int]:
    frozen = load()
    try:
        with torch.random.fork_rng([]), torch.no_grad():
            network = Features(frozen, height, width).eval()
            features = network(torch.zeros(1, 3, height, width)).shape[1]
    except (AssertionError, RuntimeError, ValueError) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(
            f"the backbone {name} cannot take images of {height}x{width}: {cause}. "
            "Give the size that it was trained at, as in --image-size 224 or --set min_side=224."
        ) from None
    return network.train(), features


def open_backbone(name: str, revision: str | None = None, pooling: int = VERSION) -> str:
    """Lets methods build on a pretrained backbone, by default the latest, and gives its revision.

    Any other backbone has the empty revision, whatever its name. Stored weights give the version
    of the `pooling` that they trained with.
    """
    if revision == "" or not is_pretrained(name):
        return ""
    require_extra("transformers", name, what=WHAT)
    folder, found = locate(name, revision, WHAT)
    load = partial(load_network, name, folder, found, "images", "cpu", pooling, what=WHAT)
    load()  # refuses an unfit model
    pretrained_backbones[name] = Pretrained(partial(_build, name, load), found)
    return found
