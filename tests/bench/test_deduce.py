"""The `deduce` command."""

import json

import pytest


def joined(sizes):
    return ",".join(map(str, sizes))


def test_worked_examples(bench, shared):
    examples = [json.loads(line) for line in (shared / "deduce.jsonl").read_text().splitlines()]
    assert examples
    for example in examples:
        flags = ["--format", example["format"], *["--grouped"] * example["grouped"]]
        flags += [f"--{name}-shape={joined(example[name])}" for name in ("src", "filter", "bias") if example[name]]
        flags += [f"--{name}={joined(example[name])}" for name in ("stride", "pad", "dilation")]
        done = bench("deduce", *flags, status=0 if example["dst"] else 2)
        assert done.stdout.strip() == joined(example["dst"] or []), example["why"]


@pytest.mark.parametrize(
    ("flags", "dst"),
    [
        ("--format nchw44 --src-shape 1,16,56,56,4 --filter-shape 32,16,3,3,4,4 --pad 1,1", "1,32,56,56,4"),
        ("--src-shape 1,4,9,9 --filter-shape 8,4,3,3 --pad 0,1,2,3 --z-shape 1,8,9,11", "1,8,9,11"),
        ("--format nhwc --src-shape 1,9,9,4 --filter-shape 2,3,3,3,2 --grouped --stride 2 --dilation 1,2", "1,4,3,6"),
        ("--src-shape 1,4,50 --filter-shape 8,4,3 --pad 2,0 --bias-shape 1,8,1", "1,8,50"),
        ("--src-shape 1,4,5,9,9 --filter-shape 8,4,3,3,1 --pad 2,1,0,0,1,0 --stride 1,2,3", "1,8,5,5,3"),
        ("--format nhwc --src-shape 1,1,9,9,4 --filter-shape 8,1,3,3,4 --bias-shape 1,1,1,1,8", "1,1,7,7,8"),
        ("--format nchw44 --src-shape 1,2,5,9,9,4 --filter-shape 2,1,1,3,3,3,4 --grouped", "1,2,3,7,7,4"),
        ("--format nchw44 --src-shape 1,3,5,9,9 --filter-shape 2,3,3,3,3,4 --stride 1,2,2", "1,2,3,4,4,4"),
        ("--src-shape 1,4,9,9 --filter-shape 4,6,3,3 --transposed --stride 2 --pad 1 --output-pad 1,0", "1,6,18,17"),
        ("--format nchw88 --src-shape 1,2,4,4,8 --filter-shape 2,3,2,2,8,8 --deconv --stride 2", "1,3,8,8,8"),
    ],
)
def test_prints_dst(bench, flags, dst):
    assert bench("deduce", *flags.split()).stdout == dst + "\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("", "needs --src-shape and --filter-shape"),
        ("--filter-shape 8,5,3,3", "wants 5 input channels, but src has 4"),
        ("--filter-shape 8,4,3,3 --bias-shape 1,7,1,1", "bias dimension 1 is 7"),
        ("--filter-shape 8,4,3,3 --stride 0,1", "--stride"),
        ("--filter-shape 8,4,3,3 --pad 1,1,1", "--pad takes 1, 2 or 4 numbers"),
        ("--filter-shape 8,4,3,3 --transposed", "read as IC,OC,KH,KW, wants 8 input channels"),
        ("--filter-shape 4,8,3,3 --transposed --stride 2 --output-pad 2", "output_pad_h, 2, must be less than"),
        ("--filter-shape 8,4,3,3,3", "filter has rank 5, but nchw needs rank 4"),
        ("--filter-shape 8,4,3,3 --format nchw8", "nchw88"),
    ],
)
def test_refusals_name_their_cause(bench, flags, cause):
    assert cause in bench("deduce", "--src-shape", "1,4,9,9", *flags.split(), status=2).stderr
