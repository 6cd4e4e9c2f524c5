"""OpenVINO: a layer whose inputs and output are channels-last, which its CPU plug-in takes without a reorder."""

import functools
import math
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import convbias
from convbias.peers.runtime import EPILOGUE, Array, Run, axes_of, rebinding, require_whole_cpu

# Importing its model converter sends telemetry. The package does without one that cannot be imported.
CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(CONVERTER, None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

TYPES = {"f32": ov.Type.f32, "f16": ov.Type.f16, "bf16": ov.Type.bf16}
CAPABILITIES = {"f32": "FP32", "f16": "FP16", "bf16": "BF16"}
ENDS = ("Input", "Output", "Const", "Reorder", "Reshape")  # in nhwc the last two only rename the axes


def tensor_over(array: Array, shape: list[int], dtype: str) -> Any:
    return ov.Tensor(array.reshape(-1).view(np.uint8), ov.Shape(shape), TYPES[dtype])


def constant(array: Array, shape: list[int], layer: convbias.Layer) -> Any:
    return ov.op.Constant(tensor_over(array.copy(), shape, layer.dtype), shared_memory=False)


def convolve(src: Any, layer: convbias.Layer, filter: Array) -> Any:
    axes, is_grouped = axes_of(layer), layer.groups > 1
    outer, inner = filter.shape[:2]
    weights = constant(filter, [layer.groups] * is_grouped + [outer // layer.groups, inner, *axes.kernel], layer)
    geometry = {"pads_begin": axes.pads_before, "pads_end": axes.pads_after, "dilations": axes.dilations}
    if layer.transposed:
        backward = ops.group_convolution_backprop_data if is_grouped else ops.convolution_backprop_data
        return backward(src, weights, axes.strides, output_padding=axes.output_pads, **geometry)
    return (ops.group_convolution if is_grouped else ops.convolution)(src, weights, axes.strides, **geometry)


def activate(x: Any, layer: convbias.Layer) -> Any:
    activations = {
        "identity": lambda x: x,
        "relu": ops.relu,
        "relu6": lambda x: ops.clamp(x, 0, 6),
        "sigmoid": ops.sigmoid,
        "hswish": ops.hswish,
        "silu": lambda x: ops.swish(x, ops.constant(1, TYPES[layer.dtype])),
        "gelu": lambda x: ops.gelu(x, "erf"),
        "gelu_tanh": lambda x: ops.gelu(x, "tanh"),
        "tanh": ops.tanh,
        "leaky_relu": lambda x: ops.prelu(x, ops.constant([layer.act_alpha], TYPES[layer.dtype])),
    }
    return activations[layer.act](x)


def model_of(layer: convbias.Layer, filter: Array, bias: Array) -> Any:
    """A full bias and z are added to the flattened result, in one pass. Fused into the convolution, the sum would be
    made in place, in a tensor that OpenVINO then transposes twice to reach dst."""
    rank = len(layer.src_shape)
    order = [0, *range(2, rank), 1] if layer.format == "nhwc" else list(range(rank))
    src = ops.parameter(list(layer.src_shape), TYPES[layer.dtype])
    z = ops.parameter([math.prod(layer.dst_shape)], TYPES[layer.dtype])
    x = convolve(ops.transpose(src, np.argsort(order)), layer, filter)
    if layer.bias == "channel":
        x = ops.add(x, constant(bias, [1, layer.oc] + [1] * (rank - 2), layer))
    is_act_fused = layer.bias != "full" and layer.z != "yes"
    x = ops.transpose(activate(x, layer) if is_act_fused else x, order)
    if layer.bias == "full" or layer.z:
        x = ops.reshape(x, [-1], special_zero=False)
    if layer.bias == "full":
        x = ops.add(x, constant(bias.transpose(order), [bias.size], layer))
    if layer.z == "yes":
        x = ops.add(x, z)
    if not is_act_fused:
        x = activate(x, layer)
    if layer.z == "after":
        x = ops.add(x, z)
    return ov.Model([x], [src, z] if layer.z else [src])


def call_of(request: Any) -> Callable[[], object]:
    """The base class's call skips the sorting of arguments in Python. The flags share dst, and decode no strings."""
    return functools.partial(super(ov.InferRequest, request).infer, {}, True, False)


@functools.cache
def empty_request(core: Any) -> Callable[[], object]:
    parameter = ops.parameter([1], np.float32)
    compiled = core.compile_model(ov.Model([ops.relu(parameter)], [parameter]), "CPU", settings_for(1, "f32"))
    return call_of(compiled.create_infer_request())


@functools.cache
def core() -> Any:
    """It counts the CPUs of the thread that first uses it, and never runs more threads than that."""
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()))
    try:
        started = ov.Core()
        empty_request(started)
        return started
    finally:
        os.sched_setaffinity(0, pinned)


def settings_for(threads: int, dtype: str) -> dict[str, Any]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # or it would run no more threads than there are cores
        "ENABLE_CPU_PINNING": False,  # it would pick CPUs of its own
        "INFERENCE_PRECISION_HINT": dtype,
    }


def steps_of(compiled: Any) -> list[str]:
    """The convolution's kernel, and whatever is not fused into it."""
    nodes = [node.get_rt_info() for node in compiled.get_runtime_model().get_ordered_ops()]
    named = [(node["layerType"].astype(str), node["primitiveType"].astype(str)) for node in nodes]
    return [kernel if "volution" in kind else kind for kind, kernel in named if kind not in ENDS]


@convbias.kernel(
    name="openvino",
    format=["nhwc", "nchw"],
    dtypes=list(TYPES),
    takes=f"{EPILOGUE} depth transposed",
    library=f"OpenVINO {ov.__version__.split('-')[0]}",
)
def prepare(layer: convbias.Layer, filter: Array, bias: Array) -> Run:
    """OpenVINO's CPU plug-in, with one stream"""
    require_whole_cpu(layer)
    if CAPABILITIES[layer.dtype] not in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise convbias.Decline(f"needs a CPU on which OpenVINO computes in {layer.dtype}")
    compiled = core().compile_model(model_of(layer, filter, bias), "CPU", settings_for(layer.threads, layer.dtype))
    if (granted := compiled.get_property("INFERENCE_NUM_THREADS")) != layer.threads:
        raise convbias.Decline(f"needs at most {granted} threads, which is all that OpenVINO grants here")
    layer.variant = "+".join(steps_of(compiled))
    request = compiled.create_infer_request()
    ports = [compiled.output(), *compiled.inputs]

    def bind(src: Array, z: Array, dst: Array) -> Callable[[], object]:
        for port, array in zip(ports, (dst, src, z), strict=False):
            request.set_tensor(port, tensor_over(array, list(port.shape), layer.dtype))
        return call_of(request)

    run = rebinding(bind)
    run.empty_request = empty_request(core())  # type: ignore[attr-defined]
    return run
