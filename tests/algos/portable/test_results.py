"""Every path of the kernels, against the reference. A software driver takes about a second for each new program."""

import pytest

# Sizes that no tile divides.
DENSE = "mb2ic21oc19ih9iw11kh3kw3ph1pw1"
STRIDED = "g2mb1ic10oc14ih13iw12kh5kw3sh2sw3ph3pw0dh0dw1"
POINTWISE = "mb3ic32oc21ih5kh1"
DEPTHWISE = "g13mb2ic13oc13ih10kh3sh2ph1"


def verified(bench, contestants, *flags):
    rows = bench.rows("verify", *contestants.split(), *flags)
    assert rows
    assert [(row["algo"], row["name"], row["reason"]) for row in rows if row["status"] != "ok"] == []
    return rows


@pytest.mark.parametrize("contestant", ["opencl.direct", "opencl.gemm", "gles.direct"])
def test_edges(bench, needs, contestant):
    needs(contestant)
    assert len(verified(bench, contestant, "--suite", "edges")) == 13


@pytest.mark.parametrize(
    ("contestant", "dtype", "count"),
    [
        ("opencl.direct:memory=buffer", "f16", 2),
        ("opencl.direct:memory=image", "f32", 3),
        ("opencl.gemm", "f16", 2),
        ("opencl.gemm", "u8", 4),
        ("gles.direct", "f32", 6),
        ("gles.direct", "f16", 6),
    ],
)
def test_random_cases(bench, needs, contestant, dtype, count):
    needs(contestant)
    rows = verified(bench, f"{contestant}{',' if ':' in contestant else ':'}dtype={dtype}", "--random", count)
    assert {row["run_dtype"] for row in rows} == {dtype}


@pytest.mark.parametrize(
    ("contestant", "case", "variant"),
    [
        ("opencl.direct:memory=image,channels=8,rows=2,columns=2,dtype=f16", DENSE, "dense image tile=2x2x8"),
        ("opencl.direct:memory=image,channels=8,rows=3,columns=1", DEPTHWISE, "depthwise image tile=1x3x8"),
        ("opencl.direct:split=4,unroll=2,group=8x2", POINTWISE, "group=8x2 split=4 unroll=2"),
        ("opencl.gemm:block_m=64,block_n=32,block_k=8,tile_m=4,tile_n=8", DENSE, "block=64x32x8 tile=4x8"),
        ("opencl.gemm:rhs=native,dtype=s8", STRIDED, "rhs=native"),
        ("gles.direct:tile=2x3x8,split=2,group=5x3", STRIDED, "tile=2x3x8 group=5x3 split=2"),
        ("gles.direct:tile=3x1x6,dtype=f16", POINTWISE, "1x1 buffer tile=3x1x6"),
    ],
)
def test_options_are_what_runs(bench, needs, contestant, case, variant):
    needs(contestant)
    [row] = verified(bench, contestant, "--case", case, "--z", "--bias", "full", "--act", "hswish")
    assert variant in row["variant"]


@pytest.mark.parametrize("tile", ["1x1x1", "4x1x1", "8x1x1", "4x3x1", "8x3x1", "4x4x1", "4x3x2"])
def test_any_size_works_with_any_gles_tile(bench, needs, tile):
    needs("gles.direct")
    cases = ["--case", DENSE, "--case", DEPTHWISE, "--case", "ic5oc1ih3kh3"]
    rows = verified(bench, f"gles.direct:tile={tile},split=1,unroll=1,group=8x2", *cases)
    assert all(f"tile={tile} " in row["variant"] for row in rows)


def test_batched_gemm(bench, needs):
    needs("opencl.gemm")
    verified(bench, "opencl.gemm:rhs=native", "--gemm", "65,33,17,3")


def test_integer_sums_do_not_saturate(bench, needs, tmp_path):
    needs("opencl.gemm")
    (tmp_path / "src").write_bytes(bytes([255] * 4))
    (tmp_path / "filter").write_bytes(bytes([127] * 4))
    files = ["--src-file", "src", "--filter-file", "filter", "--dst-file", "dst"]
    bench("run", "opencl.gemm", "--case", "mb1ic4oc1ih1kh1", "--dtype", "u8", "--dst-dtype", "s32", *files)
    assert int.from_bytes((tmp_path / "dst").read_bytes(), "little") == 129540


@pytest.mark.parametrize(
    ("contestant", "layout"),
    [("opencl.direct:dtype=f16", "nhwc"), ("gles.direct:dtype=f16", "nchw"), ("gles.direct", "nchw88")],
)
def test_another_format_is_converted_on_the_device(bench, needs, contestant, layout):
    needs(contestant)
    [row] = verified(bench, contestant, "--case", STRIDED, "--z", "--format", layout)
    assert row["format"] == layout
    assert " via " in row["variant"]
    assert int(row["workspace_bytes"]) > 0
