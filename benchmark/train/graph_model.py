"""A trained graph network's predictions for the nodes of a graph that is given anew."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from benchmark.data.graphs import both_ways
from benchmark.data.intake import Intake, Layout
from benchmark.data.own import links
from benchmark.data.own.load import reading
from benchmark.data.own.new_rows import new_rows
from benchmark.data.own.options import ReadOptions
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

    new = new_rows(x, intake, method.task.shape, replace(options, edges=None), progress)

    # The edges name the nodes by the rules of training.
    layout, table = intake.layout or Layout(columns=[], label=""), new.table
    id_column = (
        id_column or layout.id_column or (links.id_column(table, options) if table else None)
    )
    known = links.Known(len(new.x))
    if id_column:
        known = replace(known, ids=links.ids_of(*new.table_with(id_column)))
    elif table:
        others = [layout.label, *(rule.name for rule in intake.columns)]
        others = [match for name in others for match in table.matches(name)]
        known = replace(known, numberings=links.numberings(table, others, known.count))

    with reading(path := options.edges.expanduser()):
        edges, said = links.read_edges(path, known, options)
    for sentence in said:
        log.warning("%s", sentence)
    with evaluating(method):
        nodes = method.task.scale(torch.from_numpy(new.x))
        p = method.predict_nodes(nodes, torch.from_numpy(both_ways(edges)))
    return p.numpy(), new.names(id_column)
