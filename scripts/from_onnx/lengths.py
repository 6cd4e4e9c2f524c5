"""Lengths that a model works out from its input's values, as a speech synthesiser does its number of frames."""

from typing import Any

import onnx

from .graph import Graph, Node

DEFAULT_LENGTH = 256  # three seconds of a vocoder's frames


def counts_to_a_reduction(graph: Graph, node: Node) -> bool:
    """A Range up to the sum or the largest of some values."""
    limit = graph.producers.get(node.input[1]) if node.op_type == "Range" else None
    while limit and limit.op_type in ("Cast", "Identity", "Reshape", "Squeeze"):
        limit = graph.producers.get(limit.input[0])
    return bool(limit and limit.op_type in ("ReduceMax", "ReduceSum"))


def find_open_length(graph: Graph) -> Node | None:
    """The first such Range for want of which a convolution has no shape."""
    wanted = {node.input[0] for node in graph.nodes if "Conv" in node.op_type}
    found = None
    for node in reversed(graph.nodes):
        if any(name in wanted and name not in graph.shapes for name in node.output):
            wanted.update(node.input)
            found = node if counts_to_a_reduction(graph, node) else found
    return found


def set_length(model: Any, node: Node, element: int, length: int) -> None:
    """Makes the node's result an input."""
    name = node.output[0]
    model.graph.node.remove(node)
    for stale in [info for info in model.graph.value_info if info.name == name]:
        model.graph.value_info.remove(stale)
    model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, [length]))
