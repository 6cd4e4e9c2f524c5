"""`verify --random` on contestants that take only some cases."""

import csv
import shlex

import pytest

PADDINGS = ["pad_top", "pad_left", "pad_bottom", "pad_right"]
FIELDS = ["n", "ic", "oc", "ih", "iw", "kh", "kw", "stride_h", "stride_w", *PADDINGS]
FIELDS += ["bias", "z", "act", "mode", "dtype"]


def varied(rows):
    return {field for field in FIELDS if len({row[field] for row in rows}) > 1}


def problems(rows, algo):
    return [[row[field] for field in FIELDS] for row in rows if row["algo"] == algo]


def test_every_case_is_taken_and_every_allowed_field_varies(bench, dw3x3):
    rows = bench.rows("verify", *dw3x3, "dw", "--random", 40)
    assert [row["status"] for row in rows] == ["ok"] * 40
    assert varied(rows) == {*FIELDS} - {"kh", "kw", "dtype"}


def test_a_first_layer_comes_packed(bench, dw3x3):
    (row,) = bench.rows("verify", *dw3x3, "dw", "--case", "mb2ic1oc1ih23kh3iw14kw3")
    assert (row["status"], row["src_shape"]) == ("ok", "2,1,23,14,8")


def test_planted_bugs_are_caught_and_shrunk(bench, dw3x3):
    done = bench("verify", *dw3x3, "bug_pad", "bug_relu6", "bug_pixel", "--random", 100, status=1)
    commands = [shlex.split(text.splitlines()[0])[1:] for text in done.stdout.split("To repeat it:\n")[1:]]
    pad, relu6, pixel = (bench.rows(*command, status=1)[0] for command in commands)
    assert (pad["iw"], pad["stride_w"], pad["n"]) == ("17", "2", "1")
    assert (relu6["act"], int(relu6["flops"]) < 20000) == ("relu6", True)
    assert (pixel["oh"], pixel["ow"]) == ("78", "51")


@pytest.mark.parametrize(
    ("kind", "free", "smallest"),
    [
        ("stem", {"oc"}, "3x1x1 o1 k7 s2"),
        ("by-64", {"ic", "oc"}, "64x1x1 o64 k1"),
        ("half-dw5", {"ic", "oc"}, "32x1x1 o32 k5 s2 g32"),
    ],
)
def test_a_narrow_kernel_gets_varied_cases(bench, narrow, kind, free, smallest):
    done = bench("verify", *narrow, f"narrow:takes={kind}", "--random", 20, "--csv", "-", status=1)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [row["status"] for row in rows] == ["wrong"] * 20
    assert varied(rows) == {"n", "ih", "iw", "mode", *free}
    assert f"shrunk to {smallest}:" in done.stderr


def test_each_contestant_gets_the_cases_that_it_would_alone(bench, dw3x3, tmp_path):
    contestants = ["dw", "winograd", "naive", "naive:format=nhwc"]
    bench("verify", *dw3x3, *contestants, "--random", 6, "--csv", "r.csv")
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [row["status"] for row in rows] == ["ok"] * 24
    for algo in contestants[:3]:
        assert problems(rows, algo) == problems(bench.rows("verify", *dw3x3, algo, "--random", 6), algo)
    assert len({row["name"] for row in rows if "naive" in row["algo"]}) == 6
    assert bench("report", "r.csv").stderr == ""


def test_flags_override_the_cases_before_the_contestant_is_asked(bench, dw3x3):
    rows = bench.rows("verify", *dw3x3, "dw", "--random", 3, "--act", "relu6", "--batch", "1,2", "--threads", "1,2")
    assert [(row["status"], row["act"], row["n"]) for row in rows] == [("ok", "relu6", n) for n in "12" * 6]


def test_a_contestant_that_takes_nothing_is_told_how_to_go_on(bench, narrow):
    one_layer = [*narrow, "narrow:takes=one-layer", "--random", 3]
    message = "narrow:takes=one-layer declined every random case: needs another layer. Name one"
    assert message in bench("verify", *one_layer, status=2).stderr
    done = bench("verify", *one_layer, "naive")
    assert (message in done.stderr, done.stdout.splitlines()[-1]) == (True, "3 ok")
    rows = bench.rows("verify", *one_layer, "--case", "mb1ic37oc101ih211iw5kh9kw4sh4", status=1)
    assert [row["ic"] for row in rows] == ["37"] * 4


def test_a_crash_in_declines_is_a_row(bench, narrow):
    crashed, *others = bench.rows("verify", *narrow, "narrow:takes=abort", "naive", "--random", 2, status=1)
    assert (crashed["status"], crashed["n"]) == ("crashed", "3")
    assert [row["status"] for row in others] == ["ok", "ok"]


def test_a_library_that_declines_only_on_preparing_gets_its_cases_too(bench):
    if "unavailable" in bench("list", "onednn").stdout:
        pytest.skip("onednn was not built")
    rows = bench.rows("verify", "onednn:isa=avx2", "--random", 20, status=None)  # which has no f16 or bf16
    assert len(rows) == 20
    assert "declined" not in {row["status"] for row in rows}
