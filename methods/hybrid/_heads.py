"""FixMatch's two forward passes, for the methods that have further heads."""

from collections.abc import Sequence

from torch import Tensor, nn

import methods
from methods.networks.heads import MultiHead, feature_width
from methods.training.fixmatch_base import MatchMethod


class MultiHeadMatch(MatchMethod):
    classifier: MultiHead

    def build_heads(self, width: int) -> dict[str, nn.Module]:
        """The further heads by name, each on `width` features."""
        raise NotImplementedError

    def build_classifier(self) -> MultiHead:
        classifier = super().build_classifier()
        return MultiHead(classifier, **self.build_heads(feature_width(classifier)))

    def weak_view_features(self, u: Tensor) -> Tensor:
        """The features of a(u), from a pass in eval mode, without gradient."""
        weak_view = self.weak_view(u)
        with methods.eval_no_grad(self.classifier):
            return self.classifier.features(weak_view)

    def training_features(self, x: Tensor, u: Tensor) -> Sequence[Tensor]:
        """The features of a(x) and of A(u), from one pass."""
        features = self.classifier.features_preaugmented(self.training_views(x, u))
        return features.split([len(x), len(u)])
