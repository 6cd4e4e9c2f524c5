"""Reports of real runs: on a terminal, killed and resumed, and on a disk that fills."""

import contextlib
import csv
import fcntl
import json
import os
import pty
import resource
import signal
import struct
import subprocess
import termios
import time

import pytest

QUICKLY = ["--min-time", "0.001", "--max-time", "0.01"]
CASES = [word for size in range(3, 9) for word in ["--case", f"mb1ic2ih{size}oc2kh3"]]


def on_terminal(bench, columns, *args):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    bench(*args, env={"TERM": "xterm"}, capture_output=False, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal tells of its end
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    return shown.decode()


def stored(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_progress_bar_is_only_for_terminals(bench):
    assert "\r\x1b[K[########                ] 2/6" in on_terminal(bench, 80, "naive", *CASES, *QUICKLY)
    assert "\x1b" not in bench("naive", *CASES, *QUICKLY).stderr


def test_the_table_fits_the_terminal(bench, results):
    path = results.write("r.csv", results.case(0, {"a": 10, "b": 20}, variant="the variant " * 4))
    narrow, wide = (on_terminal(bench, columns, "report", path) for columns in [80, 200])
    assert max(map(len, narrow.splitlines())) <= 80
    assert "variant, shape: use" in narrow
    assert "2.00x" in narrow
    assert wide.splitlines() == bench("report", path).stdout.splitlines()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes(bench, tmp_path, how):
    path = tmp_path / "r.csv"
    args = ["naive", "naive", *CASES, "--csv", path.name, "--resume"]
    command = [bench.path, *args, "--min-time", "0.3"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, start_new_session=True) as run:
        while run.poll() is None and not (path.exists() and path.stat().st_size):
            time.sleep(0.01)
        os.killpg(run.pid, how)
    before = stored(path)
    assert len(before) in range(2, 12, 2)
    assert f"only {len(before) // 2} of the 6 cases" in bench("report", path).stderr

    assert "6 of 6" in bench(*args, *QUICKLY).stdout
    assert stored(path)[: len(before)] == before
    assert [row["ih"] for row in stored(path)] == list("334455667788")


def test_a_disk_that_fills_stops_the_run_and_keeps_the_whole_rows(bench, tmp_path):
    args = ["naive", *CASES, *QUICKLY, "--csv", "r.csv"]
    bench(*args)
    header, row, *_ = (tmp_path / "r.csv").read_bytes().splitlines()
    room_bytes = len(header) + len(row) * 3 // 2

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes))

    before = stored(tmp_path / "r.csv")
    assert "cannot keep a copy of r.csv" in bench(*args, preexec_fn=limit_files, status=2).stderr
    assert [stored(path) for path in tmp_path.iterdir()] == [before]
    (tmp_path / "r.csv").unlink()
    assert "cannot write r.csv: File too large" in bench(*args, preexec_fn=limit_files, status=2).stderr
    whole = stored(tmp_path / "r.csv")[:1]
    assert "the last row is cut off" in bench(*args, "--resume").stderr
    assert stored(tmp_path / "r.csv")[:1] == whole


def test_stored_results_render_as_the_run_did(bench, tmp_path):
    outputs = ["--csv", "r.csv", "--md", "r.md", "--benchmark_out", "r.json", "--benchmark_repetitions", 2]
    bench("naive", "naive:format=nhwc", *CASES, *QUICKLY, *outputs)
    entries = json.loads((tmp_path / "r.json").read_text())["benchmarks"]
    times = [entry["real_time"] for entry in entries if entry["run_type"] == "iteration"]
    rows = stored(tmp_path / "r.csv")
    assert times == pytest.approx([float(time_us) for row in rows for time_us in row["repetition_us"].split()])
    assert len(times) == 24
    bench("report", "r.csv", "--md", "again.md", "--csv", "again.csv")
    for suffix in ["md", "csv"]:
        assert (tmp_path / f"again.{suffix}").read_text() == (tmp_path / f"r.{suffix}").read_text()
    assert "Passed" in bench("compare", "r.csv", "r.csv", "--fail-above", 0).stdout


def test_every_column_is_documented(bench, network, root):
    page = (root / "docs/results.md").read_text()
    assert [column for column in bench.rows("report", network)[0] if f"`{column}`" not in page] == []
