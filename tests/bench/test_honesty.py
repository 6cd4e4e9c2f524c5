"""A time is that of real work on new data, on the CPUs asked for, in several processes."""

import csv
import os
import signal
import statistics
import subprocess
import time

import pytest

DEPTHWISE = ["--case", "g16mb1ic16ih40oc16kh3ph1"]
SCALING = ["--case", "mb1ic1oc1ih64kh1", "--bias", "none", "--act", "identity"]
QUICKLY = ["--max-time", 0.02]
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.mark.parametrize("command", [["verify"], QUICKLY])
def test_a_kernel_that_skips_work_is_told_so(bench, dw3x3, command):
    occasions = {
        "lazy_ptr": "called again on the same src",
        "lazy_skip": "called again on the same src",
        "lazy_skip2": "called again on the same src",
        "lazy_cache": "a few elements of src changed",
        "lazy_memo": "a few elements of src changed",
        "lazy_poison": "dst still held the last result",
        "lazy_count": "dst still held the last result",
    }
    *rows, honest = bench.rows(*command, *dw3x3, *occasions, "dw", *DEPTHWISE, status=1)
    assert honest["status"] == "ok"
    for row in rows:
        assert (row["status"], row["time_us"]) == ("wrong", "")
        assert row["reason"].startswith("skipped work")
        assert occasions[row["algo"]] in row["reason"]


@pytest.mark.parametrize(
    ("trick", "reason"),
    [
        ("returns-early", "returned before its work was done"),
        ("returns-early-when-timed", "returned before its work was done"),
        ("most-when-timed", "skipped work in a timed run"),
        ("skips-some-calls", "skipped work in a timed run"),
    ],
)
def test_timed_runs_are_checked_and_the_honest_are_not_harmed(bench, lazy, trick, reason):
    bad, *honest = bench.rows(
        f"lazy:trick={trick}", "lazy:trick=waits-for-helper", "lazy", *lazy, *SCALING, *QUICKLY, status=1
    )
    assert (bad["status"], bad["time_us"]) == ("wrong", "")
    assert reason in bad["reason"]
    assert [row["status"] for row in honest] == ["ok", "ok"]


@pytest.mark.parametrize("flags", [[], ["--cache", "cold", "--processes", 1], ["--threads", 2]])
def test_every_timed_run_has_a_new_src(bench, lazy, flags):
    (row,) = bench.rows("lazy:trick=watches", *lazy, *SCALING, *QUICKLY, *flags)
    assert row["status"] == "ok"


def test_a_read_past_src_is_a_crash_in_verify(bench, dw3x3):
    bad, good = bench.rows("verify", "bug_read", "dw", *dw3x3, *DEPTHWISE, status=1)
    assert (bad["status"], good["status"]) == ("crashed", "ok")
    assert "past the end of src" in bad["reason"]


@needs_two_cpus
def test_threads_that_openmp_replaces_get_their_cpus(bench, lazy):
    tricks = [f"lazy:trick={trick}" for trick in ("shrinks", "whole-team", "regrows")]
    rows = bench.rows(
        *tricks,
        *lazy,
        *SCALING,
        *SCALING[:2],
        *QUICKLY,
        "--threads",
        4,
        "--pin",
        f"{CPUS[0]},{CPUS[1]}",
        env={"OMP_WAIT_POLICY": "passive"},
    )
    assert [row["status"] for row in rows] == ["ok"] * 6
    assert {row["cpus"].replace("-", ",") for row in rows} == {f"{CPUS[0]},{CPUS[1]}"}


@needs_two_cpus
def test_a_row_that_ran_on_other_cpus_has_no_time(bench, lazy):
    roamer, other = bench.rows("lazy:trick=roams", "lazy", *lazy, *SCALING, *QUICKLY, "--pin", CPUS[0])
    assert (roamer["status"], roamer["time_us"]) == ("declined", "")
    assert f"not on the {CPUS[0]} asked for" in roamer["reason"]
    assert (other["status"], other["cpus"]) == ("ok", str(CPUS[0]))


def test_a_row_is_the_median_of_its_processes(bench, lazy):
    row, _ = bench.rows("lazy", "lazy", *lazy, *SCALING, *QUICKLY, "--processes", 5)
    assert row["processes"] == "5"
    for column, each in [("time_us", "process_us"), ("speedup", "process_speedup"), ("probe_us", "process_probe_us")]:
        assert float(row[column]) == pytest.approx(statistics.median(map(float, row[each].split())), rel=1e-5)
    assert float(row["time_low_us"]) < float(row["time_us"]) < float(row["time_high_us"])


def test_a_kill_keeps_what_the_first_processes_measured(bench, tmp_path):
    flags = ["direct", *DEPTHWISE, "--case", "ic8ih8oc8kh1", "--min-time", "1.6", "--csv", "r.csv"]

    def stored():
        return list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))

    with subprocess.Popen([bench.path, *flags], cwd=tmp_path) as run:
        while run.poll() is None and not ((tmp_path / "r.csv").exists() and len(stored()) == 2):
            time.sleep(0.01)
        run.send_signal(signal.SIGKILL)
    rows = stored()
    assert [row["status"] for row in rows] == ["ok", "ok"]
    assert all(int(row["processes"]) < 8 for row in rows)


def test_two_builds_of_a_plugin_meet_under_their_own_names(bench, lazy, dw3x3):
    plugins = ["--plugin", f"Old={lazy[1]}", "--plugin", f"new={lazy[1]}", "--plugin", f"many={dw3x3[1]}"]
    rows = bench.rows("verify", "new", "old", "many.dw", *plugins, *SCALING)
    assert [(row["algo"], row["status"]) for row in rows] == [("new", "ok"), ("old", "ok"), ("many.dw", "declined")]
    assert "NAME=FILE" in bench("list", "--plugin", f"a b={lazy[1]}", status=2).stderr


def test_the_gate_fails_on_a_slower_contestant_or_a_lost_case(bench, lazy):
    sleeper, flags = "lazy:trick=waits-for-helper", [*lazy, *SCALING, *QUICKLY, "--fail-above", 50]
    assert "slower than lazy on" in bench(sleeper, "lazy", *flags, status=1).stderr
    bench("lazy", sleeper, *flags)
    assert "lazy declines" in bench("lazy", "direct", *flags, *DEPTHWISE, "--fail-above", 1e9, status=1).stderr
    assert "needs a contestant and a baseline" in bench("lazy", *flags, status=2).stderr
