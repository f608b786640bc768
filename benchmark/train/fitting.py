"""One method trained on all of a dataset's labels, in this process, with nothing stored."""

from benchmark.data.dataset import Dataset
from benchmark.data.splits import available_labels
from benchmark.errors import InputError
from benchmark.planning.grid import Planner
from benchmark.storage.records import Declined
from benchmark.suite.model import Suite
from benchmark.train.build import conditions, set_up
from benchmark.train.loop import TrainState, train
from benchmark.train.packing import Packed, pack
from benchmark.util.names import look_up
from methods.registry import registered


def fit(suite: Suite, dataset: Dataset) -> Packed:
    planner = Planner(suite)
    look_up(",".join(suite.methods), registered(), "method")  # one method, and not a family
    run = next(planner.runs(dataset, available_labels(dataset, "test")))
    if isinstance(run, Declined):
        raise InputError(f"{run.method} declines: {run.reason}. Choose another method or backbone.")
    with conditions(run):
        method, data = set_up(run)
        keys = list(method.state_dict())
        for _ in train(method, method.stages(data), TrainState()):
            pass
    return pack(method, keys)
