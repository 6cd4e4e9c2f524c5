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
        ("--filter-shape 8,4,3,3 --format nchw8", "nchw88"),
    ],
)
def test_refusals_name_their_cause(bench, flags, cause):
    assert cause in bench("deduce", "--src-shape", "1,4,9,9", *flags.split(), status=2).stderr
