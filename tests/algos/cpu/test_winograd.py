"""`winograd` on 1-D, 3-D and transposed layers, with blocks small enough to meet every edge."""

import pytest

TEAMS = ["threads=1", "threads=3,block=3,panels=1", "threads=3,block=5,panels=1,divide=positions"]
DEEP = [
    "mb2ic8oc16id19kd3pd1ih7kh3ph1",  # all depth taps in one chunk, and several slabs
    "ic132oc9id18kd3pd2pk0ih4kh3ph1",  # causal, with a turn for each tap
    "g2ic96oc6id2kd5pd4ih4kh3",  # taps that lie in the padding for a whole slab
    "ic48oc8id2kd3pd4ih4kh3",  # slices of padding alone
    "ic12oc8id37kd3sd2pd1ih7kh3sh2ph1",
    "ic4oc8id9kd2sd3ih5kh3",  # slices that nothing reads
    "ic48oc8id20kd3dd2pd3ih4kh3",
    "ic4oc8id45kd3dd19ih4kh3",  # a dilation past the slab
    "mb2ic8oc8id9kd3pd1ih3kh1",  # taps along the depth alone
]
TRANSPOSED = [
    "deconv_mb2ic8oc16ih13kh4sh2ph1",
    "deconv_g2ic8oc6ih9kh3sh2ph1oph1",  # copies that share a vector
    "deconv_ic6oc1ih9kh9sh3ph4oph2",
    "deconv_ic6oc72iw20kw16sw8pw4",
    "deconv_ic6oc8ih9kh3dh1ph5",  # padding that crops more than the kernel adds
    "deconv_ic6oc8ih4kh2sh3iw9kw4sw2",  # phases without taps
    "deconv_ic70oc8id3kd3sd2pd1opd1ih4kh4sh2ph1",
]
LONG = [
    "mb2ic8oc16iw131kw11pw5",
    "g2ic132oc6iw100kw7pw15dw4",
    "ic8oc8iw200kw20sw3pw2",
    "g2ic8oc16iw61kw128pw64",
    "ic8oc8iw3kw11pw900dw98",  # taps that step over the row
    "deconv_ic8oc8iw70kw21sw2pw3",
]


def verified(bench, settings, descriptors, *flags):
    contestants = [f"winograd:{settings}{team}" for team in TEAMS]
    cases = [part for descriptor in descriptors for part in ("--case", descriptor)]
    rows = bench.rows("verify", *contestants, *cases, *flags)
    assert [row["status"] for row in rows] == ["ok"] * len(contestants) * len(descriptors)
    return rows


@pytest.mark.parametrize("flags", [[], ["--dtype", "bf16", "--z", "yes"]])
def test_takes_each_kind_of_layer(bench, flags):
    verified(bench, "", DEEP + TRANSPOSED + LONG, *flags)


@pytest.mark.parametrize("fold", [1, 3, 4])
def test_long_kernels_fold_and_fall_into_pieces(bench, fold):
    rows = verified(bench, f"fold={fold},", LONG)
    assert all((f" fold={fold}" in row["variant"]) == (fold > 1) for row in rows)
    assert any(" pieces=" in row["variant"] for row in rows)


@pytest.mark.parametrize("settings", ["products=plain,", "products=crossed,", "vectors=3,"])
def test_the_last_point_leaves_out_missing_taps_and_cropped_rows(bench, settings):
    layers = [
        "ic128oc40ih19kh3sh2ph1",  # whole chunks of zeros
        "ic88oc40ih19kh3sh2ph1",  # chunks that end inside a phase
        "mb2ic6oc40ih22kh5sh3ph1",
        "ic40oc40ih9kh1iw21kw11sw2pw5",  # in pieces
        "ic48oc40id3kd3pd1ih13kh3sh2ph1",
        "mb3ic16oc40ih13kh3ph1",
    ]
    verified(bench, settings, layers)


@pytest.mark.parametrize(("tile", "dtype"), [(3, "f32"), (4, "f32"), (5, "f32"), (6, "f32"), (4, "bf16"), (6, "f16")])
def test_edge_tiles_of_every_size_leave_out_points(bench, tile, dtype):
    sizes = range(2 * tile + 1, 3 * tile + 1)
    layers = [f"mb2ic32oc67ih{height}kh3ph1iw{width}kw3pw1" for height in sizes for width in (height, 5 * tile + 2)]
    layers += [f"mb9ic32oc64ih{tile - 1}kh3ph1", "ic16oc40ih31kh3sh2ph1", "deconv_ic32oc16ih19kh4sh2ph1"]
    layers += ["ic32oc64id1kd3pd1ih20kh3ph1", "ic32oc64ih19kh5ph2"] * (tile <= 4)
    verified(bench, f"tile={tile},", layers, "--dtype", dtype)


def test_integers_stay_exact(bench):
    layers = [*DEEP, *TRANSPOSED, *LONG, "mb2ic64oc64ih13kh3ph1"]
    (row,) = bench.rows("verify", "winograd", "--case", DEEP[0], "--dtype", "u8")
    if row["reason"] == "needs AVX2 for an integer type":
        pytest.skip(row["reason"])
    verified(bench, "", layers, "--dtype", "u8")


@pytest.mark.parametrize(
    ("layer", "sizes"),
    [
        ("ic8oc8kd3kh3kw3", ["id3000ih8iw8", "id4ih200iw200"]),
        ("ic8oc8kw11", ["iw200000"]),
        ("deconv_ic8oc8kh4kw4sh2sw2", ["ih400iw400"]),
    ],
)
def test_the_workspace_does_not_follow_the_image(bench, layer, sizes):
    cases = [part for size in sizes for part in ("--case", layer + size)]  # each src has over 5 MB
    rows = bench.rows("verify", "winograd", *cases, "--sampled")
    assert all(row["status"] == "ok" and int(row["workspace_bytes"]) < 2**21 for row in rows)
