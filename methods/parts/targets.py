"""A classifier's own predictions, as targets for its training."""

from torch import Tensor, nn

from methods.parts.backbones import Classifier
from methods.parts.layers import Noise, quiet


def noiseless(classifier: Classifier, x: Tensor) -> Tensor:
    """Logits without noise or augmentation, normalised in training by the batch's own statistics.

    The running statistics are those of noisy or augmented rows. Targets made with them are biased
    towards some classes, and training on such targets merges classes.
    """
    noises = nn.ModuleList(layer for layer in classifier.modules() if isinstance(layer, Noise))
    with quiet(noises.train(classifier.training)):
        return classifier.unaugmented(x)
