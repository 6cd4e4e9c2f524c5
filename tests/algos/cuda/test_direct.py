"""cuda.direct: each of its kernels compiles and, where there is a GPU, is right."""

import pytest

KERNELS = ["cuda.direct:kernel=fma", "cuda.direct:kernel=mma", "cuda.direct:kernel=toeplitz"]
# Tiles that divide no side, and so many of them that a block of the mma kernel walks over several.
SMALL_TILES = [
    "cuda.direct:kernel=fma,width=3,height=2",
    "cuda.direct:kernel=mma,width=5,height=3,images=2,resident=1",
    "cuda.direct:kernel=toeplitz,width=8,height=11,images=3,warps=1",
]
SHAPES = """ic,oc,groups,ih,iw,kh,kw,stride_h,stride_w,dilation_h,dilation_w,pad_top,pad_left,pad_right,bias,z,act
72,72,72,37,41,3,3,1,1,1,1,1,1,1,channel,no,relu
40,40,40,30,32,5,5,2,1,1,2,2,4,0,full,yes,hswish
6,6,6,45,90,31,31,1,1,1,1,15,15,15,none,no,identity
128,128,16,27,29,3,3,2,2,1,1,0,0,1,channel,yes,relu6
16,24,1,30,37,3,3,1,1,1,1,1,1,1,channel,after,silu
72,120,3,19,21,3,1,1,1,2,1,2,0,0,channel,no,sigmoid
3,45,1,67,61,7,7,2,2,1,1,3,3,3,channel,no,relu
"""
LONG_LINE = "g256mb3ic256oc256iw801kw87dw1pw86"
VOLUME = "g24mb2ic24oc24id19ih20iw28kd7kh7kw7pd3ph3pw3"
LINES_AND_VOLUMES = [
    LONG_LINE,
    "g3mb5ic3oc3iw750kw31pw15",
    "g2mb2ic2oc2iw8kw3pw70",  # nearly all padding
    VOLUME,
    "g2mb3ic2oc2id11ih9iw70kd3kh2kw3sd2sh2sw1dd1pd1ph0pw1",
]


@pytest.mark.parametrize(("gpu", "dtype", "acc"), [(90, "f16", "f32"), (90, "f16", "f16"), (80, "bf16", "f32")])
def test_every_kernel_compiles(compiled, gpu, dtype, acc):
    contestants = [f"{tile},acc={acc}" for tile in SMALL_TILES]
    reasons = compiled(gpu, *contestants, "--case", "g24mb3ic24ih21oc24kh3ph1", "--dtype", dtype, "--z")
    assert [reason.split()[2] for reason in reasons] == ["fma", "mma", "toeplitz"]
    assert all(("acc f16" in reason) == (acc == "f16") for reason in reasons)


@pytest.mark.parametrize(
    ("case", "dtype", "kernel"),
    [
        ("mb1ic3ih150oc24kh5", "f16", "mma"),
        ("g8mb1ic8ih40oc8kh25ph12", "bf16", "toeplitz"),
        (LONG_LINE, "f16", "toeplitz"),
        (VOLUME, "f16", "toeplitz"),
        ("mb1ic6ih3iw900oc5kh2kw70sw200dw3", "f32", "fma"),
        ("g2mb1ic10ih9oc6kh3ph1", "u8", "fma"),
    ],
)
def test_the_kernel_suits_the_case(compiled, case, dtype, kernel):
    (reason,) = compiled(90, "cuda.direct", "--case", case, "--dtype", dtype)
    assert reason.startswith(f"compiled direct {kernel} ")


@pytest.mark.parametrize(
    ("option", "dtype", "need"),
    [("acc=f16", "bf16", "needs f16"), ("kernel=mma", "f32", "f16 or bf16"), ("kernel=toeplitz", "f16", "depthwise")],
)
def test_a_refusal_says_what_would_work(bench, option, dtype, need):
    args = ["verify", f"cuda.direct:{option}", "--case", "ic8ih8oc8kh3", "--dtype", dtype]
    (row,) = bench.rows(*args, env={"CONVBIAS_CUDA_COMPILE_FOR": 90}, status=2)
    if "was not built" in row["reason"]:
        pytest.skip(row["reason"])
    assert need in row["reason"]


def test_it_takes_every_case_and_is_right(on_gpu):
    rows = on_gpu("cuda.direct", "--suite", "edges", "--random", 100)
    assert {row["status"] for row in rows} == {"ok"}


@pytest.mark.parametrize(("dtype", "acc"), [("f16", "f32"), ("f16", "f16"), ("bf16", "f32")])
def test_every_kernel_is_right_over_many_tiles(on_gpu, dtype, acc):
    contestants = [f"{contestant},acc={acc}" for contestant in KERNELS + SMALL_TILES]
    on_gpu(*contestants, "--cases", "-", "--dtype", dtype, "--batch", 7, input=SHAPES)


def test_first_layers_need_no_conversion_from_nchw(on_gpu):
    cases = ["mb3ic3ih61oc45kh7sh2ph3", "mb2ic4ih32oc64kh3ph1", "mb2ic1oc32id5ih12kd3kh3pd1ph1"]
    contestants = ["cuda.direct:kernel=mma", SMALL_TILES[1]]
    rows = on_gpu(*contestants, *(f"--case={case}" for case in cases), "--dtype", "f16", "--z", "--format", "nchw")
    assert all(row["status"] == "ok" and "via" not in row["variant"] for row in rows)


def test_banded_products_are_right_on_lines_and_volumes(on_gpu):
    contestants = ["cuda.direct:kernel=toeplitz", "cuda.direct:kernel=toeplitz,height=3,images=2,warps=1"]
    rows = on_gpu(*contestants, *(f"--case={case}" for case in LINES_AND_VOLUMES), "--dtype", "f16", "--z")
    assert {row["status"] for row in rows} == {"ok"}


def test_every_kernel_is_right_on_edges_and_random_cases(on_gpu):
    on_gpu(*KERNELS, "--suite", "edges", "--random", 40, "--seed", 2, "--dtype", "f16")
