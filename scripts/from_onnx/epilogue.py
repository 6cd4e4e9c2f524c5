"""What follows a layer and fits the operator: a bias, then a residual add, then an activation."""

import math
from collections.abc import Iterable
from typing import Any

from .graph import Graph, Node, Shape, attributes, operand

ACTIVATIONS = {"Relu": "relu", "Sigmoid": "sigmoid", "HardSwish": "hswish"}
CLIPS: dict[tuple[float, ...], str] = {(0.0, 6.0): "relu6", (0.0, math.inf): "relu"}
OTHER_ACTIVATIONS = {
    "Celu",
    "Clip",
    "Elu",
    "Gelu",
    "HardSigmoid",
    "LeakyRelu",
    "Mish",
    "PRelu",
    "Selu",
    "Swish",
    "Tanh",
}
TRANSPARENT = {"Identity", "Dropout", "QuantizeLinear", "DequantizeLinear"}


class Epilogue:
    """Follows a layer's output for as long as nothing else reads it. `taken` has the sums that are some layer's z."""

    def __init__(self, graph: Graph, layer: Node, shape: Shape, channel_axis: int, taken: set[str]) -> None:
        self.graph, self.shape, self.channel_axis, self.taken = graph, shape, channel_axis, taken
        self.tensor: str = layer.output[0]
        self.bias, self.z, self.act = "none", False, "identity"
        self.left_out = ""  # an activation that the operator lacks

    def form_of(self, name: str) -> str:
        """How a tensor spreads over the output: by `channel`, in `full`, or in a way that no bias has."""
        shape = self.graph.shapes.get(name)
        if shape is None or len(shape) > len(self.shape):
            return ""
        shape = (1,) * (len(self.shape) - len(shape)) + shape
        if math.prod(shape) == shape[self.channel_axis]:
            return "channel"
        return "full" if shape == self.shape else ""

    def absorb(self, node: Node) -> bool:
        """Whether inference engines fold the node into the weights, or into the layer's bias or z."""
        if node.op_type in TRANSPARENT:
            return True
        if self.z:
            return False
        other = operand(node, 1 if node.input[0] == self.tensor else 0)
        form = self.form_of(other) if other in self.graph.constants else ""
        is_sum = node.op_type in ("Add", "Sum") and len(node.input) == 2 and other != self.tensor
        if node.op_type == "BatchNormalization" and self.channel_axis == 1:
            form = "channel"
        elif not is_sum:
            return node.op_type == "Mul" and form == "channel"
        if form:
            self.bias = "full" if self.bias == "full" else form
        elif self.graph.shapes.get(other) == self.shape and node.output[0] not in self.taken:
            self.z = True
            self.taken.add(node.output[0])
        return bool(form) or self.z

    def clip_bounds(self, node: Node) -> tuple[float, float]:
        def bound(name: str, place: int, default: float) -> float:
            if not operand(node, place):
                return float(attributes(node).get(name, default))
            value = self.graph.value(node.input[place])
            return math.nan if value is None else float(value.item())

        return bound("min", 1, -math.inf), bound("max", 2, math.inf)

    def gate(self) -> Node | None:
        """The f of x * f(x), which is how older opsets spell HardSwish and Swish."""
        readers = self.graph.consumers[self.tensor]
        if len(readers) != 2 or readers[0].op_type not in ("HardSigmoid", "Sigmoid") or readers[1].op_type != "Mul":
            return None
        return readers[0] if readers[0].output[0] in readers[1].input else None

    def name_activation(self, operator: str, clip_bounds: Iterable[float]) -> None:
        self.act = CLIPS.get(tuple(clip_bounds), "") if operator == "Clip" else ACTIVATIONS.get(operator, "")
        if not self.act:
            self.act, self.left_out = "identity", operator if operator in OTHER_ACTIVATIONS else ""

    def follow(self, given: dict[str, Any]) -> None:
        """`given` has the layer's attributes, where ONNX Runtime notes an activation that it has fused already."""
        if "activation" in given:
            self.name_activation(given["activation"].decode(), given.get("activation_params", ()))
            return
        while (node := self.graph.sole_consumer(self.tensor)) and self.absorb(node):
            self.tensor = node.output[0]
        if node:
            self.name_activation(node.op_type, self.clip_bounds(node) if node.op_type == "Clip" else ())
        elif gate := self.gate():
            alpha, beta = attributes(gate).get("alpha", 0.2), attributes(gate).get("beta", 0.5)
            is_hswish = gate.op_type == "HardSigmoid" and math.isclose(alpha, 1 / 6, rel_tol=1e-3) and beta == 0.5
            self.name_activation("HardSwish" if is_hswish else "Swish", ())
