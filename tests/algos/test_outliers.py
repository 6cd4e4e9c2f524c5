"""The GPU back ends on data that is not tame, through `run`. test_outliers.c does the same for the CPU."""

import math

import numpy as np
import pytest

LIMITS = {"f32": 2e-4, "f16": 4e-3, "bf16": 3e-2}
ACTS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "hswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
    "gelu_tanh": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "tanh": np.tanh,
    "leaky_relu": lambda x: np.where(x < 0, 0.01 * x, x),
}

# Groups, input channels, image size, output channels and kernel size.
DENSE = (1, 21, 9, 19, 3)
WHOLE_ROWS = (1, 64, 7, 64, 3)
DEEP = (1, 256, 12, 10, 3)
FIRST = (1, 3, 12, 16, 3)
POINTWISE = (1, 24, 1, 21, 1)
NARROW = (6, 24, 7, 24, 3)
DEPTHWISE = (5, 5, 11, 5, 7)
PAIRED = (1, 64, 18, 136, 3)


@pytest.fixture(autouse=True)
def _compile_each_program_once(monkeypatch, tmp_path):
    monkeypatch.setenv("CONVBIAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")


def stored(values, dtype):
    if dtype == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    return values.astype({"f32": "f4", "f16": "f2"}[dtype])


def real(array):
    return ((array.astype("u4") << 16).view("f4") if array.dtype == "u2" else array).astype("f8")


def noise(layer, images):
    groups, ic, size, oc, kernel = layer
    random = np.random.default_rng(13)
    weights = random.normal(size=(oc, ic // groups, kernel, kernel))
    return random.normal(size=(images, ic, size, size)), weights / np.sqrt(weights[0].size)


def sums_of(src, weights):
    oc, group_ic, kernel, _ = weights.shape
    images, ic, size, _ = src.shape
    padded = np.pad(src, [(0, 0), (0, 0), (kernel // 2,) * 2, (kernel // 2,) * 2])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), axis=(2, 3))
    windows = windows.reshape(images, ic // group_ic, group_ic, size, size, kernel, kernel)
    grouped = weights.reshape(ic // group_ic, -1, group_ic, kernel, kernel)
    return np.einsum("ngcyxij,gocij->ngoyx", windows, grouped, optimize=True).reshape(images, oc, size, size)


@pytest.fixture
def checked(convolve, needs):
    """Gives dst, once each output is right, or is not finite in an image that is not."""

    def run(contestant, dtype, act, src, weights):
        needs(contestant)
        (images, ic, size, _), (oc, group_ic, kernel, _) = src.shape, weights.shape
        case = f"g{ic // group_ic}mb{images}ic{ic}ih{size}oc{oc}kh{kernel}ph{kernel // 2}"
        src, weights = stored(src, dtype), stored(weights, dtype)
        dst = convolve(contestant, "--case", case, "--dtype", dtype, "--act", act, src=src, filter=weights)
        with np.errstate(all="ignore"):
            sums = sums_of(real(src), real(weights))
            expected, got = ACTS[act](sums), real(np.frombuffer(dst, src.dtype)).reshape(sums.shape)
            scale = np.sqrt(np.mean(sums[np.isfinite(sums)] ** 2)) / (4 if act == "sigmoid" else 1)
            limit = LIMITS["f16" if "tf32" in contestant else dtype]
            is_right = abs(got - expected) / np.maximum(abs(expected), scale) <= limit
        may_spread = ~np.isfinite(real(src)).all(axis=(1, 2, 3), keepdims=True)
        assert np.argwhere(~(is_right | (may_spread & ~np.isfinite(got))))[:5].tolist() == []
        return got

    return run


@pytest.mark.parametrize(
    ("contestant", "dtype", "act", "layer"),
    [
        ("opencl.direct", "f32", "relu", DENSE),
        ("opencl.direct:memory=image", "f32", "sigmoid", DEPTHWISE),
        ("opencl.gemm", "f16", "relu6", DENSE),
        ("gles.direct", "f32", "relu", DENSE),
        ("gles.direct", "f16", "relu6", DEPTHWISE),
        ("gles.direct", "f32", "sigmoid", POINTWISE),
        ("gles.direct", "f32", "hswish", NARROW),
        ("cuda.auto", "f32", "relu", POINTWISE),
        ("cuda.direct", "f32", "relu6", DEPTHWISE),
        ("cuda.direct:acc=f16,kernel=fma", "f16", "relu", (8, 8, 5, 8, 1)),
        ("cuda.direct:kernel=toeplitz", "f16", "relu", DEPTHWISE),
        ("cuda.direct:kernel=mma", "bf16", "relu", NARROW),
        ("cuda.direct:kernel=mma", "f16", "sigmoid", FIRST),
        ("cuda.gemm", "f32", "hswish", DENSE),
        ("cuda.gemm", "bf16", "relu6", DENSE),
        ("cuda.gemm", "f16", "relu", FIRST),
        ("cuda.gemm:reuse=row", "f16", "relu", WHOLE_ROWS),
        ("cuda.gemm:path=mma", "f16", "relu", DENSE),
        ("cuda.gemm:math=tf32", "f32", "relu", POINTWISE),
        ("cuda.winograd:tile=4", "f32", "relu", DENSE),
        ("cuda.winograd:tile=2", "f32", "relu6", NARROW),
    ],
)
def test_a_bad_image_is_right_or_not_finite_and_leaves_the_others_alone(checked, contestant, dtype, act, layer):
    check_bad_images(checked, contestant, dtype, act, layer)


def test_subnormal_weights_keep_the_limit(checked):
    src, weights = noise(DEEP, images=2)
    checked("cuda.winograd:tile=4", "f32", "identity", src * 1e15, weights * 1e-38)


def test_a_large_value_that_no_output_uses_leaves_them_right(checked):
    src, weights = noise(DEEP, images=1)
    weights[:, :, 2, :] = 0
    weights[:, :, 1, 1:] = 0
    src[0, :, -1, -1] = 1e9
    checked("cuda.winograd:tile=4", "f32", "identity", src, weights)


def check_bad_images(checked, contestant, dtype, act, layer):
    src, weights = noise(layer, images=7)
    clean = checked(contestant, dtype, act, src, weights)
    src[1] = np.nan
    src[3].flat[[0, src[3].size // 2, -1]] = [np.inf, -np.inf, np.inf]
    src[5].flat[src[5].size // 3] = -np.nan
    assert np.array_equal(checked(contestant, dtype, act, src, weights)[::2], clean[::2])


@pytest.mark.parametrize("contestant", ["cuda.auto", "cuda.winograd:tile=4", "cuda.winograd:tile=2"])
def test_outliers_keep_the_limit(checked, contestant):
    src, weights = noise(DEEP, images=96)
    clean = checked(contestant, "f32", "identity", src, weights)
    for place, factor in [(np.s_[0, 5, 6], 1e6), (np.s_[:, 4:7, 5:8], 100), (np.s_[:], 1000)]:
        spoiled = src.copy()
        spoiled[1][place] *= factor
        assert np.array_equal(checked(contestant, "f32", "identity", spoiled, weights)[2:], clean[2:])
    weights[3, 0, 1, 1] = 1e4
    checked(contestant, "f32", "identity", src, weights)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_pairs_of_rows_keep_the_limit_beside_bad_images_and_outliers(checked, hopper, dtype):
    check_bad_images(checked, "cuda.pairs", dtype, "relu", PAIRED)
    src, weights = noise(PAIRED, images=24)
    weights[:, 0, 1] = 0  # where only Winograd's rounding sees the outlier
    clean = checked("cuda.pairs", dtype, "identity", src, weights)
    rows = [(np.s_[0, row, column], 3e3) for row, column in [(0, 0), (7, 17), (8, 3), (17, 17)]]
    for place, factor in [*rows, (np.s_[:, 4:7, 5:8], 30), (np.s_[:], 100)]:
        spoiled = src.copy()
        spoiled[1][place] = np.abs(spoiled[1][place]).clip(1, 4) * factor
        assert np.array_equal(checked("cuda.pairs", dtype, "identity", spoiled, weights)[2:], clean[2:])


def test_pairs_of_rows_keep_the_limit_with_any_filter_and_in_the_whole_range(checked, hopper):
    src, weights = noise(PAIRED, images=4)
    one_loud_output, one_loud_input = weights.copy(), weights.copy()
    one_loud_output[3] *= 30
    one_loud_input[:, 5] *= 100
    spike = src.copy()
    spike[2, 5, 9, 9] = 12
    for values, filter in [
        (src, one_loud_output),
        (spike, one_loud_input),
        (src + 100, weights - weights.mean(axis=1, keepdims=True)),  # large terms that cancel
        (np.sign(src) * 6e4, weights / 100),  # whose sums of rows overflow
        (src / 1e3, np.sign(weights) * 3e4),
        (src * 1e3, weights / 1e4),  # subnormal
    ]:
        checked("cuda.pairs", "f16", "relu", values, filter)


@pytest.mark.parametrize("contestant", ["opencl.direct", "gles.direct", "cuda.auto", "cuda.winograd:tile=4"])
def test_the_top_of_the_range_does_not_overflow(checked, contestant):
    src, weights = noise(DENSE, images=2)
    checked(contestant, "f32", "hswish", src * 4e37, weights)


@pytest.mark.parametrize("act", ["sigmoid", "silu", "gelu", "gelu_tanh", "tanh", "leaky_relu"])
@pytest.mark.parametrize(
    ("contestant", "dtype"),
    [("opencl.direct", "f32"), ("gles.direct", "f32"), ("cuda.direct", "f32"), ("cuda.direct", "f16")],
)
def test_an_activation_is_right_at_every_magnitude(convolve, needs, contestant, dtype, act):
    needs(contestant)
    sizes = np.geomspace(*((1e-30, 3e38) if dtype == "f32" else (1e-3, 6e4)), 500)
    src = stored(np.r_[sizes, -sizes, np.linspace(-12, 12, 2001), np.inf, -np.inf, np.nan], dtype)
    flags = ["--case", f"mb1ic1ih1iw{src.size}oc1kh1kw1", "--dtype", dtype, "--act", act]
    got = real(np.frombuffer(convolve(contestant, *flags, src=src, filter=stored(np.ones(1), dtype)), src.dtype))
    with np.errstate(all="ignore"):
        x = np.clip(real(src), -1e100, 1e100)
        expected = ACTS[act](x)
        errors = abs(got - expected) / np.maximum(abs(expected), np.clip(abs(x), 1e-38, 1))
    is_right = (errors <= (1e-5 if dtype == "f32" else LIMITS[dtype])) | (~np.isfinite(src) & ~np.isfinite(got))
    assert x[~is_right][:5].tolist() == []


@pytest.mark.parametrize("contestant", ["opencl.gemm", "cuda.direct", "cuda.gemm", "cuda.auto"])
def test_integer_sums_are_exact_to_the_end_of_int32_and_declined_past_it(convolve, needs, contestant):
    needs(contestant)
    most, least = 2**31 - 1, -(2**31)
    flags = (contestant, "--case", "mb1ic16ih1iw3oc2kh1kw1", "--dtype", "s8", "--dst-dtype", "s32", "--act", "identity")
    tensors = {
        "src": np.full((16, 3), -128, "i1"),
        "filter": np.repeat([-128, 127], 16).astype("i1"),
        "z": np.array([0, -5, 5, 0, 5, -5], "i4"),
    }
    bias = np.array([most - 16 * 128 * 128, least + 16 * 128 * 127], "i4")
    dst = convolve(*flags, bias=bias, **tensors)
    assert np.frombuffer(dst, "i4").tolist() == [most, most - 5, most, least, least + 5, least]
    assert convolve(*flags, bias=bias + np.array([1, 0], "i4"), may_decline=True, **tensors) is None
