"""How a job takes each stage's steps: in which precision, and whether compiled or as a graph."""

from dataclasses import dataclass, field

from benchmark.plan.job import Job
from benchmark.train.compilation import CompileError, compiled_step
from benchmark.train.cuda_graphs import graph_stepper
from benchmark.train.loop import Step, StepFunction, as_step, step_function
from benchmark.train.precision import in_bf16
from methods import Method, Stage

LONG_STAGE = 40_000  # steps that repay compiling; no stage of a quick recipe has so many


def uses_graphs(job: Job) -> bool:
    return job.device != "cpu" and not job.eager


@dataclass
class Stepper:
    """Gives the loop each stage's step."""

    job: Job
    compiled: bool = False
    """Whether any stage has been."""
    notes: list[str] = field(default_factory=list)
    _failed: set[str] = field(default_factory=set)

    def __call__(self, method: Method, stage: Stage) -> Step:
        compiled = None
        if stage.static:
            if self.job.spec.precision == "bf16" and method.tf32:
                stage = in_bf16(stage)
            if self._compiles(stage):
                compiled = self._compile(method, stage)
            if uses_graphs(self.job):
                return graph_stepper(method, stage, compiled)
        return as_step(method, compiled or step_function(method, stage))

    def _compiles(self, stage: Stage) -> bool:
        if stage.name in self._failed:  # its later rounds would fail alike
            return False
        return stage.steps >= LONG_STAGE if self.job.compile is None else self.job.compile

    def _compile(self, method: Method, stage: Stage) -> StepFunction | None:
        try:
            function = compiled_step(method, stage)
        except CompileError as error:
            self._failed.add(stage.name)
            self.notes.append(f"stage {stage.name!r} is not compiled: {error}")
            return None
        self.compiled = True
        return function
