"""Depth, transposed layers, the activations and z after them, from the command line to stored files and back."""

import csv
import io
import json
import math

import numpy as np
import pytest

SIZES = ("id", "ih", "iw", "kd", "kh", "kw", "od", "oh", "ow")
LAYERS = """name,ic,oc,id,ih,iw,kd,kh,kw,stride,pad,output_pad,transposed,act,act_alpha,z
speech,4,6,,1,50,,1,5,2,2,,,leaky_relu,0.2,
video,4,6,5,7,7,3,3,3,2,1,,,gelu,,after
image,4,6,1,7,7,1,3,3,2,1,1,TRUE,silu,,yes
"""


def cases(bench, *args, **options):
    return list(csv.DictReader(io.StringIO(bench("cases", *args, **options).stdout)))


def sizes(row, columns=SIZES):
    return [int(row[column]) for column in columns]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(
    ("act", "function"),
    [
        ("silu", lambda x: x * sigmoid(x)),
        ("gelu", lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5))),
        ("gelu_tanh", lambda x: x * sigmoid(1.5957691216 * x + 0.0713548163 * x**3)),
        ("tanh", np.tanh),
        ("leaky_relu", lambda x: np.where(x < 0, 0.01 * x, x)),
        ("leaky_relu --act-alpha 1.5", lambda x: np.where(x < 0, 1.5 * x, x)),
    ],
)
def test_the_reference_has_each_activation_with_z_on_either_side(convolve, act, function):
    src = np.append(np.linspace(-6, 6, 49), np.nan).astype(np.float32)
    z = np.cos(np.arange(50)).astype(np.float32)
    for side, expected in [("yes", function(src.astype(float) + z)), ("after", function(src.astype(float)) + z)]:
        flags = ["--case", "mb1ic1oc1iw50kw1", "--z", side, "--act", *act.split()]
        got = convolve("naive", *flags, src=src, filter=np.ones(1, np.float32), z=z)
        np.testing.assert_allclose(np.frombuffer(got, np.float32), expected, rtol=2e-7, atol=1e-9)


def test_a_grouped_transposed_volume_scatters_its_flipped_kernel_with_each_channels_scale(convolve):
    random = np.random.default_rng(1)
    src = random.integers(-9, 9, (4, 2, 3, 4), np.int8)
    weights = random.integers(-9, 9, (4, 3, 2, 3, 2), np.int8)
    scales = 2.0 ** -np.array([2, 3, 4, 2, 4, 3])
    sums = np.zeros((6, 5, 7, 11))
    for (ic, oc, d, h, w), weight in np.ndenumerate(weights[..., ::-1, ::-1, ::-1]):
        sums[ic // 2 * 3 + oc, d : d + 3 : 2, 2 * h : 2 * h + 3, w : w + 10 : 3] += weight * src[ic].astype(int)
    expected = np.clip(np.rint(sums[:, :, 1:, :-2] * scales[:, None, None, None]), -128, 127)
    flags = ["--deconv", "--case", "g2mb1ic4oc6id2kd2sd2opd1ih3kh3dh1ph1pb0iw4kw2sw3pr2", "--mode", "conv"]
    flags += ["--dtype", "s8", "--act", "identity", "--filter-scale", ",".join(map(str, scales))]
    got = convolve("naive", *flags, src=src, filter=weights)
    np.testing.assert_array_equal(np.frombuffer(got, np.int8), expected.ravel())


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--case ic2oc2iw9kw3pw1", [1, 1, 9, 1, 1, 3, 1, 1, 9]),
        ("--case ic2oc2id9kd3sd2", [9, 9, 9, 3, 3, 3, 4, 4, 4]),
        ("--case ic2oc2_id4kd3pd2pk0_ih6kh3_iw7kw1", [4, 6, 7, 3, 3, 1, 4, 4, 7]),
        ("--case ic2oc2ih9oh18kh4sh2ph1 --deconv", [1, 9, 9, 1, 4, 4, 1, 18, 18]),
        ("--deconv --case ic2oc2ih9oh18kh3sh2ph1", [1, 9, 9, 1, 3, 3, 1, 18, 18]),
        ("--deconv --case ic2oc2ih9oh18kh3sh2", [1, 9, 9, 1, 3, 3, 1, 18, 18]),
        ("--case deconv_ic2oc2iw5kw2sw3opw2", [1, 1, 5, 1, 1, 2, 1, 1, 16]),
    ],
)
def test_descriptors_give_these_sizes_and_a_name_that_gives_them_again(bench, flags, expected):
    (row,) = cases(bench, *flags.split())
    assert sizes(row) == expected
    assert cases(bench, "--case", row["name"]) == [row]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--deconv --case ic2oc2ih9kh3sh2oph2", "output_pad_h, 2, must be less than stride_h, 2"),
        ("--case ic2oc2ih9kh3sh2oph1", "only a transposed layer"),
        ("--case ic2oc2ih9oh18kh4sh2ph1", "add --deconv"),
        ("--case ic2oc2id2kd3ih9kh3", "kd spans 3"),
        ("--case ic2oc2id9kd3iw9kw3", "needs both ih and kh"),
        ("--case ic2oc2ih9kh3 --act-alpha 0.1", "add --act leaky_relu"),
        ("--case ic2oc2ih9kh3 --act leaky_relu --act-alpha nan", "act_alpha must be a finite number"),
    ],
)
def test_an_impossible_layer_names_its_cause(bench, flags, cause):
    assert cause in bench("cases", *flags.split(), status=2).stderr


def test_a_column_for_all_axes_sets_those_that_the_layer_has(bench):
    rows = cases(bench, "--cases", "-", input=LAYERS)
    assert [sizes(row, ["od", "oh", "ow"]) for row in rows] == [[1, 1, 25], [3, 4, 4], [1, 14, 14]]
    assert [int(row["flops"]) for row in rows] == [48 * 25 * 5, 48 * 48 * 27, 48 * 49 * 9]
    assert cases(bench, "--cases", "-", input=LAYERS.replace(",", ";").replace(".", ",")) == rows


def test_id_is_a_depth_only_beside_kd_and_a_slope_needs_leaky_relu(bench):
    assert cases(bench, "--cases", "-", input="id,ic,ih,oc,kh\n7,2,5,2,3\n")[0]["id"] == "1"
    refused = bench("cases", "--cases", "-", input="ic,ih,oc,kh,act_alpha\n2,5,2,3,0.1\n", status=2)
    assert ":2: act_alpha is 0.1" in refused.stderr


def test_results_hold_every_field_and_shape(bench, tmp_path):
    (tmp_path / "layers.csv").write_text(LAYERS)
    table = bench("naive", "--cases", "layers.csv", "--max-time", 0.01, "--processes", 1, "--csv", "r.csv").stdout
    assert "4x5x7x7 o6 k3 s2" in table
    assert "4x7x7 o6 transposed k3 s2" in table
    assert cases(bench, "--cases", "r.csv") == cases(bench, "--cases", "layers.csv")
    rows = bench.rows("report", "r.csv")
    assert [row["filter_shape"] for row in rows] == ["6,4,1,5", "6,4,3,3,3", "4,6,3,3"]
    assert [(row["act_alpha"], row["z"]) for row in rows] == [("0.2", "no"), ("", "after"), ("", "yes")]


def test_a_tuning_entry_serves_only_its_own_layer(bench, tmp_path):
    (tmp_path / "layers.csv").write_text(LAYERS)
    flags = ["naive", "--cases", "layers.csv", "--tuning", "t.jsonl"]
    bench("tune", *flags)
    problems = [json.loads(line)["problem"] for line in (tmp_path / "t.jsonl").read_text().splitlines()]
    assert (problems[0]["act_alpha"], problems[1]["kd"], problems[2]["transposed"]) == ("0.2", 3, "yes")
    assert "no entry" not in bench("verify", *flags).stderr
    assert "no entry" in bench("verify", *flags, "--act-alpha", 0.3).stderr


@pytest.mark.parametrize("suite", ["yolov8n", "sd-vae", "speech", "video", "upsample"])
def test_a_suite_is_its_source_file(bench, shared, suite):
    source = list(csv.DictReader((shared / f"today/{suite}.csv").open()))
    assert [{key: row[key] for key in source[0]} for row in cases(bench, "--suite", suite)] == source
