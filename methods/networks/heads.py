"""A classifier with further heads on its features, which are trained and averaged with it."""

from torch import nn

from methods.networks.classifier import Classifier
from methods.networks.layers import WeightNormLinear


def feature_width(classifier: Classifier) -> int:
    head = classifier.head
    weight = head.get_parameter("direction" if isinstance(head, WeightNormLinear) else "weight")
    return weight.shape[1]


class MultiHead(Classifier):
    def __init__(self, classifier: Classifier, **heads: nn.Module) -> None:
        super().__init__(classifier.trunk, classifier.trunk_width, classifier.top, classifier.head)
        self.heads = nn.ModuleDict(heads)
