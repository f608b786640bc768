"""A static step, with its backward passes and updates, traced whole and compiled by Inductor.

torch.compile would break the step at each autograd.grad. These interfaces of torch are private, so
any failure is a CompileError, and the run goes on without compiling.
"""

import logging
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from benchmark.train.loop import StepFunction, StepOutput, as_step, eager_stepper, step_function
from benchmark.train.static import static_faults
from benchmark.train.step_check import restoring_state, try_steps
from methods import Method, Stage

OPTIONS = {
    "fallback_random": True,  # the eager step's draws, so that the two can be compared
    "compile_threads": 1,  # a run has one core
    "size_asserts": False,
}


class CompileError(RuntimeError):
    """The method must be built again: the steps that were tried may have left their mark on it."""


def compiled_step(method: Method, stage: Stage, float32: Stage | None = None) -> StepFunction:
    """The steps that it takes to trace and compare are all undone.

    With a stage in bf16 comes its `float32` form, which shows how much rounding is to be expected.
    """
    try:
        with restoring_state(method):
            if faults := static_faults(method, stage):
                raise ValueError(f"it is not static: {'; '.join(sorted(faults))}")
        expected = try_steps(method, eager_stepper(method, stage))
        exact = try_steps(method, eager_stepper(method, float32)) if float32 else None
        with restoring_state(method):
            function = _compile(step_function(method, stage), method.task.mean.device)
        if not try_steps(method, as_step(method, function)).matches(expected, exact):
            raise ValueError("its compiled steps do not match its eager ones")
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise CompileError(f"stage {stage.name!r} cannot be compiled: {cause}") from error
    return function


def _compile(step: StepFunction, device: torch.device) -> StepFunction:
    from torch import _inductor
    from torch.fx.experimental.proxy_tensor import make_fx

    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # it misses CUDA
    outputs: list[StepOutput] = []

    def values(progress: Tensor) -> list[Tensor]:
        outputs.append(step(progress))
        return [outputs[0].values]

    progress = torch.full((), 0.5, device=device)
    traced = make_fx(values, _decompositions())(progress)
    terms, _, diagnostics = outputs[0]
    traced, state = _lift_constants(traced)
    with torch.no_grad():
        compiled = _inductor.standalone_compile(
            traced,
            [progress, *state],
            dynamic_shapes="from_example_inputs",
            options={"config_patches": OPTIONS},
        )
    return lambda progress: StepOutput(terms, compiled(progress, *state)[0], diagnostics)


def _lift_constants(traced: GraphModule) -> tuple[GraphModule, list[Tensor]]:
    """Makes inputs of the parameters, buffers and data, and gives them.

    The graph then holds no values, so torch's cache has its code for every seed.
    """
    graph = traced.graph
    (last_input,) = graph.find_nodes(op="placeholder")
    inputs: dict[tuple[Any, ...], Node] = {}
    state: list[Tensor] = []
    for node in graph.find_nodes(op="get_attr"):
        tensor = attrgetter(str(node.target))(traced)
        memory = (tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype)
        if memory not in inputs:  # a parameter and its entry in a state_dict are one input
            with graph.inserting_after(last_input):
                last_input = inputs[memory] = graph.placeholder(f"state{len(state)}")
            state.append(tensor.detach())
        node.replace_all_uses_with(inputs[memory])
        graph.erase_node(node)
    return GraphModule({}, graph), state


def _decompositions() -> dict[Any, Any]:
    """Kernels that Inductor would call as they are, in operations that it can fuse."""
    aten = torch.ops.aten
    return {
        aten._fused_adam_.tensor_lr: lambda *state, **options: _adam(False, *state, **options),
        aten._fused_adamw_.tensor_lr: lambda *state, **options: _adam(True, *state, **options),
        aten._weight_norm_interface.default: _weight_norm,
        aten._weight_norm_interface_backward.default: _weight_norm_backward,
    }


def _adam(
    decoupled: bool,
    parameters: list[Tensor],
    grads: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    max_squares: list[Tensor],
    counts: list[Tensor],
    *,
    lr: Tensor,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    **_: Any,
) -> None:
    # An optimiser's parameters have all had the same number of updates.
    step_size = lr / (1 - beta1 ** counts[0])
    correction = (1 - beta2 ** counts[0]).rsqrt()

    # Stacking stores them. Otherwise Inductor would work out the schedule for every weight.
    step_size, correction, shrink = torch.stack([step_size, correction, 1 - lr * weight_decay])
    for parameter, grad, mean, square in zip(parameters, grads, means, squares, strict=True):
        if weight_decay and decoupled:
            parameter.mul_(shrink)
        elif weight_decay:
            grad = grad + weight_decay * parameter
        mean.mul_(beta1).add_((1 - beta1) * grad)
        square.mul_(beta2).add_((1 - beta2) * grad * grad)
        parameter.sub_(step_size * mean / (square.sqrt() * correction + eps))


def _sum_except(x: Tensor, dim: int) -> Tensor:
    return x.sum([d for d in range(x.dim()) if d != dim], keepdim=True)


def _weight_norm(direction: Tensor, scale: Tensor, dim: int = 0) -> tuple[Tensor, Tensor]:
    norm = _sum_except(direction * direction, dim).sqrt()
    return direction * (scale / norm), norm


def _weight_norm_backward(
    grad: Tensor, direction: Tensor, scale: Tensor, norm: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    grad_scale = _sum_except(grad * direction, dim) / norm
    return (scale / norm) * (grad - direction * (grad_scale / norm)), grad_scale
