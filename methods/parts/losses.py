"""Loss terms that several methods share."""

import math

from torch import Tensor
from torch.nn import functional as F


def entropy(logits: Tensor) -> Tensor:
    """Of each row's softmax, in nats."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def log_marginal(logits: Tensor) -> Tensor:
    """The log of the batch's mean softmax."""
    return logits.log_softmax(1).logsumexp(0) - math.log(len(logits))


def consistency(logits: Tensor, other: Tensor) -> Tensor:
    """The squared gap between two softmaxes, as a mean over rows and classes."""
    return F.mse_loss(logits.softmax(1), other.softmax(1))


def as_real(logit: Tensor) -> Tensor:
    """mean -log D, from D's logit."""
    return F.softplus(-logit).mean()


def as_fake(logit: Tensor) -> Tensor:
    """mean -log(1 - D)."""
    return F.softplus(logit).mean()


def feature_matching(fake: Tensor, real: Tensor) -> Tensor:
    return F.mse_loss(fake.mean(0), real.mean(0))
