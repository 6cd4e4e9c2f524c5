"""--suite, --case, --gemm and the overrides."""

import pytest

WINDOW = "kh kw stride_h stride_w pad_top pad_left pad_bottom pad_right dilation_h dilation_w oh ow"


# Each network's published multiply-adds in convolutions, in millions.
@pytest.mark.parametrize(
    ("suite", "layers", "millions"),
    [("vgg16", 13, 15347), ("resnet50", 53, 4087), ("inceptionv3", 94, 5711), ("yolov3-tiny", 13, 2782)],
)
def test_suites_add_up_to_their_networks(cases, suite, layers, millions):
    rows = cases("--suite", suite)
    assert sum(int(row["count"]) for row in rows) == layers
    assert sum(int(row["count"]) * int(row["flops"]) for row in rows) / 2e6 == pytest.approx(millions, abs=1)


def test_a_mistyped_suite_lists_every_suite_and_each_loads(cases, root):
    message = cases("--suite", "resnet", status=2).warnings
    names = message.split("choose from: ")[1].strip().split(", ")
    assert sorted(names) == sorted(path.stem for path in (root / "bench/suites").glob("*.csv"))
    for name in names:
        rows = cases("--suite", name)
        assert len(set(rows.pick("name"))) == len(rows) > 0
        assert not rows.warnings


@pytest.mark.parametrize(
    ("descriptor", "window"),
    [
        ("g1mb1ic64ih56oc64kh3sh1ph1", "3 3 1 1 1 1 1 1 1 1 56 56"),
        ("kh3_oc8_ih9_ic8", "3 3 1 1 0 0 0 0 1 1 7 7"),
        ("ic3oc8ih224oh112kh3sh2", "3 3 2 2 0 0 1 1 1 1 112 112"),
        ("ic3oc8ih224kh7sh2ph3", "7 7 2 2 3 3 2 2 1 1 112 112"),
        ("ic3oc8ih224kh7sh2ph3pb3", "7 7 2 2 3 3 3 3 1 1 112 112"),
        ("ic8oc8ih20kh3dh1ph2", "3 3 1 1 2 2 2 2 2 2 20 20"),
        ("ic8oc8ih17kh1iw15kw7pw3", "1 7 1 1 0 3 0 3 1 1 17 15"),
    ],
)
def test_descriptors(cases, descriptor, window):
    rows = cases("--case", descriptor)
    assert rows.pick(WINDOW) == [window]
    assert cases("--case", rows[0]["name"]) == rows


def test_sources_mix_in_order(cases):
    rows = cases("--gemm", "5,6,7,2", "--case", 'ic8oc4ih9kh3n"a b*3"', "--gemm", "1,2,3")
    assert rows.pick("name count n ic iw oc groups bias act flops") == [
        "gemm_m5n6k7b2 1 1 14 5 12 2 none identity 840",
        f"a b 3 2 8 9 4 1 channel relu {2 * 2 * 4 * 49 * 72}",
        "gemm_m1n2k3 1 1 3 1 2 1 none identity 12",
    ]


def test_overrides_apply_wherever_they_stand(cases):
    flags = ["--batch", "4,8", "--z", "--case", "mb1ic8oc8ih9kh3", "--dtype", "bf16", "--bias", "full"]
    assert cases(*flags, "--act", "hswish", "--mode", "conv").pick("name n dtype dst_dtype bias z act mode") == [
        "mb4ic8oc8ih9kh3 4 bf16 bf16 full yes hswish conv",
        "mb8ic8oc8ih9kh3 8 bf16 bf16 full yes hswish conv",
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "no cases"),
        ("--case ic8oc8ih9kh3sh0", "stride"),
        ("--case ic8oc8ih4kh5sh2", "kernel is larger than the padded input"),
        ("--case g3ic8oc9ih9kh3", "groups, 3, does not divide ic"),
        ("--case mb2000000000ic2000000000oc8ih99999kh3", "overflows"),
        ("--case ic99999999999999999999oc8ih9kh3", "ic is too large"),
        ("--case ic8oc8ih9kh3xx1", "at 'xx1'"),
        ("--case ic8oc8ih9kh3ic4", "ic is given twice"),
        ("--case ic8oc8ih9kh3iw7", "needs both iw and kw"),
        ("--case ic8oc8iw9", "needs both iw and kw"),
        ("--gemm 4,5", "M,N,K"),
        ("--gemm 4,5,0", "at least 1"),
        ("--gemm 4,5,6 --batch 0", "--batch must be at least 1"),
        ("--gemm 4,5,6 --act mish", "relu, identity, relu6"),
        ("--gemm 4,5,6 --dst-dtype s32", "needs dtype s8 or u8"),
        ("--cases absent.csv", "absent.csv: No such file"),
        ("--cases .", "Is a directory"),
    ],
)
def test_bad_flags_are_refused_with_their_cause(cases, flags, cause):
    assert cause in cases(*flags.split(), status=2).warnings


def test_cases_takes_the_filter_and_shards(cases):
    suite = ["--suite", "mobilenetv1"]
    names = cases(*suite).pick("name")
    assert cases(*suite, "--benchmark_filter", "dw").pick("name") == [name for name in names if "dw" in name] != []
    shards = [cases(*suite, "--shard", f"{i}/3").pick("name") for i in (1, 2, 3)]
    assert all(shards)
    assert sorted(name for shard in shards for name in shard) == sorted(names)
    empty = cases("--gemm", "1,2,3", "--shard", "2/2")
    assert (empty, empty.text[:5]) == ([], "name,")
    assert "shard 2 of 2 has no cases" in empty.warnings


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("naive", ["naive1"]), (".*ve", ["naive1"]), ("-naive", ["b"]), ("naive|x/y", ["naive1"]), ("b/naive", ["b"])],
)
def test_a_contestants_name_alone_chooses_no_case(bench, pattern, names):
    table = "name,ic,ih,oc,kh\nnaive1,2,4,2,1\nb,2,5,2,1\n"
    rows = bench.rows("verify", "naive", "--cases", "-", f"--benchmark_filter={pattern}", input=table)
    assert [row["name"] for row in rows] == names
