"""The `planar` and `slide` paths of `direct` on 1-D, 3-D and transposed layers."""

import pytest

ISAS = ["generic", "avx2", "avx512"]


def assert_path_is_right(bench, path, isa, descriptors, flags):
    contestants = [f"direct:path={path},isa={isa}", f"direct:path={path},isa={isa},threads=3,pixels=50"]
    cases = [part for descriptor in descriptors for part in ("--case", descriptor)]
    rows = bench.rows("verify", *contestants, *cases, *flags)
    assert [(row["status"], row["variant"].split()[0]) for row in rows] == [("ok", path)] * 2 * len(descriptors)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("flags", [["--act", "tanh", "--z", "after"], ["--dtype", "bf16"]], ids=str)
def test_planar_in_every_rank_and_transposed(bench, isa, flags):
    cases = [
        "mb1ic9oc1iw2100kw7pw3",
        "mb2ic5oc3id3kd1ih7kh1",  # pointwise
        "mb2ic7oc3id4kd3pd2pk0ih9kh3ph1",  # causal
        "mb1ic2oc2id5kd2sd2dd1pd4ih5kh3",  # slices of padding alone
        "deconv_mb2ic11oc3ih19kh4sh2ph1",
        "deconv_mb1ic3oc1ih7kh9sh3ph4oph2",  # cropped by more than a stride
        "deconv_mb1ic3oc2iw700kw2sw3opw2",  # a phase without taps
        "deconv_mb1ic3oc1id3kd3sd2pd1ih4kh3sh2dh1iw9kw3pw1",
    ]
    assert_path_is_right(bench, "planar", isa, cases, flags)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("flags", [["--act", "relu"], ["--act", "silu", "--z"]], ids=str)
def test_slide_in_depth(bench, isa, flags):
    cases = [
        "mb2ic1oc20id4kd3pd1ih3kh3ph1iw17kw3pw1",
        "mb1ic3oc9id5kd3sd2dd1pd2ih9kh7sh2ph3iw33kw7sw2pw3",
        "g2mb1ic34oc6id2kd2pd3ih2kh1iw16kw1",  # slices of padding alone
    ]
    assert_path_is_right(bench, "slide", isa, cases, flags)
