"""A contestant that is wrong, crashes or hangs costs one row, which says what it did."""

import re
import shlex

import pytest

CASE = ["--case", "mb1ic5ih9oc12kh3ph1"]
QUICKLY = ["--max-time", 0.001]


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("corner", "wrong", "1 of 972 outputs is wrong, in channel 11, in row 8 (the bottom border), in column 8"),
        ("nan", "wrong", "is nan"),
        ("right-border", "wrong", "across all channels, across all rows, in column 8 (the right border)"),
        ("channel-8", "wrong", "81 of 972 outputs are wrong, in channel 8,"),
        ("unwritten", "wrong", "1 of 972 outputs is not written"),
        ("stale", "wrong", "a few elements of src changed"),
        ("past-dst", "wrong", "wrote up to 4 bytes past the end of dst"),
        ("before-dst", "wrong", "wrote before the start of dst"),
        ("past-workspace", "wrong", "past the end of the workspace"),
        ("change-src", "wrong", "changed its input: src"),
        ("change-filter", "wrong", "changed its input: the filter"),
        ("far-past-dst", "crashed", "1048576 bytes past the end of dst"),
        ("abort", "crashed", "(signal 6) while running"),
        ("abort-in-prepare", "crashed", "while preparing"),
        ("exit", "crashed", "exited with status 0 while running"),
        ("hang", "timeout", "still running after 0.5 s"),
    ],
)
def test_a_fault_costs_one_row(bench, faulty, fault, status, reason):
    limit = ["--timeout", 0.5] if fault == "hang" else []
    bad, good, baseline = bench.rows(
        f"faulty:fault={fault}", "faulty", "direct", *faulty, *CASE, *QUICKLY, *limit, status=1
    )
    assert bad["status"] == status
    assert reason in bad["reason"]
    assert bad["time_us"] == bad["speedup"] == bad["verdict"] == ""
    assert good["status"] == baseline["status"] == "ok"
    assert float(good["speedup"]) > 0


def test_a_baseline_found_wrong_after_timing_gives_no_speedup(bench, faulty):
    row, baseline = bench.rows("direct", "faulty:fault=stale", *faulty, *CASE, *QUICKLY, status=1)
    assert (row["status"], baseline["status"]) == ("ok", "wrong")
    assert float(row["time_us"]) > 0
    assert row["speedup"] == row["speedup_low"] == row["verdict"] == ""


def test_the_run_goes_on_after_two_crashes_in_one_case(bench, faulty):
    crasher = "faulty:fault=abort-when-wide"
    rows = bench.rows(crasher, "direct", crasher, *faulty, *CASE, "--case", "ic2ih4oc2kh1", *QUICKLY, status=1)
    assert [row["status"] for row in rows] == ["crashed", "ok", "crashed", "ok", "ok", "ok"]


def test_a_workspace_too_large_for_memory_is_declined(bench, faulty):
    row, _ = bench.rows("faulty:fault=greedy", "direct", *faulty, *CASE, *QUICKLY)
    assert row["status"] == "declined"
    assert "too large for memory" in row["reason"]


def test_what_a_kernel_prints_stays_out_of_the_report(bench, faulty):
    done = bench("verify", "faulty:fault=print", *faulty, *CASE, "--csv", "-")
    assert "debugging" in done.stderr
    assert "debugging" not in done.stdout


def test_a_tolerance_replaces_the_limit(bench, faulty):
    (row,) = bench.rows("verify", "faulty:fault=corner", *faulty, *CASE, "--tolerance", 0.1)
    assert 2e-4 < float(row["max_error"]) < 0.1
    assert row["time_us"] == ""


@pytest.mark.parametrize("fault", ["nan", "unwritten", "corner"])
def test_one_bad_output_is_found_in_a_sampled_dst(bench, faulty, fault):
    large = ["--case", "mb1ic1ih370oc16kh1", "--sampled"]
    (row,) = bench.rows("verify", f"faulty:fault={fault}", *faulty, *large, status=1)
    assert re.match(r"1 of \d+ sampled outputs", row["reason"])


def repeat_command(output):
    return shlex.split(output.split("To repeat it:\n")[1].splitlines()[0])[1:]


@pytest.mark.parametrize(
    ("fault", "smallest"),
    [("channel-8", "mb1ic1oc9ih1kh1"), ("abort-when-wide", "iw5"), ("exp-overflow", "--act sigmoid")],
)
def test_random_cases_find_a_bug_shrink_it_and_repeat_it(bench, faulty, fault, smallest):
    operator = ["--dtype", "f32", *(["--act", "sigmoid"] if fault == "exp-overflow" else [])]
    found = bench("verify", f"faulty:fault={fault}", *faulty, "--random", 8, "--seed", 3, *operator, status=1)
    command = repeat_command(found.stdout)
    assert smallest in " ".join(command)
    assert ("--extreme" in command) or fault != "exp-overflow"
    assert repeat_command(bench(*command, status=1).stdout) == command


def test_random_cases_follow_the_seed_and_pass_a_right_kernel(bench, faulty):
    def draw(seed):
        rows = bench.rows("verify", "faulty", *faulty, "--random", 8, "--seed", seed, "--dtype", "f32")
        assert [row["status"] for row in rows] == ["ok"] * 8
        return [(row["flops"], row["max_error"]) for row in rows]

    assert draw(5) == draw(5) != draw(6)
