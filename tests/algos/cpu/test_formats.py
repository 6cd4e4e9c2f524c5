"""The paths of `direct` that work in the caller's format, and the conversions around the others."""

import pytest

each_isa = pytest.mark.parametrize("isa", ["generic", "avx2", "avx512"])
each_epilogue = pytest.mark.parametrize(
    "flags",
    [["--act", "hswish"], ["--act", "relu6", "--z"], ["--act", "silu", "--z", "after", "--bias", "full"]],
    ids=["plain", "residual", "finished"],
)


def variants(bench, contestant, descriptors, flags, blocks="pixels=50"):
    cases = [part for descriptor in descriptors for part in ("--case", descriptor)]
    rows = bench.rows("verify", contestant, f"{contestant},threads=3,{blocks}", *cases, *flags)
    assert [row["status"] for row in rows] == ["ok"] * 2 * len(descriptors)
    return [row["variant"] for row in rows]


def assert_unconverted(found, start):
    assert [variant for variant in found if not variant.startswith(start) or " via " in variant] == []


@each_isa
@each_epilogue
def test_columns(bench, isa, flags):
    cases = [
        "mb2ic37oc19ih8kh1iw16kw1",  # whole vectors, and part of a tile
        "mb3ic3oc16iw17kw1",  # the fewest pixels, and fewer terms than a tile has channels
        "g2mb2ic300oc18ih13kh1",
        "mb1ic9oc8ih21kh1sh2",
        "mb2ic2oc9id5kd2sd2ih9kh3dh1iw23kw2",
        "mb1ic1oc20iw900kw10sw5",
    ]
    assert_unconverted(variants(bench, f"direct:path=columns,format=nchw,isa={isa}", cases, flags), "columns")


@pytest.mark.parametrize(("isa", "blocked"), [("generic", "nchw44"), ("avx2", "nchw88"), ("avx512", "nchw1616")])
@each_epilogue
def test_packs(bench, isa, blocked, flags):
    cases = [
        "mb2ic37oc119ih9kh1",  # parts of packs, and panels of two widths
        "mb3ic16oc3iw12kw1",  # the fewest pixels
        "g3mb2ic96oc144ih13kh1",
        "mb1ic32oc20id3kd1ih5kh1iw7kw1",
    ]
    assert_unconverted(variants(bench, f"direct:path=packs,format={blocked},isa={isa}", cases, flags), "packs")


@each_isa
@each_epilogue
def test_slide_writes_planes(bench, isa, flags):
    cases = ["mb2ic3oc21ih5kh3sh2ph1iw67kw3sw2pw1", "mb1ic1oc16iw333kw7pw3", "g2mb1ic34oc6id3kd3pd1ih2kh1iw16kw3pw1"]
    assert_unconverted(variants(bench, f"direct:path=slide,format=nchw,isa={isa}", cases, flags), "slide")


@each_isa
@each_epilogue
def test_lanes_read_and_write_planes(bench, isa, flags):
    cases = [
        "g37mb2ic37oc37ih15kh3ph1",
        "g18mb1ic18oc18ih3kh3sh2ph1",  # rows of under four pixels
        "g17mb1ic17oc17iw700kw4pw3pr0",
        "g7mb1ic21oc14ih9kh3ph1",  # inputs that change lanes
        "g20mb1ic20oc20id4kd3pd1ih6kh3ph1",
        "deconv_g19mb2ic19oc19ih9kh4sh2ph1",
    ]
    assert_unconverted(variants(bench, f"direct:path=lanes,format=nchw,isa={isa}", cases, flags), "lanes")


@pytest.mark.parametrize("isa", ["avx2", "avx512"])
@each_epilogue
def test_rows(bench, isa, flags):
    if isa not in bench("topology").stdout:
        pytest.skip(f"needs {isa}")
    cases = [
        "g3mb2ic3oc3ih7kh3ph1",  # rows shorter than a vector
        "g2mb1ic2oc2ih37kh3ph1",  # threads that share a plane
        "g70mb2ic70oc70ih9kh3ph1",  # planes that are finished together
        "g5mb1ic5oc5ih16kh3sh2ph0pb1iw70kw3sw2pw0pr1",
        "g2mb2ic2oc2ih27kh3sh2ph1iw33kw4sw2pw3",
        "g3mb1ic3oc3ih16kh5ph2iw19kw2dw4pw9",  # columns of padding alone
        "g3mb1ic3oc3ih14kh5ph2iw16kw1",
        "g2mb1ic2oc2ih31kh5sh2ph2",
        "g2mb1ic2oc2ih28kh5sh2ph1pb2",
    ]
    assert_unconverted(variants(bench, f"direct:path=rows,format=nchw,isa={isa}", cases, flags), "rows")


@each_isa
@each_epilogue
def test_pixel_lines(bench, isa, flags):
    cases = [
        "g37mb2ic37oc37ih7kh3ph1",
        "g32mb1ic32oc32ih4kh5dh1ph5iw16kw3pw1",
        "g150mb1ic150oc150ih5kh3sh2ph0pb1iw58kw3sw2pw0pr1",
        "g33mb1ic33oc33ih3kh1ph1iw31kw3sw2pw1",  # rows of padding alone
        "g40mb1ic40oc40iw45kw3",
        "g35mb2ic35oc35ih9kh5ph2",
        "g32mb1ic32oc32ih6kh5sh2ph1pb2iw31kw5sw2pw1pr2",
        "g48mb1ic48oc48ih3kh3ph1iw15kw5sw2pw2",
    ]
    assert_unconverted(variants(bench, f"direct:path=pixel,format=nhwc,isa={isa}", cases, flags), "pixel lines")


@each_isa
@pytest.mark.parametrize("dtype", ["f32", "bf16", "u8"])
def test_conversions_from_and_to_planes(bench, isa, dtype):
    cases = ["mb2ic70oc35ih7kh1", "mb2ic5oc19ih27kh1", "mb1ic3oc13ih2kh1", "mb3ic16oc2iw35kw1"]
    found = variants(bench, f"direct:path=dense,format=nchw,isa={isa}", cases, ["--dtype", dtype, "--z"])
    assert all(variant.endswith(" via nhwc") for variant in found)


@each_isa
@each_epilogue
def test_winograd_and_strassen_write_planes(bench, isa, flags):
    cases = ["mb2ic8oc37ih9kh3ph1iw131kw3pw1", "g2mb1ic8oc6id3kd3pd1ih5kh3sh2iw70kw3sw2", "mb1ic5oc16iw99kw3"]
    variants(bench, f"winograd:format=nchw,isa={isa}", cases, flags, "divide=positions")
    cases = ["mb2ic9oc70ih17kh1", "g3mb2ic12oc15ih5kh1sh2", "mb1ic3oc20ih12kh2sh2"]
    variants(bench, f"strassen:format=nchw,isa={isa}", cases, flags)


def test_auto_converts_only_where_it_gains_more(bench):
    cases = ["mb1ic32oc64ih56kh1", "g64mb1ic64oc64ih28kh3ph1", "mb1ic64oc64ih28kh3ph1"]
    rows = bench.rows("verify", "auto:format=nchw,isa=avx2", *[part for case in cases for part in ("--case", case)])
    assert [(row["status"], " via " in row["variant"]) for row in rows] == [("ok", False), ("ok", False), ("ok", True)]
