"""Names the activation that reads a tensor. Exporters spell one in many ways, so it is known by its values."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .graph import Graph, Node, attributes

Array = Any

# Both sides of each bend, and far enough out to show any other bound.
POINTS = np.array([-1e4, -50, -7, -3.5, -2.5, -1, -0.3, 0.2, 0.9, 2.5, 3.5, 5.5, 7, 50, 1e4])
TOLERANCE = 2e-3  # constants may be f16
TRANSPARENT = {"Identity", "Dropout", "QuantizeLinear", "DequantizeLinear"}
erf = np.vectorize(math.erf)


def clip(x: Array, low: Array = None, high: Array = None, **bounds: float) -> Array:
    """The bounds were attributes before opset 11."""
    x = np.maximum(x, bounds.get("min", -math.inf) if low is None else low)
    return np.minimum(x, bounds.get("max", math.inf) if high is None else high)


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def hswish(x: Array) -> Array:
    return x * clip(x + 3, 0, 6) / 6


# Each takes the node's inputs and attributes.
ARITHMETIC: dict[str, Callable[..., Array]] = {
    "Add": np.add,
    "Cast": lambda x, **_: x,
    "Div": np.divide,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Sub": np.subtract,
    "Sum": np.add,
}
CURVES: dict[str, Callable[..., Array]] = {
    "Abs": np.abs,
    "Clip": clip,
    "Erf": erf,
    "Exp": np.exp,
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: clip(alpha * x + beta, 0, 1),
    "HardSwish": hswish,
    "Log": np.log,
    "Max": np.maximum,
    "Min": np.minimum,
    "Pow": np.power,
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: clip(x, 0),
    "Sigmoid": sigmoid,
    "Softplus": lambda x: np.logaddexp(0, x),
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
}

# The operator's own, and then those that it lacks.
ACTS: dict[str, Callable[[Array], Array]] = {
    "relu": CURVES["Relu"],
    "relu6": lambda x: clip(x, 0, 6),
    "sigmoid": sigmoid,
    "hswish": hswish,
}
FUNCTIONS = ACTS | {
    "Swish (SiLU)": lambda x: x * sigmoid(x),
    "GELU": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
}
OTHER_OPERATORS = {
    *("BiasGelu", "Celu", "Elu", "FastGelu", "Gelu", "LeakyRelu", "Mish", "PRelu", "QuickGelu", "Selu", "Shrink"),
    *("Softsign", "Swish", "ThresholdedRelu"),
}


def name_of_values(values: Array) -> str:
    """Empty when no known function gives these at POINTS."""
    with np.errstate(all="ignore"):
        fitting = (name for name, f in FUNCTIONS.items() if np.allclose(values, f(POINTS), TOLERANCE, TOLERANCE))
        return next(fitting, "")


def name_fused(operator: str, parameters: list[float]) -> str:
    """For the activation that ONNX Runtime has fused into a layer."""
    with np.errstate(all="ignore"):
        return (operator in CURVES and name_of_values(CURVES[operator](POINTS, *parameters))) or operator


def evaluate(graph: Graph, node: Node, known: dict[str, Array]) -> Array:
    """None unless the node works element by element on the known tensors and on scalar constants."""
    if node.op_type in TRANSPARENT:
        return known.get(node.input[0])
    function = ARITHMETIC.get(node.op_type) or CURVES.get(node.op_type)
    inputs = [known[name] if name in known else graph.scalar(name) for name in node.input]
    if not function or any(name and value is None for name, value in zip(node.input, inputs, strict=True)):
        return None
    if isinstance(function, np.ufunc) and len(inputs) != function.nin:
        return None
    with np.errstate(all="ignore"):
        return function(*inputs, **{key: value for key, value in attributes(node).items() if key != "consumed_inputs"})


def expressions(graph: Graph, tensor: str) -> Iterator[tuple[list[Node], Array]]:
    """Ever longer runs of such nodes whose result alone is read elsewhere, each with that result at POINTS."""
    known = {tensor: POINTS}
    nodes: list[Node] = []
    while True:
        readers = [node for name in known for node in graph.consumers[name] if node.output[0] not in known]
        results = ((node, evaluate(graph, node, known)) for node in readers)
        node, values = next((result for result in results if result[1] is not None), (None, None))
        if node is None:
            return
        nodes = [*nodes, node]
        inner = set(known)
        known[node.output[0]] = values
        if not inner & graph.outputs and all(n.output[0] in known for name in inner for n in graph.consumers[name]):
            yield nodes, values


def name_activation(graph: Graph, tensor: str) -> str:
    """One of ACTS, the name of another activation, or empty when none follows."""
    reader = graph.sole_consumer(tensor)
    if reader and reader.op_type in OTHER_OPERATORS:
        return str(reader.op_type)
    name = spelling = ""
    for nodes, values in expressions(graph, tensor):
        name = name_of_values(values) or name
        if not spelling and any(node.op_type in CURVES for node in nodes):
            spelling = "-".join(node.op_type for node in nodes if node.op_type not in TRANSPARENT)
    return name or spelling or ("Clip" if reader and reader.op_type == "Clip" else "")
