"""`winograd`, `strassen` and `auto` on layers that are larger, or more regular, than random cases tend to be."""

import pytest


def case_flags(descriptors):
    return [part for descriptor in descriptors for part in ("--case", descriptor)]


def verified(bench, contestants, descriptors, *flags):
    rows = bench.rows("verify", *contestants, *case_flags(descriptors), *flags)
    assert [row["status"] for row in rows] == ["ok"] * len(contestants) * len(descriptors)
    return rows


@pytest.mark.parametrize(
    "flags",
    [[], ["--z"], ["--z", "--bias", "full", "--act", "hswish"], ["--dtype", "f16"], ["--act", "relu6"]],
    ids=str,
)
def test_strassen_on_odd_halves_in_any_blocking(bench, flags):
    contestants = ["strassen", "strassen:threads=3,pixels=9,panels=1", "strassen:threads=2,split=2,isa=generic"]
    cases = [
        "mb3ic70oc96ih7kh1",
        "g2ic132oc64ih9kh1sh2ph1",
        "ic1oc1ih1kh1",
        "g2ic66oc70ih4kh1",
        "ic64oc352ih5iw3kh1kw1",
        "ic33oc40id5kd1sd2pd1ih4kh1",
        "mb3ic3oc40id5kd2sd2ih11kh3sh3",
        "g2mb2ic10oc36ih9kh2sh2",
        "deconv_mb3ic33oc24ih5kh2sh2",
        "deconv_g2ic20oc6id3kd2sd2ih3kh3sh3iw4kw1sw1",
    ]
    verified(bench, contestants, cases, *flags)


@pytest.mark.parametrize("z", ["no", "yes", "after"])
@pytest.mark.parametrize(
    ("contestant", "descriptors"),
    [
        ("direct:path=dense,panels=2", ["ic40oc85ih9kh1", "ic8oc48ih7kh3ph1", "deconv_ic8oc32ih2kh3sh2iw29kw3sw2"]),
        ("direct:path=dense,products=crossed,depth=64", ["ic128oc85ih9kh1", "ic16oc32ih7kh3ph1"]),
        ("direct:path=lanes,format=nhwc", ["g37ic37oc37ih15kh3ph1", "deconv_g19ic19oc19ih19kh4sh2ph1"]),
        ("direct:path=lanes", ["g32ic32oc32ih3kh3ph1", "deconv_g32ic32oc32ih19kh4sh2ph1"]),
        ("winograd:tile=4", ["ic8oc32ih13kh3ph1", "ic8oc19ih13kh3ph1"]),
        ("strassen", ["ic32oc64ih7kh1", "ic32oc70ih7kh1"]),
        ("fft", ["g19ic19oc19ih20kh9ph4"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_z_and_the_activation_are_applied_once_in_whole_tiles_and_in_the_rest(bench, contestant, descriptors, z):
    """Unlike a ReLU, hswish shows when both a kernel and the finishing pass apply it."""
    verified(bench, [contestant], descriptors, "--act", "hswish", f"--z={z}")


@pytest.mark.parametrize(
    ("descriptor", "tile", "transform"),
    [
        ("ic70oc40ih13kh3ph1", 6, "F(6x6,3x3)"),
        ("ic20oc70ih11kh5ph2", 4, "F(4x4,5x5)"),
        ("ic20oc20ih9kh1iw9kw7pw3", 2, "F(1x2,1x7)"),
        ("ic20oc20ih9kh7ph3iw9kw1pw0", 2, "F(2x1,7x1)"),
        ("ic67oc20ih30kh3sh2ph1", 7, "F(7x7,2x2)"),
        ("ic3oc20ih31kh7sh2ph3", 5, "F(5x5,4x4)"),
        ("ic3oc20ih39kh11sh4ph2", 4, "F(4x4,3x3)"),
        ("ic20oc20ih17kh3dh2ph3", 5, "F(5x5,3x3)"),
        ("g3mb2ic24oc51ih8kh3ph1", 3, "F(3x3,3x3)"),
    ],
)
def test_winograd_takes_each_kind_of_kernel(bench, descriptor, tile, transform):
    teams = ["", ",threads=3,block=3,panels=1", ",threads=3,block=5,panels=1,divide=positions"]
    rows = verified(bench, [f"winograd:tile={tile}{team}" for team in teams], [descriptor])
    assert all(transform in row["variant"] for row in rows)
    assert rows[-1]["variant"].endswith(" divide=positions")


@pytest.mark.parametrize("isa", ["generic", "avx2", "avx512"])
def test_slide_on_either_side_of_every_tile_and_padding(bench, isa):
    planar = [(3, "", kernel, stride) for kernel in (3, 5, 7) for stride in (1, 2)] + [(1, "", 1, 1)]
    blocked = [(18, "", 1, 1), (16, "", 3, 1), (21, "mb1", 3, 2), (34, "g2", 3, 1)]
    cases = [
        f"{more}ic{ic}oc{2 + 8 * (outputs % 5)}ih9kh3dh{outputs % 2}ph{outputs % 4}"
        f"iw{(outputs - 1) * stride + kernel - 2 * pad}kw{kernel}sw{stride}pw{pad}"
        for ic, more, kernel, stride in planar + blocked
        for outputs in (12, 13, 14, 15, 16, 17, 20, 29)
        for pad in {0, kernel // 2}
    ]
    contestants = [f"direct:path=slide,isa={isa}", f"direct:path=slide,isa={isa},threads=2"]
    assert all(row["variant"].startswith("slide ") for row in verified(bench, contestants, cases, "--act", "relu6"))


def test_slide_leaves_what_it_cannot_read_in_place(bench):
    cases = ["ic3oc16ih7kh3", "ic3oc16ih30kh3ph2", "ic3oc16ih30kh3dh1", "ic3oc16ih40kh3sh3", "g2ic6oc32ih30kh3"]
    assert not any("slide" in row["variant"] for row in verified(bench, ["direct:path=slide"], cases))


@pytest.mark.parametrize("isa", ["generic", "avx2", "avx512"])
def test_planar_in_place_and_through_its_window(bench, isa):
    pointwise = [f"mb2ic19oc3ih1iw{width}kh1kw1" for width in (31, 32, 127, 128, 129, 1024, 1025, 2500)]
    windowed = ["ic21oc2ih40kh3ph1", "ic2oc1ih9iw700kh3kw5ph2pw0", "ic3oc3ih30kh3dh3ph9", "mb2ic9oc1ih6kh1ph2"]
    contestants = [f"direct:path=planar,isa={isa}", f"direct:path=planar,isa={isa},threads=3,pixels=50"]
    rows = verified(bench, contestants, pointwise + windowed, "--act", "relu6")
    assert all(row["variant"].startswith("planar ") for row in rows)
    verified(bench, contestants, [f"ic10oc{oc}ih20kh{1 + oc % 3}" for oc in range(4, 16)])


def test_planar_leaves_strides_groups_and_vast_windows(bench):
    cases = ["ic8oc2ih30kh3sh2", "g2ic8oc2ih30kh3", "ic8oc16ih30kh3", "ic1oc1ih700kh2dh600"]
    assert not any("planar" in row["variant"] for row in verified(bench, ["direct:path=planar"], cases))


@pytest.mark.parametrize("flags", [[], ["--act", "relu6"], ["--z", "--format", "nhwc"]], ids=str)
def test_narrow_bf16_groups_multiply_pairs(bench, flags):
    if "avx512-bf16" not in bench("topology").stdout:
        pytest.skip("needs AVX-512 BF16")
    groups = [(2, 2), (4, 4), (4, 8), (6, 5), (8, 16), (16, 16)]
    kernels = ["ih15kh3ph1", "ih17kh3sh2ph1", "ih9kh3dh1ph2", "ih8kh5ph2", "ih11kh7ph3", "ih3kh1"]
    cases = [f"g9ic{9 * ic}oc{9 * oc}{kernel}" for ic, oc in groups for kernel in kernels]
    rows = verified(bench, ["direct:path=lanes,bf16=pairs"], cases, "--dtype", "bf16", *flags)
    assert all(row["variant"].startswith("lanes ") and "avx512-bf16" in row["variant"] for row in rows)


@pytest.mark.parametrize("flags", [[], ["--z"]], ids=str)
@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "s8", "u8"])
def test_taps_in_the_padding_are_skipped(bench, dtype, flags):
    cases = [
        "mb3ic20oc70ih7kh3ph1",
        "ic8oc33ih33kh3dh17ph18",
        "g2ic14oc40ih14kh3sh2ph0pb1",
        "mb5ic6oc16ih1kh3ph1",
        "ic4oc20ih5kh2ph3",  # some outputs have no tap in src
        "ic4oc20ih2iw90kh2kw5ph0pw4",
    ]
    blockings = ["", ",pixels=5,depth=3,threads=3", ",pixels=60,vectors=1,panels=1"]
    contestants = [f"direct:path=dense,isa=avx512,padding=skip{blocking}" for blocking in blockings]
    rows = verified(bench, contestants, cases, "--dtype", dtype, *flags)
    assert all(row["variant"].endswith(" padding=skip") for row in rows)


def test_eight_points_keep_half_the_error_limit_on_long_sums(bench):
    cases = ["ic2048oc16ih12kh3ph1", "ic1024oc16ih8kh5ph2", "ic512oc16ih28kh3sh2ph1", "ic256oc16ih6kh7ph3"]
    for descriptor, tile in zip(cases, (6, 4, 7, 2), strict=True):
        (row,) = verified(bench, [f"winograd:tile={tile}"], [descriptor])
        assert float(row["max_error"]) < 1e-4


@pytest.mark.parametrize(
    ("contestant", "layer"),
    [
        ("direct", "ic32oc8kh3kw3ph1pw1"),
        ("direct:path=planar", "ic8oc2kh3kw3"),
        ("winograd", "ic8oc8kh3kw3"),
        ("strassen", "ic16oc32kh1kw1"),
        ("auto", "g8ic8oc8kh5kw5"),
    ],
)
def test_the_workspace_does_not_follow_the_batch_or_the_image(bench, contestant, layer):
    sizes = ["mb20ih96iw96", "ih4000iw40", "ih8iw20000"]  # each src has over 5 MB
    rows = verified(bench, [contestant], [layer + size for size in sizes], "--sampled")
    assert max(int(row["workspace_bytes"]) for row in rows) < 2**21


def test_auto_hands_an_option_to_the_algorithm_that_has_it(bench):
    contestants = ["auto:algo=direct", "auto:block=2", "auto:algo=strassen", "auto:block=2,pixels=5"]
    direct, winograd, wrong_kind, mixed = bench.rows("verify", *contestants, "--case", "ic64oc64ih28kh3ph1")
    assert direct["variant"].startswith("direct ")
    assert winograd["variant"].startswith("winograd ")
    assert " block=2 " in winograd["variant"]
    assert wrong_kind["status"] == "declined"
    assert wrong_kind["reason"].startswith("needs a 1x1 kernel")
    assert (mixed["status"], mixed["reason"]) == ("declined", "needs options that belong to one algorithm")
