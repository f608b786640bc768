"""How a job takes each stage's steps: in which precision, and whether compiled or as a graph."""

from dataclasses import dataclass

from benchmark.planning.job import Job
from benchmark.train.compilation import compiled_step
from benchmark.train.cuda_graphs import graph_stepper
from benchmark.train.loop import Step, as_step, eager_stepper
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

    def __call__(self, method: Method, stage: Stage) -> Step:
        if not stage.static:
            return eager_stepper(method, stage)
        float32 = None
        if self.job.spec.precision == "bf16" and method.tf32:
            stage, float32 = in_bf16(stage), stage

        compiled = None
        by_default = self.job.compile is None and stage.steps >= LONG_STAGE
        if self.job.compile or by_default:
            compiled = compiled_step(method, stage, float32)
            self.compiled = True
        if uses_graphs(self.job):
            return graph_stepper(method, stage, compiled)
        return as_step(method, compiled) if compiled else eager_stepper(method, stage)
