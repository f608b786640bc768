"""A static step, with its backward passes and updates, traced whole, compiled and checked.

torch.compile would break the step at each autograd.grad. These interfaces of torch are private, so
any failure is a CompileError, and the run goes on without compiling.
"""

from benchmark.train.inductor import code_for
from benchmark.train.loop import Step, StepFunction, as_step, eager_stepper, step_function
from benchmark.train.python_state import python_state
from benchmark.train.static import static_faults
from benchmark.train.step_check import PROGRESS, restoring_state, try_steps
from benchmark.train.tracing import trace
from methods import Method, Stage

PYTHON_STATE = "it changes a counter, a list or another value on Python's side"


class CompileError(RuntimeError):
    """The method must be built again: the steps that were tried may have left their mark on it."""

    def __init__(self, message: str, stage: str = "") -> None:
        super().__init__(message)
        self.stage = stage


def compiled_step(method: Method, stage: Stage, float32: Stage | None = None) -> StepFunction:
    """The steps that it takes to trace and compare are all undone.

    With a stage in bf16 comes its `float32` form, which shows how much rounding is to be expected.
    """
    try:
        _require_static(method, stage)
        with restoring_state(method):
            traced = trace(step_function(method, stage), method.task.mean.device)
            function = traced.running(code_for(traced))
        if not _agrees(method, as_step(method, function), stage, float32):
            raise ValueError("its compiled steps do not match its eager ones")
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        message = f"stage {stage.name!r} cannot be compiled: {cause}"
        raise CompileError(message, stage.name) from error
    return function


def _agrees(method: Method, compiled: Step, stage: Stage, float32: Stage | None) -> bool:
    """Whether the compiled steps match the eager ones in a trial or, failing that, in two more.

    Now and then rounding tips a ReLU or the sign of a gradient, on one batch alone.
    """
    eager = eager_stepper(method, stage)

    def trial() -> bool:
        expected = try_steps(method, eager)
        exact = try_steps(method, eager_stepper(method, float32)) if float32 else None
        return try_steps(method, compiled, eager).matches(expected, exact)

    def next_trial() -> bool:
        for at in PROGRESS:  # past the last trial's batches
            eager(at)
        return trial()

    with restoring_state(method):
        return trial() or (next_trial() and next_trial())


def _require_static(method: Method, stage: Stage) -> None:
    before = python_state(method, stage)
    with restoring_state(method):
        faults = static_faults(method, stage)
    if python_state(method, stage) != before:
        faults.add(PYTHON_STATE)
    if faults:
        raise ValueError(f"it is not static: {'; '.join(sorted(faults))}")
