"""`run`, against sums that NumPy works out."""

import numpy as np
import pytest

CASE = ["--case", "mb2ic5oc3ih4iw6kh1kw1"]
SRC, FILTER, DST = (2, 5, 4, 6), (3, 5), (2, 3, 4, 6)
FILES = ["--src-file", "x", "--filter-file", "w", "--dst-file", "y"]


def draw(shape, dtype, least=-9, most=9):
    return np.random.default_rng(sum(shape)).integers(least, most, shape, endpoint=True).astype(dtype)


def product(src, weights):
    return np.einsum("nchw,oc->nohw", src.astype(float), weights.astype(float))


@pytest.mark.parametrize("contestant", ["naive", "direct:format=nchw88", "direct:format=nhwc,dtype=f16"])
def test_files_are_in_logical_order_whatever_runs(convolve, contestant):
    dtype = np.float16 if "f16" in contestant else np.float32
    src, weights, bias, z = (draw(shape, dtype) for shape in (SRC, FILTER, (3,), DST))
    dst = convolve(contestant, *CASE, src=src, filter=weights, bias=bias, z=z)
    assert dst == np.maximum(product(src, weights) + bias[:, None, None] + z, 0).astype(dtype).tobytes()


@pytest.mark.parametrize("scales_from", ["flag", "file"])
def test_scales_and_zero_points_requantise(convolve, tmp_path, scales_from):
    src, weights, bias = draw(SRC, np.uint8, 0, 255), draw(FILTER, np.int8), draw((3,), np.int32)
    scales = np.array([0.5, 0.25, 2], np.float32)
    scales.tofile(tmp_path / "scales")
    flags = ["--filter-scale", "0.5,0.25,2"] if scales_from == "flag" else ["--filter-scale-file", "scales"]
    flags += ["--src-scale", 0.125, "--dst-scale", 2, "--src-zero-point", 120, "--dst-zero-point", 100]
    dst = convolve("naive", *CASE, "--dtype", "u8", "--act", "identity", *flags, src=src, filter=weights, bias=bias)
    real = (product(src - 120.0, weights) + bias[:, None, None]) * 0.125 * scales[:, None, None]
    assert dst == np.clip(np.rint(real / 2) + 100, 0, 255).astype(np.uint8).tobytes()


def test_an_s32_dst_is_the_exact_sum(convolve):
    src, weights = np.full(4, 255, np.uint8), np.full(4, 127, np.int8)
    dst = convolve("naive", "--gemm", "1,1,4", "--dtype", "u8", "--dst-dtype", "s32", src=src, filter=weights)
    assert np.frombuffer(dst, np.int32).tolist() == [129540]


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["naive", *CASE, "--batch", 1], 2, "--src-file x has 960 bytes, and the case needs 480"),
        (["naive", *CASE, *CASE], 2, "one case"),
        (["naive", "direct", *CASE], 2, "one contestant"),
        (["naive", *CASE, "--z"], 2, "give --z-file"),
        (["naive", *CASE, "--bias", "channel"], 2, "give --bias-file"),
        (["naive", *CASE, "--bias", "none", "--bias-file", "w"], 2, "drop --bias-file"),
        (["naive", *CASE, "--bias-file", "absent"], 2, "--bias-file absent: No such file"),
        (["naive", *CASE, "--bias-file", "."], 2, "Is a directory"),
        (["naive", *CASE, "--src-scale", 2], 2, "need --dtype s8 or u8"),
        (["naive", *CASE, "--dtype", "s8", "--filter-scale", "1,2"], 2, "has 2 values, and needs 1 or 3"),
        (["naive", *CASE, "--dtype", "s8", "--filter-scale", "nan"], 2, "finite"),
        (["naive", *CASE, "--dtype", "s8", "--src-zero-point", 3], 2, "0 for s8"),
        (["faulty", *CASE, "--dtype", "s8"], 2, "declined: needs dtype f32"),
        (["faulty:fault=abort", *CASE], 1, "crashed"),
        (["faulty:fault=past-dst", *CASE], 1, "past the end of dst"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_dst(bench, faulty, tmp_path, args, status, cause):
    dtype = np.int8 if "s8" in args else np.float32
    draw(SRC, dtype).tofile(tmp_path / "x")
    draw(FILTER, dtype).tofile(tmp_path / "w")
    (tmp_path / "y").write_text("earlier")
    assert cause in bench("run", *args, *FILES, *faulty, status=status).stderr
    assert (tmp_path / "y").read_text() == "earlier"


@pytest.mark.parametrize("victim", ["x", "w", "b", "z", "link", "case", "tuning", "mine.so"])
def test_no_input_is_overwritten(bench, faulty, tmp_path, victim):
    for name, shape in {"x": SRC, "w": FILTER, "b": (3,), "z": DST}.items():
        draw(shape, np.float32).tofile(tmp_path / name)
    (tmp_path / "link").symlink_to("x")
    (tmp_path / "case").write_text(CASE[1])
    (tmp_path / "tuning").write_text("\n")
    (tmp_path / "mine.so").write_bytes(faulty[1].read_bytes())
    before = (tmp_path / victim).read_bytes()
    args = ["run", "faulty", "--cases", "case", "--tuning", "tuning", "--plugin", "mine.so", *FILES[:4]]
    args += ["--bias-file", "b", "--z-file", "z", "--dst-file"]
    assert "would overwrite" in bench(*args, f"./{victim}", status=2).stderr
    assert (tmp_path / victim).read_bytes() == before
    bench(*args, "y")
