"""A graph's convolutions and matrix products as cases, and the account of all that did not become one."""

import math
from collections import Counter
from typing import NamedTuple

import onnx

from .epilogue import Epilogue
from .graph import Graph, ModelError, Node, Shape, attributes, nested_nodes, operand

Type = onnx.TensorProto
DTYPES = {Type.FLOAT: "f32", Type.FLOAT16: "f16", Type.BFLOAT16: "bf16", Type.INT8: "s8", Type.UINT8: "u8"}
# Their results hold only values of their first input, or padding, so an engine runs them on the stored integers.
MOVERS = {
    *("Cast", "DepthToSpace", "Dropout", "Expand", "Flatten", "Gather", "Identity", "MaxPool", "Pad", "Reshape"),
    *("Resize", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
}


class Places(NamedTuple):
    """Where an operator has these among its inputs."""

    weights: int
    bias: int | None = None


LAYERS = {
    "Conv": Places(1, 2),
    "ConvInteger": Places(1),
    "QLinearConv": Places(3, 8),
    "Gemm": Places(1, 2),
    "MatMul": Places(1),
    "MatMulInteger": Places(1),
    "QLinearMatMul": Places(3),
}


class Case(NamedTuple):
    n: int = 1
    ic: int = 1
    ih: int = 1
    iw: int = 1
    oc: int = 1
    kh: int = 1
    kw: int = 1
    groups: int = 1
    stride_h: int = 1
    stride_w: int = 1
    pad_top: int = 0
    pad_left: int = 0
    pad_bottom: int = 0
    pad_right: int = 0
    dilation_h: int = 1
    dilation_w: int = 1
    dtype: str = ""
    dst_dtype: str = ""
    bias: str = ""
    z: str = ""
    act: str = ""
    caveat: str = ""


class SkipError(Exception):
    """The node gives no case, for this reason."""


def name_of(node: Node) -> str:
    return str(node.name or node.output[0])


def type_name(element: int) -> str:
    return str(Type.DataType.Name(element)).lower() if element in Type.DataType.values() else f"type {element}"


def does_products(node: Node) -> bool:
    return any(part in node.op_type for part in ("Conv", "Gemm", "MatMul", "Einsum", "Attention", "LSTM", "GRU", "RNN"))


def same_padding(size: int, span: int, stride: int, auto_pad: bytes) -> tuple[int, int]:
    total = max(0, (size - 1) // stride * stride + span - size)
    before = total // 2 if auto_pad == b"SAME_UPPER" else total - total // 2
    return before, total - before


def convolution(node: Node, src: Shape, weights: Shape) -> tuple[Case, Shape]:
    """The case, and its output's shape."""
    given = attributes(node)
    groups, strides, dilations = given.get("group", 1), given.get("strides", [1, 1]), given.get("dilations", [1, 1])
    auto_pad = given.get("auto_pad", b"NOTSET")
    pads = [0] * 4 if auto_pad == b"VALID" else given.get("pads", [0] * 4)
    if (len(src), len(strides), len(dilations), len(pads)) != (4, 2, 2, 4) or min(groups, *strides, *dilations) < 1:
        raise ModelError(f"{name_of(node)!r} has an input rank, group, strides, dilations or pads that are not valid")
    if min(pads) < 0:
        raise SkipError("negative padding")
    if src[1] != weights[1] * groups or weights[0] % groups:
        raise ModelError(f"{name_of(node)!r} gets {src[1]} channels, and has weights {weights} in {groups} group(s)")
    dst = [src[0], weights[0]]
    for axis, (size, kernel) in enumerate(zip(src[2:], weights[2:], strict=True)):
        span = (kernel - 1) * dilations[axis] + 1
        if auto_pad.startswith(b"SAME"):
            pads[axis::2] = same_padding(size, span, strides[axis], auto_pad)
        dst.append((size + sum(pads[axis::2]) - span) // strides[axis] + 1)
    if min(dst) < 1:
        raise ModelError(f"{name_of(node)!r} has a kernel larger than its padded input, {src[2]}x{src[3]}")
    return Case._make([*src, weights[0], *weights[2:], groups, *strides, *pads, *dilations, *[""] * 6]), tuple(dst)


def product(src: Shape, weights: Shape, dst: Shape) -> Case:
    """For src of [..., M, K] and weights of [..., K, N]. Leading sizes that only src has join M."""
    *batch, k, n = weights if len(weights) > 1 else (*weights, 1)
    if src[-1] != k:
        raise SkipError("whose weights are for another input size")
    groups = math.prod(batch)
    return Case(ic=groups * k, iw=math.prod(dst) // (groups * n), oc=groups * n, groups=groups)


def transposed(shape: Shape, is_wanted: bool) -> Shape:
    return (*shape[:-2], *shape[:-3:-1]) if is_wanted else shape


class Layers:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.counts: Counter[Case] = Counter()
        self.names: dict[Case, str] = {}  # of the first layer of each case
        self.skipped: Counter[str] = Counter()
        self.taken_sums: set[str] = set()
        for node in graph.nodes:
            self.skipped.update("inside If, Loop or Scan" for inner in nested_nodes(node) if does_products(inner))
            if not does_products(node):
                continue
            try:
                case = self.read(node)
            except SkipError as reason:
                self.skipped[str(reason)] += 1
            else:
                self.counts[case] += 1
                self.names.setdefault(case, name_of(node))

    def shape(self, name: str) -> Shape:
        if name in self.graph.misfits:
            raise SkipError("after a Reshape that is fixed for another input size")
        if not self.graph.shapes.get(name):
            raise SkipError("whose shapes cannot be inferred")
        return self.graph.shapes[name]

    def dequantised_type(self, name: str) -> int | None:
        """The type from which DequantizeLinear made this tensor's values."""
        node = self.graph.producers.get(name)
        while node and node.op_type in MOVERS:
            node = self.graph.producers.get(node.input[0])
        if node and node.op_type == "Concat":
            types = set(map(self.dequantised_type, node.input))
            return types.pop() if len(types) == 1 else None
        return self.graph.types.get(node.input[0]) if node and node.op_type == "DequantizeLinear" else None

    def with_types(self, case: Case, src: str, weights: str) -> Case:
        """A float layer between DequantizeLinear nodes runs on their integers."""
        stored_src, stored_weights = self.dequantised_type(src), self.dequantised_type(weights)
        element = stored_src if stored_src and stored_weights else self.graph.types.get(src, Type.UNDEFINED)
        if element not in DTYPES:
            raise SkipError(f"of unsupported type {type_name(element)}")
        ours = Type.INT8 if element == Type.UINT8 else element
        theirs = stored_weights or self.graph.types.get(weights) or ours
        caveat = f"with {DTYPES[ours]} weights instead of {type_name(theirs)}" if theirs != ours else ""
        return case._replace(dtype=DTYPES[element], caveat=caveat)

    def read(self, node: Node) -> Case:
        if node.op_type == "ConvTranspose":
            raise SkipError("transposed")
        if node.op_type not in LAYERS or node.domain not in ("", "ai.onnx"):
            raise SkipError(repr(f"{node.domain}.{node.op_type}".lstrip("."))[1:-1])
        src, weights = operand(node, 0), operand(node, LAYERS[node.op_type].weights)
        if "Conv" in node.op_type:
            if len(self.shape(weights)) != 4:
                raise SkipError(f"{len(self.shape(weights)) - 2}-D")
            case, dst = convolution(node, self.shape(src), self.shape(weights))
            return self.finish(node, self.with_types(case, src, weights), dst, 1)

        given = attributes(node)
        flips = [bool(given.get("transA")), bool(given.get("transB"))]
        is_swapped = weights not in self.graph.constants
        if is_swapped:  # W x is the transpose of x' W'
            src, weights, flips = weights, src, [not flips[1], not flips[0]]
        if weights not in self.graph.constants:
            raise SkipError("matrix products without constant weights")
        shapes = transposed(self.shape(src), flips[0]), transposed(self.shape(weights), flips[1])
        dst = self.shape(node.output[0])
        case = self.with_types(product(*shapes, dst), src, weights)
        return self.finish(node, case, dst, max(0, len(dst) - 1 - is_swapped))

    def finish(self, node: Node, case: Case, dst: Shape, channel_axis: int) -> Case:
        epilogue = Epilogue(self.graph, node, dst, channel_axis, self.taken_sums)
        place = LAYERS[node.op_type].bias
        if place and operand(node, place):
            epilogue.bias = "channel" if "Conv" in node.op_type else epilogue.form_of(node.input[place]) or "full"
        epilogue.z = node.op_type == "Conv" and bool(operand(node, 3))  # ONNX Runtime's FusedConv
        epilogue.follow(attributes(node))
        keeps_sums = epilogue.gives_sums and epilogue.act in ("identity", "relu")
        caveats = [case.caveat, epilogue.left_out and f"without the {epilogue.left_out} that follows"]
        dst_dtype = "s32" if keeps_sums else case.dtype
        if epilogue.is_cast:
            caveats.append(f"with dst in {dst_dtype} instead of a float type")
        return case._replace(
            caveat="; ".join(filter(None, caveats)),
            dst_dtype=dst_dtype,
            bias=epilogue.bias,
            z="yes" if epilogue.z else "no",
            act=epilogue.act,
        )
