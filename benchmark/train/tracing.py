"""A static step, with its backward passes and updates, as a graph that holds no values.

The state and the step's real numbers are inputs of the graph. So are its random draws and its
batches, which are made eagerly before each step. Runs that differ in these alone share code, and
no compiler can reorder the draws.
"""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, GraphModule, Node, map_arg
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._pytree import tree_map_only
from torch.utils.weak import WeakIdKeyDictionary

from benchmark.train.decompositions import decompositions
from benchmark.train.loop import StepFunction, StepOutput
from benchmark.train.static import EagerMode, written_by

aten = torch.ops.aten
DRAWS_LIKE = {aten.rand_like, aten.randn_like, aten.randint_like}
FILLS = {aten.bernoulli_, aten.exponential_, aten.normal_, aten.uniform_}
BLANKS = {aten.empty.memory_format, aten.empty_like.default, aten.new_empty.default}
GATHERS = {aten.index_select.default, aten.index.Tensor}
ARITHMETIC = {
    aten.add, aten.add_, aten.sub, aten.sub_, aten.rsub, aten.mul, aten.mul_, aten.div, aten.div_,
    aten.ge, aten.gt, aten.le, aten.lt, aten.clamp,
}  # fmt: skip
"""The operations whose real numbers become inputs."""

Code = Callable[..., Sequence[Tensor]]
"""A traced step's graph, or what a compiler makes of it."""


@dataclass(frozen=True)
class TracedStep:
    """A step in two parts: `graph` takes the progress, the `state` and what `draw` gives."""

    graph: GraphModule
    state: list[Tensor]
    draw: Callable[[], list[Tensor]]
    example: list[Tensor]
    """All the graph's inputs in one step."""
    output: StepOutput

    def digest(self) -> str:
        """A hash of all that its compiled code depends on."""
        homes = [_home(tensor) for tensor in self.example]
        inputs = [*map(homes.index, homes), *map(_layout, self.example)]
        return hashlib.sha256(f"{self.graph.code}{inputs}".encode()).hexdigest()[:32]

    def running(self, code: Code) -> StepFunction:
        state, draw, (terms, _, diagnostics) = self.state, self.draw, self.output
        return lambda progress: StepOutput(terms, code(progress, *state, *draw())[0], diagnostics)


def trace(step: StepFunction, device: torch.device) -> TracedStep:
    """Writes down one real step, which changes the method's state and the random state."""
    progress = torch.full((), 0.5, device=device)
    with _Tracer(progress) as tracer:
        output = step(progress)
    result, held = tracer.node_of(output.values), tracer.state
    held[tracer.table] = torch.tensor(tracer.numbers, dtype=torch.float32, device=device)

    early = _early_nodes(tracer)
    late = [node for node in tracer.graph.nodes if node.op != "placeholder" and node not in early]
    read = {result, *(source for node in late for source in node.all_input_nodes)}
    state, drawn = ([node for node in nodes if node in read] for nodes in (held, early))
    sources = [node for node in held if any(user in early for user in node.users)]

    # The graph writes to a copy of a draw, which spares the compiler storing it back.
    copied = [node for node in drawn if node.meta["home"] in tracer.written]
    graph = _module([tracer.progress, *state, *drawn], late, [result], copied)
    prologue = _module(sources, early, drawn).forward
    tensors, data = ([held[node] for node in nodes] for nodes in (state, sources))
    example = [progress, *tensors, *prologue(*data)]
    return TracedStep(graph, tensors, lambda: prologue(*data), example, output)


def _home(tensor: Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())


def _layout(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype, tensor.device


class _Tracer(EagerMode):
    """The operations of a step, as a graph. It needs no fake tensors, as torch's make_fx does."""

    def __init__(self, progress: Tensor) -> None:
        super().__init__()
        self.graph, self.decompositions = Graph(), decompositions()
        self.progress, self.table = map(self.graph.placeholder, ("progress", "numbers"))
        self.nodes = WeakIdKeyDictionary({progress: self.progress})
        self.state: dict[Node, Tensor] = {}
        self.by_memory: dict[tuple[Any, ...], Node] = {}
        self.numbers: list[float] = []
        self.written: set[StorageWeakRef] = set()

    def node_of(self, tensor: Tensor) -> Node:
        """The operation that made a tensor or, if the step did not make it, an input."""
        if tensor in self.nodes:
            return self.nodes[tensor]
        memory = _home(tensor), _layout(tensor)
        if memory not in self.by_memory:  # a parameter and its entry in a state_dict are one input
            node = self.by_memory[memory] = self.graph.placeholder("state")
            node.meta["home"], self.state[node] = _home(tensor), tensor.detach()
        return self.by_memory[memory]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in self.decompositions:
            with self:
                decomposed = self.decompositions[func](*args, **kwargs)
            if decomposed is not NotImplemented:
                return decomposed
        if func.namespace == "profiler":
            return func(*args, **kwargs)

        target, kind = func, func.overloadpacket
        given, named = tree_map_only(Tensor, self.node_of, (tuple(args), kwargs))
        if kind in DRAWS_LIKE or (kind in FILLS and given[0].target in BLANKS):
            given = self._blank(args[0]), *given[1:]  # so it waits for no value
        else:
            self.written.update(map(_home, written_by(func, args, kwargs)))
        if kind in ARITHMETIC and not kwargs and _is_real_arithmetic(kind, *args):
            target, given = kind.Tensor, tree_map_only(float, self._number, given)
        result = func(*args, **kwargs)
        self._bind(result, self.graph.call_function(target, given, named))
        return result

    def _blank(self, like: Tensor) -> Node:
        layout = list(like.shape), list(like.stride())
        options: dict[str, Any] = {"dtype": like.dtype, "device": like.device}
        return self.graph.call_function(aten.empty_strided.default, layout, options)

    def _number(self, value: float) -> Node:
        self.numbers.append(value)
        return self.graph.call_function(aten.select.int, (self.table, 0, len(self.numbers) - 1))

    def _bind(self, result: Any, node: Node) -> None:
        if isinstance(result, Tensor):
            self.nodes[result], node.meta["home"] = node, _home(result)
        elif isinstance(result, tuple | list):
            for place, part in enumerate(result):
                self._bind(part, self.graph.call_function(getitem, (node, place)))


def _is_real_arithmetic(kind: Any, x: Any, *others: Any) -> bool:
    """Whether it works in float32 on a tensor and Python floats, so that tensors can stand in."""
    numbers = [other for other in others if other is not None]
    is_binary = len(others) == 1 or kind is aten.clamp
    in_float32 = isinstance(x, Tensor) and x.dtype in (torch.float32, torch.bool)
    return is_binary and in_float32 and all(type(number) is float for number in numbers)


def _early_nodes(tracer: _Tracer) -> dict[Node, None]:
    """The draws and the gathers of data that can come before the step, with all that they need.

    Such a node reads nothing that the step writes. A draw that does, as from a network's
    probabilities, stays in the graph, and so do all later ones, to keep their order.
    """
    known, wanted, in_order = set(tracer.state), [], True
    for node in tracer.graph.nodes:
        if node.op == "placeholder":
            continue
        ready = all(
            source in known and source.meta.get("home") not in tracer.written
            for source in node.all_input_nodes
        )
        if is_draw := torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            ready = in_order = in_order and ready
        if ready:
            known.add(node)
            if is_draw or (node.target in GATHERS and node.args[0] in tracer.state):
                wanted.append(node)

    needed: set[Node] = set()
    while wanted:
        if (node := wanted.pop()) not in needed and node.op != "placeholder":
            needed.add(node)
            wanted += [*node.all_input_nodes, *(n for n in node.users if n.target is getitem)]
    return {node: None for node in tracer.graph.nodes if node in needed}


def _module(
    inputs: list[Node], nodes: Collection[Node], outputs: list[Node], copied: Collection[Node] = ()
) -> GraphModule:
    """A part of a graph on its own, with names that do not depend on the rest."""
    graph = Graph()
    new = {node: graph.placeholder(f"input{place}") for place, node in enumerate(inputs)}
    for node in copied:
        new[node] = graph.call_function(aten.clone.default, (new[node],))
    for node in nodes:
        args, kwargs = map_arg((node.args, node.kwargs), new.__getitem__)
        new[node] = graph.create_node(node.op, node.target, args, kwargs)
    graph.output([new[node] for node in outputs])
    return GraphModule({}, graph)
