"""cuda.pairs compiles and, on Hopper, is right. test_outliers.py gives it loud data."""

import numpy as np
import pytest

LARGE = "mb8ic256oc256ih56kh3ph1"
# Rows of 128, 64 and 32 bytes; channels that fill no tile; one round of tiles and several; every kind of window.
LAYERS = [
    "mb40ic128oc256ih30iw30kh3kw5ph1pw2",
    "mb3ic72oc200ih30iw37kh3kw3ph1pw1",
    "mb2ic96oc64id5ih12iw12kd3kh3kw3ph1pd1pw1",
    "mb2ic64oc8id6ih2iw9kd2sd2kh3kw2ph1pw0",
    "mb1ic8oc136ih4iw700kh3kw3ph1pw3dw2",
]


@pytest.mark.parametrize(("dtype", "z"), [("f16", "no"), ("bf16", "after")])
def test_it_compiles(compiled, dtype, z):
    reasons = compiled(90, "cuda.pairs", "--case", LAYERS[1], "--dtype", dtype, "--z", z, "--act", "gelu")
    assert reasons[0].startswith("compiled pairs F(2,3)")


def test_auto_takes_it_for_large_layers_on_hopper(compiled):
    assert "pairs" in compiled(90, "cuda.auto", "--case", LARGE, "--batch", 64, "--dtype", "f16", "--sampled")[0]
    assert "gemm" in compiled(90, "cuda.auto", "--case", LARGE, "--batch", 1, "--dtype", "f16", "--sampled")[0]
    assert "gemm" in compiled(80, "cuda.auto", "--case", LARGE, "--batch", 64, "--dtype", "f16", "--sampled")[0]


def test_auto_leaves_it_where_one_output_channel_is_far_louder(bench, compiled, tmp_path):
    case = ["--case", "mb8ic512oc512ih64kh3ph1", "--dtype", "f16"]
    assert "pairs" in compiled(90, "cuda.auto", *case, "--sampled")[0]
    weights = np.ones((512, 512, 3, 3), "f2")
    weights[7] = 2
    weights.tofile(tmp_path / "filter")
    np.zeros((8, 512, 64, 64), "f2").tofile(tmp_path / "src")
    files = ["--src-file", "src", "--filter-file", "filter", "--dst-file", "dst"]
    done = bench("run", "cuda.auto", *case, *files, env={"CONVBIAS_CUDA_COMPILE_FOR": 90}, status=None)
    assert "compiled gemm" in done.stderr


@pytest.mark.parametrize(
    ("case", "needed"),
    [
        ("mb1ic64oc64ih15kh3ph1", "an even number of rows"),
        ("mb1ic64oc64ih16kh3ph0", "a padding of 1"),
        ("mb1ic64oc64ih16kh3sh2ph1", "stride 1"),
        ("mb1ic60oc64ih16kh3ph1", "multiples of 8 channels"),
    ],
)
def test_it_says_what_it_needs(gpu_rows, case, needed):
    (row,) = gpu_rows("verify", "cuda.pairs", "--case", case, "--dtype", "f16")
    assert row["status"] == "declined"
    assert needed in row["reason"]


@pytest.mark.parametrize(
    ("dtype", "z", "act"), [("f16", "no", "relu"), ("f16", "yes", "silu"), ("bf16", "after", "identity")]
)
def test_it_is_right(on_gpu, hopper, dtype, z, act):
    cases = [f"--case={layer}" for layer in LAYERS]
    rows = on_gpu("cuda.pairs", "cuda.pairs:pixels=184", *cases, "--dtype", dtype, "--z", z, "--act", act, "--sampled")
    assert {row["status"] for row in rows} == {"ok"}
