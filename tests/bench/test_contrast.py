"""The contrast, as a user runs it."""

import json
import os

import pytest

SMALL = ["--case", "mb1ic8ih12oc16kh3ph1"]
QUICKLY = ["--max-time", 0.001]
FOUR = "name,ic,ih,oc,kh\nstem,3,16,8,3\nwide,16,8,16,3\npw1,16,8,16,1\npw2,8,8,8,1\n"


def test_a_row_says_what_ran_and_how_it_compares(bench):
    row, baseline = bench.rows("direct:format=nchw44", "naive", *SMALL, *QUICKLY)
    assert (row["algo"], row["baseline"], row["status"]) == ("direct:format=nchw44", "naive", "ok")
    assert (row["format"], row["run_dtype"], row["threads"], row["cache"]) == ("nchw44", "f32", "1", "warm")
    shapes = [row[f"{tensor}_shape"] for tensor in ("src", "filter", "bias", "dst")]
    assert shapes == ["1,2,12,12,4", "4,2,3,3,4,4", "1,4,1,1,4", "1,4,12,12,4"]
    assert int(row["cpus"]) in os.sched_getaffinity(0)
    assert int(row["flops"]) == 2 * 16 * 12 * 12 * 8 * 9
    assert float(row["gflops"]) == pytest.approx(int(row["flops"]) / float(row["time_us"]) / 1000, rel=1e-3)
    assert float(row["speedup_low"]) <= 0.996 * float(row["speedup"]) <= 0.992 * float(row["speedup_high"])
    assert int(row["rounds"]) >= 8
    assert 0 < float(row["max_error"]) < 2e-4
    assert float(row["roofline_share"]) > 0
    assert float(row["convert_us"]) == 0, "with a format given, conversion is inside the time"
    assert (float(baseline["speedup"]), baseline["verdict"]) == (1, "")


def test_conversion_is_reported_apart_when_the_contestant_chooses_its_format(bench):
    (row,) = bench.rows("direct", *SMALL, *QUICKLY)
    assert row["format"] != "nchw"
    assert float(row["convert_us"]) > 0


def test_types_share_their_data_and_show_their_distance_from_f64(bench):
    types = ["s8", "u8", "bf16", "f16", "f32"]
    rows = bench.rows(*(f"naive:dtype={dtype}" for dtype in types), *SMALL, *QUICKLY)
    assert [(row["dtype"], row["run_dtype"]) for row in rows] == [("f32", dtype) for dtype in types]
    s8, u8, bf16, f16, f32 = (float(row["f64_error"]) for row in rows)
    assert 0.2 > max(s8, u8) > bf16 > f16 > 1e-4 > f32


def test_sweeps_repeat_every_case(bench):
    rows = bench.rows("direct", *SMALL, "--threads", "1,2", "--batch", "1,3", *QUICKLY)
    assert [(row["threads"], row["n"]) for row in rows] == [("1", "1"), ("1", "3"), ("2", "1"), ("2", "3")]
    assert rows[-1]["sweep"] == "threads=2 batch=3"


def test_a_contestants_own_options_override_the_flags(bench):
    own, other = bench.rows("direct:threads=1,isa=generic", "direct", *SMALL, "--threads", 2, *QUICKLY)
    assert (own["threads"], own["isa"], other["threads"]) == ("1", "generic", "2")


def test_more_threads_than_cpus_is_warned_of(bench):
    cpu = min(os.sched_getaffinity(0))
    done = bench("direct", *SMALL, "--threads", 2, *QUICKLY, preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    assert "warning: 2 threads share 1 CPU" in done.stderr


def test_a_cold_run_says_so(bench):
    assert "cold cache" in bench("direct", *SMALL, "--cache", "cold", *QUICKLY).stdout


@pytest.mark.parametrize("flag", ["--profile", "--min-time"])
def test_measuring_lasts_as_long_as_asked(bench, flag):
    before = os.times().elapsed
    bench("direct", *SMALL, flag, 0.4)
    assert os.times().elapsed - before >= 0.39


@pytest.mark.parametrize(
    ("pattern", "names"),
    [("pw", ["pw1", "pw2"]), ("^wide$", ["wide"]), ("-pw|stem", ["wide"]), ("1/naive", ["pw1"])],
)
def test_the_filter_chooses_cases(bench, pattern, names):
    rows = bench.rows("verify", "naive", "--cases", "-", f"--benchmark_filter={pattern}", input=FOUR)
    assert [row["name"] for row in rows] == names


def test_shards_split_the_work_evenly_and_leave_nothing_out(bench):
    cases = "name,ic,ih,oc,kh\n" + "".join(f"c{ic},{ic},4,1,1\n" for ic in (1, 2, 3, 4, 5, 15))
    shards = [bench.rows("verify", "naive", "--cases", "-", "--shard", f"{i}/2", input=cases) for i in (1, 2)]
    assert [[row["name"] for row in rows] for rows in shards] == [["c15"], ["c1", "c2", "c3", "c4", "c5"]]


def test_repetitions_pool_into_one_row_and_stay_apart_in_the_json(bench, tmp_path):
    flags = ["--benchmark_repetitions=3", "--benchmark_out=out.json"]
    rows = bench.rows("direct", "naive", *SMALL, *QUICKLY, *flags, env={"BENCHMARK_LIST_TESTS": "true"})
    assert len(rows) == 2
    assert int(rows[0]["rounds"]) >= 3 * 8
    report = json.loads((tmp_path / "out.json").read_text())
    assert report["context"]["num_cpus"] >= 1
    runs = [entry for entry in report["benchmarks"] if entry["run_type"] == "iteration"]
    assert [entry["repetition_index"] for entry in runs] == [0, 1, 2] * 2
    assert all(entry["real_time"] > 0 for entry in runs)


def test_a_case_too_large_for_memory_is_a_row_and_the_run_goes_on(bench):
    huge, small = bench.rows("direct", "--case", "mb4096ic512ih4096oc512kh1", *SMALL, *QUICKLY)
    assert (huge["status"], small["status"]) == ("declined", "ok")
    assert "too large for memory" in huge["reason"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "name a contestant"),
        (["direct"], "no cases"),
        (["dirct", *SMALL], "Algorithms:\n  naive direct"),
        (["verfy", "direct", *SMALL], "\n  verify "),
        (["direct", "niave", *SMALL], "unknown algorithm 'niave'; choose from: naive"),
        (["direct:tiel=2", *SMALL], "no option 'tiel'"),
        (["direct:format=chw", *SMALL], "nchw, nhwc"),
        (["direct:dtype=f64", *SMALL], "f32, f16"),
        (["direct:threads=0", *SMALL], "threads must be at least 1"),
        (["direct", "--case", "ic8ih8oc8kh3sh0"], "stride"),
        (["direct", *SMALL, "--threads", "1,1"], "1 twice"),
        (["direct", *SMALL, "--pin", "core:9999"], "may use CPUs"),
        (["direct", *SMALL, "--max-time", "nan"], "--max-time must be a number"),
        (["direct", *SMALL, "--min-time", 2, "--max-time", 1], "above --max-time"),
        (["direct", *SMALL, "--shard", "0/2"], "at least 1"),
        (["direct", *SMALL, "--shard", "3/2"], "at most 2"),
        (["direct", *SMALL, "--benchmark_filter=("], "--benchmark_filter '('"),
        (["direct", *SMALL, "--benchmark_filter=absent"], "leaves no case"),
        (["direct", "naive", *SMALL, "--profile", 1], "one contestant"),
        (["direct", *SMALL, "--md", "absent/r.md"], "absent/r.md"),
        (["direct", *SMALL, "--tuning", "absent.jsonl"], "absent.jsonl"),
        (["direct", *SMALL, "--tuning", "r.csv"], "would overwrite r.csv"),
        (["direct", "--cases", "r.csv"], "would overwrite r.csv"),
        (["direct", *SMALL, "--plugin", "absent.so"], "absent.so"),
        (["im2col", *SMALL, "--dtype", "s8"], "nothing could run"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_report(bench, tmp_path, args, cause):
    (tmp_path / "r.csv").write_text(FOUR)
    assert cause in bench(*args, "--csv", "r.csv", status=2).stderr
    assert (tmp_path / "r.csv").read_text() == FOUR


@pytest.mark.parametrize("command", [[], ["list"], ["verify"], ["run"], ["tune"]])
def test_help_has_an_example(bench, command):
    assert " ".join(["Example:\n  bench_convbias", *command]) in bench(*command, "--help").stdout


def test_list_shows_options_and_who_declines_what(bench, faulty):
    text = bench("list", *faulty).stdout
    assert "\nfragile " in text
    assert "fault=none|abort|abort-in-prepare" in text
    lines = bench("list", "naive", "fragile", *faulty, *SMALL, "--dtype", "f16").stdout.splitlines()
    assert [line.split()[1:] for line in lines[1:]] == [
        ["naive", "ok"],
        ["fragile", "declined", "needs", "dtype", "f32"],
    ]
