"""Steps that are taken and then undone, to compare a faster form of a step with the eager one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from benchmark.train.loop import Step, forked
from methods import Method

PROGRESS = (0.2, 0.55, 0.9)  # in the steps that are compared
TERMS_TOLERANCE = 0.01
CHANGE_TOLERANCE = 0.1  # Adam turns rounding in a gradient near zero into a full step


class TrialSteps(NamedTuple):
    terms: Tensor
    changed: list[bool]
    """Whether each tensor of the state has changed."""
    changes: list[Tensor]
    """The change of the parameters together, and then that of each module's buffers."""

    def matches(self, eager: "TrialSteps", float32: "TrialSteps | None" = None) -> bool:
        """If `eager` is in bf16, this may also differ from it by as much as `float32` does."""
        float32 = float32 or eager

        # A term's rounding is small by chance in some steps, so take its largest.
        by_step = (eager.terms - float32.terms).abs().tensor_split(len(PROGRESS))
        rounding = torch.stack(by_step).amax(0)
        allowed = TERMS_TOLERANCE * eager.terms.abs() + 1e-4 + rounding.repeat(len(PROGRESS))
        changes = zip(self.changes, eager.changes, float32.changes, strict=True)
        return (
            bool(((self.terms - eager.terms).abs() <= allowed).all())
            and self.changed == eager.changed
            and all(
                (ours - theirs).norm() <= CHANGE_TOLERANCE * theirs.norm() + (theirs - exact).norm()
                for ours, theirs, exact in changes
            )
        )


@contextmanager
def restoring_state(method: Method) -> Iterator[dict[str, Tensor]]:
    """Gives a copy of the state, to which it is set back afterwards, as is the random state."""
    state = method.state_dict()
    before = {name: tensor.clone() for name, tensor in state.items()}
    try:
        with forked(method.task.mean.device):
            yield before
    finally:
        for name, tensor in state.items():
            tensor.copy_(before[name])


def try_steps(method: Method, step: Step, leader: Step | None = None) -> TrialSteps:
    """With a `leader`, each step starts from the state that the leader's steps have reached.

    Training cannot then amplify one step's rounding, as it does in a convolutional network.
    """
    state = method.state_dict(keep_vars=True)
    changes = {name: torch.zeros_like(t, dtype=torch.float64) for name, t in state.items()}
    outputs = []
    with restoring_state(method):
        for at in PROGRESS:
            with restoring_state(method) as before:
                outputs.append(step(at))
                for name, tensor in state.items():
                    changes[name] += tensor.detach().double() - before[name].double()
            (leader or step)(at)

    # Apart, a large change to one module's buffers, or to a counter, cannot hide a wrong one.
    groups: dict[object, list[Tensor]] = {}
    for name, change in changes.items():
        module, is_counter = name.rpartition(".")[0], change.dim() == 0
        group = "parameters" if isinstance(state[name], nn.Parameter) else (module, is_counter)
        groups.setdefault(group, []).append(change.flatten())
    return TrialSteps(
        terms=torch.cat([output.values[: len(output.terms)] for output in outputs]),
        changed=torch.stack([change.any() for change in changes.values()]).tolist(),
        changes=[torch.cat(group) for group in groups.values()],
    )
