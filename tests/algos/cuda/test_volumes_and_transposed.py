"""3-D and transposed layers on CUDA: each way to run them compiles and, where there is a GPU, is right."""

import pytest

CUBE = "mb2ic32oc64id9ih27iw32kd3kh3kw3pd1ph1pw1"
UNEVEN_PHASES = "deconv_mb2ic32oc32id9ih27iw32kd3kh3kw3sd2sh2sw2pd1ph1pw1oph1"
FEW_CHANNELS = "mb2ic16oc3id5ih29iw32kd3kh3kw3pd1ph1pw1"
STEM = "mb2ic3oc64id5ih30iw32kd3kh7kw7sd1sh2sw2pd1ph3pw3"
DEPTHWISE_UP = "deconv_g24mb2ic24oc24ih17kh4sh2ph1"
LONG_FILTER = "g4mb2ic192oc192iw249kw128pw64"
ONE_OUTPUT = "mb8ic32oc1iw32768kw7pw3"
CASES = [
    LONG_FILTER,
    ONE_OUTPUT,
    CUBE,
    UNEVEN_PHASES,
    FEW_CHANNELS,
    STEM,
    DEPTHWISE_UP,
    "mb2ic64oc64iw3000kw3dw511pw512",
    "g6mb2ic6oc6id7kd5pd2",
    "mb2ic3oc72id4ih28iw28kd2kh14kw14sd2sh14sw14",
    "deconv_mb3ic64oc1ih21kh9sh3ph4oph2",
    "deconv_mb5ic64oc64ih8kh4sh2ph1",  # phases that begin at different inputs
    "deconv_mb3ic100oc40ih1kh4",  # one pixel in
    "deconv_g2mb2ic48oc16ih13kh3sh2dh2ph5",  # dilated, and cropped by more than a stride
    "deconv_mb2ic16oc16iw50kw2sw5opw3",  # phases without taps
]


@pytest.mark.parametrize(
    ("gpu", "contestant", "case", "words"),
    [
        (90, "cuda.auto", STEM, "direct mma"),
        (90, "cuda.auto", DEPTHWISE_UP, "direct fma"),
        (90, "cuda.gemm:path=wgmma,store=staged,parts=2", UNEVEN_PHASES, "staged parts 2"),
        (90, "cuda.gemm:reuse=row", LONG_FILTER, "row reuse"),
        (90, "cuda.auto", ONE_OUTPUT, "fold 1x"),
        (80, "cuda.gemm:fold_h=2,fold_w=4", FEW_CHANNELS, "fold 2x4"),
    ],
)
def test_each_way_compiles(compiled, gpu, contestant, case, words):
    (reason,) = compiled(gpu, contestant, "--case", case, "--dtype", "f16", "--z")
    assert words in reason


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "s8", "u8"])
def test_auto_takes_every_layer_and_is_right(on_gpu, dtype):
    rows = on_gpu("cuda.auto", "cuda.direct", *(f"--case={case}" for case in CASES), "--dtype", dtype, "--z")
    assert all(row["status"] == "ok" for row in rows)


def test_every_folding_is_right(on_gpu):
    options = ["parts=1", "parts=2", "parts=8", "fold_h=2,fold_w=2", "fold_w=8", "path=mma,parts=4"]
    on_gpu(*(f"cuda.gemm:{option}" for option in options), *(f"--case={case}" for case in CASES), "--dtype", "f16")


def test_a_video_layer_needs_under_a_quarter_of_its_tensors_as_workspace(on_gpu):
    (row,) = on_gpu("cuda.auto", "--case", "mb1ic96oc96id6ih482iw834kd3kh3kw3pd1ph1pw1", "--dtype", "f16", "--sampled")
    src_and_dst_bytes = 2 * (96 * 6 * 482 * 834) * 2
    assert int(row["workspace_bytes"]) < src_and_dst_bytes / 4


def test_cudnn_takes_both_kinds_and_is_right(on_gpu):
    rows = on_gpu("cudnn", "--case", CUBE, "--case", UNEVEN_PHASES, "--case", DEPTHWISE_UP, "--dtype", "f16", "--z")
    assert all(row["status"] == "ok" for row in rows)
