"""Nothing that a file held is lost: not to a later command, a second one at once, or a rewrite of an edited file."""

import csv
import os
import subprocess
import time
from pathlib import Path

import pytest

QUICKLY = ["--min-time", "0.001", "--max-time", "0.01"]
CASES = [word for size in range(3, 6) for word in ["--case", f"mb1ic2ih{size}oc2kh3"]]
RUN = ["naive", *CASES, *QUICKLY]


def read(path):
    with path.open(newline="") as stream:
        return list(csv.reader(stream))


def write(path, rows, **dialect):
    with path.open("w", newline="") as stream:
        csv.writer(stream, **dialect).writerows(rows)


def has_worker(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text() != ""


def column(path, name):
    header, *rows = read(path)
    return [row[header.index(name)] for row in rows]


@pytest.mark.parametrize(
    "command",
    [
        [*RUN, "--csv"],
        [*RUN, "--md"],
        [*RUN, "--benchmark_out"],
        ["verify", "naive", *CASES, "--csv"],
        ["report", "network.csv", "--csv"],
        ["report", "network.csv", "--md"],
        ["compare", "network.csv", "network.csv", "--md"],
    ],
)
def test_every_earlier_file_is_kept(bench, network, tmp_path, command):
    for number in [1, 2]:
        (tmp_path / "out").write_text(f"earlier {number}")
        assert f"the earlier out is kept as out.~{number}~\n" in bench(*command, "out").stderr
    assert [(tmp_path / f"out.~{number}~").read_text() for number in [1, 2]] == ["earlier 1", "earlier 2"]
    assert "earlier" not in (tmp_path / "out").read_text()


def test_no_copy_is_made_when_nothing_would_be_lost(bench, tmp_path):
    bench("naive", *CASES[:2], *QUICKLY, "--csv", "r.csv")
    for _ in range(2):
        bench(*RUN, "--csv", "r.csv", "--resume")
        bench("report", "r.csv", "--md", "r.md", "--csv", "r.csv")
    assert [path.name for path in tmp_path.glob("r.md*")] == ["r.md"]
    assert not (tmp_path / "r.csv.~2~").exists()  # the first is from when the list of cases grew


def test_a_link_stays_a_link_and_a_private_file_private(bench, tmp_path):
    (tmp_path / "runs").mkdir()
    target = tmp_path / "runs/a.csv"
    (tmp_path / "latest.csv").symlink_to("runs/a.csv")
    bench("winograd", "--gemm", "4,4,4", "--csv", "latest.csv", status=2)
    assert not target.exists()
    target.write_text("earlier")
    target.chmod(0o600)
    bench(*RUN, "--csv", "latest.csv")
    copy = tmp_path / "runs/a.csv.~1~"
    assert (copy.read_text(), copy.stat().st_mode & 0o777) == ("earlier", 0o600)
    assert (tmp_path / "latest.csv").is_symlink()
    assert column(target, "ih") == ["3", "4", "5"]


@pytest.mark.parametrize("resume", [[], ["--resume"]])
def test_a_file_that_a_run_is_writing_is_refused_to_others(bench, network, tmp_path, resume):
    path = tmp_path / "r.csv"
    bench("naive", *CASES[:2], *QUICKLY, "--csv", path)
    command = [bench.path, "naive", *CASES[2:], "--min-time", "60", "--csv", path, *resume]
    (tmp_path / "soft").symlink_to(path)
    os.link(path, tmp_path / "hard")
    before = path.read_text()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        try:
            while first.poll() is None and not has_worker(first.pid):
                time.sleep(0.01)
            for second in [
                [*RUN, "--csv", "r.csv"],
                [*RUN, "--csv", "soft", "--resume"],
                [*RUN, "--md", "hard"],
                ["report", "r.csv", network, "--csv", "r.csv"],
            ]:
                assert "another command is writing it" in bench(*second, status=2).stderr
            assert path.read_text() == before
        finally:
            first.kill()
    bench(*RUN, "--csv", "r.csv", "--resume")


def test_runs_that_start_together_leave_whole_files(bench, tmp_path):
    command = [bench.path, *RUN, "--csv", "r.csv"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(4)]
    statuses = [run.wait() for run in runs]
    assert 0 in statuses
    assert [column(path, "ih") for path in tmp_path.iterdir()] == [["3", "4", "5"]] * statuses.count(0)


def test_the_table_is_not_written_over_a_report(bench, tmp_path):
    with (tmp_path / "r.csv").open("w") as stream:
        done = bench(*RUN, "--csv", "r.csv", capture_output=False, stdout=stream, stderr=subprocess.PIPE, status=2)
    assert "standard output also goes to r.csv" in done.stderr


@pytest.mark.parametrize("command", [["report", "r.csv"], [*RUN, "--resume"]])
def test_added_columns_are_kept_and_added_rows_left_out(bench, tmp_path, command):
    path = tmp_path / "r.csv"
    bench("naive", *CASES[:4], *QUICKLY, "--csv", path)
    header, first, second = read(path)
    names, cells = ["note", "note", "", "to do"], [['a, "b"\nc', "-1,5", "stray", ""], ["'=x", "-2.5E-07", "", ""]]
    total = ["Total", *("naive" if name == "algo" else "12" if "_us" in name else "" for name in header[1:])]
    rows = [[names[0], *header, *names[1:], ""], [cells[1][0], *second, *cells[1][1:]], ["", *total], ["a remark"]]
    write(path, [*rows, [cells[0][0], *first, *cells[0][1:]]], delimiter=";")
    edited = path.read_bytes()

    assert "r.csv:3: this row holds no result, and is left out (2 in all)" in bench(*command, "--csv", "r.csv").stderr
    assert (tmp_path / "r.csv.~1~").read_bytes() == edited
    order = [0, 1, 3, 2]
    expected = [[row[i] for i in order] for row in [names, *cells, [""] * 4]]
    assert [row[len(header) :] for row in read(path)] == expected[: 3 if command[0] == "report" else 4]
    assert bench("report", "r.csv", "--csv", "r.csv").stderr == ""


def test_merged_files_keep_each_others_columns(bench, results):
    old = results.write("old.csv", results.case(0, {"a": 10}, owner="Kim", note="slow"), results.case(1, {"a": 10}))
    new = results.write("new.csv", results.case(0, {"a": 5}, run_id="run-2", ticket="7", note="fixed"))
    rows = [[row[name] for name in ["time_us", "owner", "note", "ticket"]] for row in bench.rows("report", old, new)]
    assert sorted(rows) == [["10", "", "", ""], ["5", "Kim", "fixed", "7"]]


def test_a_result_that_lost_its_status_is_no_total(bench, results):
    path = results.write("r.csv", results.case(0, {"a": 10}), results.case(1, {"a": 10}, status="", name="Total"))
    assert "r.csv:3: " in bench("report", path, status=2).stderr


@pytest.mark.parametrize(("status", "after"), [("timeout", "ok"), ("crashed", "ok"), ("wrong", "wrong")])
def test_resuming_measures_a_crash_or_a_timeout_again(bench, tmp_path, status, after):
    path, args = tmp_path / "r.csv", ["naive", *RUN, "--csv", "r.csv", "--resume"]
    bench(*args)
    rows = [[*row, f"note {i}"] for i, row in enumerate(read(path))]
    rows[3][rows[0].index("status")] = status
    write(path, rows)
    bench(*args, status=int(after == "wrong"))
    by_note = {row[-1]: row for row in read(path)}
    assert len(read(path)) == len(by_note) == 7
    assert by_note["note 3"][rows[0].index("status")] == after
    assert [by_note[f"note {i}"] for i in [1, 2, 5, 6]] == [rows[i] for i in [1, 2, 5, 6]]
