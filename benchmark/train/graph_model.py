"""A trained graph network's predictions for the nodes of a graph that is given anew."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmark.data.graphs import both_ways
from benchmark.data.intake import Intake
from benchmark.data.own.links import Known, ids_of, read_edges
from benchmark.data.own.load import reading
from benchmark.data.own.new_rows import new_rows
from benchmark.data.own.options import ReadOptions
from benchmark.data.own.tables import Table
from benchmark.errors import InputError
from benchmark.train.loop import evaluating
from methods import Method
from methods.graph._nodes import NodeMethod

log = logging.getLogger("benchmark")


def predict_graph(
    method: Method,
    intake: Intake,
    x: Any,
    options: ReadOptions,
    id_column: str | None,
    progress: bool,
) -> tuple[np.ndarray, dict[str, list[Any]]]:
    """The probabilities, and the columns that name the nodes."""
    if not isinstance(method, NodeMethod):
        raise InputError(
            f"{method.name} labels only the graph that it ran on. Run it on the new graph, and "
            "read training_rows.csv in the run's folder."
        )
    if not options.edges:
        raise InputError(f"{method.name} was trained on a graph. Give these nodes' --edges too.")

    id_column = id_column or (intake.layout.id_column if intake.layout else None)
    for_nodes = replace(options, edges=None)
    stored, extra = new_rows(x, intake, method.task.shape, for_nodes, progress, id_column)
    ids: tuple[str, ...] = ()
    if id_column:
        source = str(x) if isinstance(x, str | Path) else "the table"
        cells = pd.DataFrame({id_column: pd.Series([*extra.values()][-1], dtype=object)})
        ids = ids_of(Table(source, cells), id_column)

    with reading(path := options.edges.expanduser()):
        edges, said = read_edges(path, Known(len(stored), ids), options)
    for sentence in said:
        log.warning("%s", sentence)
    with evaluating(method):
        nodes = method.task.scale(torch.from_numpy(stored))
        return method.predict_nodes(nodes, torch.from_numpy(both_ways(edges))).numpy(), extra
