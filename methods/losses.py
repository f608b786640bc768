"""Loss terms that several methods share."""

import math

from torch import Tensor
from torch.nn import functional as F


def entropy(logits: Tensor) -> Tensor:
    """The entropy of each example's softmax, in nats."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)


def log_marginal(logits: Tensor) -> Tensor:
    """The log of the batch's mean softmax."""
    return logits.log_softmax(1).logsumexp(0) - math.log(len(logits))


def labelled_term(outputs: Tensor, y: Tensor) -> dict[str, Tensor]:
    """The cross-entropy of logits or, where `y` is a measured target, the squared error."""
    if y.is_floating_point():
        return {"squared_error": F.mse_loss(outputs[:, 0], y)}
    return {"cross_entropy": F.cross_entropy(outputs, y)}


def consistency_loss(logits: Tensor, other: Tensor) -> Tensor:
    """The squared gap between two softmaxes, as a mean over examples and classes."""
    return F.mse_loss(logits.softmax(1), other.softmax(1))


def bce_real(logit: Tensor) -> Tensor:
    """Binary cross-entropy with the target 'real': mean -log D, from the discriminator's logit."""
    return F.softplus(-logit).mean()


def bce_fake(logit: Tensor) -> Tensor:
    """Binary cross-entropy with the target 'fake': mean -log(1 - D)."""
    return F.softplus(logit).mean()


def feature_matching(fake: Tensor, real: Tensor) -> Tensor:
    """The squared gap between two batches' mean features, as a mean over features."""
    return F.mse_loss(fake.mean(0), real.mean(0))


def sharpen(q: Tensor, temperature: float) -> Tensor:
    """The probabilities q^(1/T), normalised."""
    return (q.log() / temperature).softmax(1)


def masked_cross_entropy(logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """The mean of mask * H(target, p) over the whole batch, for hard or soft targets."""
    return (mask * F.cross_entropy(logits, targets, reduction="none")).mean()
