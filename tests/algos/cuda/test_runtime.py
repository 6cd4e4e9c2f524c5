"""What every CUDA contestant shares: the driver, the compiler's cache, conversions, the timer and the ceilings."""

import pytest

LAYER = ("--case", "g24mb2ic24ih9oc24kh3ph1")
BRIEFLY = ("--min-time", 0, "--max-time", 0.02)


@pytest.mark.parametrize("algo", ["cuda.direct", "cuda.auto", "cudnn"])
def test_with_no_device_it_declines_and_the_others_run(bench, algo):
    ours, naive = bench.rows(algo, "naive", *LAYER, *BRIEFLY, env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert (ours["status"], naive["status"]) == ("declined", "ok")
    assert any(cause in ours["reason"] for cause in ("no CUDA driver", "no CUDA device", "was not built"))


def test_kernels_are_compiled_once_and_a_damaged_entry_again(bench, compiled):
    def entries():
        return {path: (path.stat().st_ino, path.read_bytes()) for path in (bench.cwd / "cache").iterdir()}

    compiled(90, "cuda.direct", *LAYER)
    first = entries()
    compiled(90, "cuda.direct", *LAYER)
    assert entries() == first

    damaged = next(iter(first))
    damaged.write_bytes(first[damaged][1][:-1])
    compiled(90, "cuda.direct", *LAYER)
    assert damaged.read_bytes() == first[damaged][1]

    compiled(80, "cuda.direct", *LAYER)
    assert len(entries()) == 2 * len(first)


@pytest.mark.parametrize(("dtype", "layout"), [("f32", "nchw88"), ("f16", "nchw"), ("s8", "nchw4")])
def test_conversions_compile(compiled, dtype, layout):
    assert compiled(80, "cuda.direct", *LAYER, "--dtype", dtype, "--format", layout)


def test_every_format_is_converted_on_the_device(on_gpu):
    formats = ["nchw", "nhwc", "nchw44", "nchw88", "nchw1616", "nchw4"]
    cases = ["--case=g3mb2ic15ih9oc21kh3", "--case=mb2ic3ih70oc70kh1", *LAYER]
    rows = on_gpu(*(f"cuda.direct:kernel=fma,format={name}" for name in formats), *cases, "--dtype", "f16", "--z")
    assert [row["format"] for row in rows] == formats * 3
    assert all(("via nhwc" in row["variant"]) == (row["format"] != "nhwc") for row in rows)


def test_a_device_that_is_not_there_is_named(bench, on_gpu):
    on_gpu("cuda.direct", *LAYER)
    (row,) = bench.rows("verify", "cuda.direct", *LAYER, "--device", 63, status=2)
    assert row["reason"].startswith("no CUDA device 63")


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_a_row_has_its_time_transfers_and_ceilings(gpu_rows, cache):
    (row,) = gpu_rows("cuda.direct", *LAYER, *BRIEFLY, "--dtype", "f16", "--cache", cache)
    assert row["status"] == "ok"
    assert all(float(row[column]) > 0 for column in ("time_us", "convert_us", "peak_gbytes_per_s"))
    assert float(row["gflops"]) < float(row["peak_gflops"])
