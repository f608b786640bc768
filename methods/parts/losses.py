"""Loss terms that several methods share."""

from torch import Tensor


def entropy(logits: Tensor) -> Tensor:
    """Of each row's softmax, in nats."""
    log_p = logits.log_softmax(-1)
    return -(log_p.exp() * log_p).sum(-1)
