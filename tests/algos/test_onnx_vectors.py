"""Outputs from elsewhere: ONNX's own test data for its four convolutions (Debian's libonnx-testdata)."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

DATA = Path("/usr/share/libonnx-testdata/data")
PATTERNS = ["node/test_*conv_with*", "node/test_*convinteger*", "node/test_qlinearconv", "*/test_Conv*"]
PATTERNS += ["*/test_*convtranspose*"]
FOLDERS = [folder for pattern in PATTERNS for folder in sorted(DATA.glob(pattern))]
ALWAYS_RUN = ("direct", "auto")
MAY_DECLINE = ("im2col", "winograd")


def load(folder):
    """The node, its inputs in order, and its output."""
    graph = onnx.load(folder / "model.onnx").graph
    files = folder / "test_data_set_0"
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for index, fed in enumerate(value for value in graph.input if value.name not in set(tensors)):
        tensors[fed.name] = onnx.load_tensor(files / f"input_{index}.pb")
    (node,) = graph.node
    inputs = [numpy_helper.to_array(tensors[name]) for name in node.input]
    return node, inputs, numpy_helper.to_array(onnx.load_tensor(files / "output_0.pb"))


def describe(node, src, weights, dst):
    given = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    transposed, rank = node.op_type == "ConvTranspose", src.ndim - 2
    text = f"{'deconv_' * transposed}g{given.get('group', 1)}mb{src.shape[0]}ic{src.shape[1]}oc{dst.shape[1]}"
    for axis, (side, far_pad) in enumerate([("d", "pk"), ("h", "pb"), ("w", "pr")][-rank:]):
        size, kernel, outputs = src.shape[2 + axis], weights.shape[2 + axis], dst.shape[2 + axis]
        stride, dilation = (given.get(name, [1] * rank)[axis] for name in ("strides", "dilations"))
        before, after = given.get("pads", [0] * 2 * rank)[axis::rank]
        if given.get("auto_pad") == b"SAME_LOWER":
            total = (outputs - 1) * stride + kernel - size
            before, after = total - total // 2, total // 2
        text += f"i{side}{size}k{side}{kernel}s{side}{stride}d{side}{dilation - 1}p{side}{before}"
        if transposed and ("output_shape" in given or "auto_pad" in given):  # here they change only the far end
            text += f"o{side}{outputs}"
        else:
            text += f"{far_pad}{after}op{side}{given.get('output_padding', [0] * rank)[axis]}"
    return text


def operands(node, inputs):
    """src, filter and bias as `run` takes them, and the flags for their types."""
    if inputs[0].dtype == np.float32:
        return inputs[0], inputs[1], next(iter(inputs[2:]), None), []
    if node.op_type == "ConvInteger":
        src, weights, src_zero = inputs
        return src, weights.astype(np.int8), None, ["--dtype", "u8", "--dst-dtype", "s32", "--src-zero-point", src_zero]
    src, src_scale, src_zero, weights, weight_scale, weight_zero, dst_scale, dst_zero = inputs
    # Our filter has no zero point, and the only weight here is -255 steps, which is -85 steps of three times the size.
    steps, remainder = np.divmod(weights.astype(int) - int(weight_zero[0]), 3)
    assert not remainder.any()
    flags = ["--dtype", "u8", "--src-scale", src_scale, "--src-zero-point", src_zero, "--dst-scale", dst_scale]
    flags += ["--dst-zero-point", dst_zero, "--filter-scale", 3 * weight_scale[0]]
    return src, steps.astype(np.int8), None, flags


def test_the_data_has_each_operator_and_rank():
    kinds = {(node.op_type, dst.ndim - 2) for node, _, dst in map(load, FOLDERS)}
    floats = {(operator, rank) for operator in ("Conv", "ConvTranspose") for rank in (1, 2, 3)}
    assert kinds == floats | {("ConvInteger", 2), ("QLinearConv", 2)}


def assert_gives_onnxs_output(convolve, folder, algos):
    node, inputs, expected = load(folder)
    src, weights, bias, flags = operands(node, inputs)
    flags += ["--case", describe(node, src, weights, expected), "--act", "identity"]
    flags += ["--bias", "none" if bias is None else "channel"]
    for algo in algos:
        got = convolve(algo, *flags, src=src, filter=weights, bias=bias, may_decline=algo in MAY_DECLINE)
        if got is not None:
            limit = 0 if src.dtype != np.float32 else (1e-6 if algo == "naive" else 2e-5) * np.abs(expected).max()
            got = np.frombuffer(got, expected.dtype).reshape(expected.shape)
            np.testing.assert_allclose(got, expected, rtol=0, atol=limit, err_msg=algo)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_reference(convolve, folder):
    assert_gives_onnxs_output(convolve, folder, ["naive"])


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_on_the_cpu(convolve, folder):
    assert_gives_onnxs_output(convolve, folder, ALWAYS_RUN + MAY_DECLINE)


@pytest.mark.parametrize(
    "folder", [folder for folder in FOLDERS if load(folder)[2].dtype != np.float32], ids=lambda folder: folder.name
)
def test_integers_through_opencl(convolve, needs, folder):
    needs("opencl.gemm")
    assert_gives_onnxs_output(convolve, folder, ["opencl.gemm"])
