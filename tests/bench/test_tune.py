"""`tune` and the tuning file, through the command. test_search.c has the search itself."""

import json

CASE = ["--case", "mb1ic4ih6oc4kh3"]
OTHER = ["--case", "mb1ic4ih6oc4kh1"]
FILE = ["--tuning", "t.jsonl"]


def entries(tmp_path):
    return [json.loads(line) for line in (tmp_path / "t.jsonl").read_text().splitlines()]


def test_a_search_resumes_and_is_repeated_only_to_be_more_thorough(bench, tmp_path):
    tuned, default = bench.rows("tune", "direct", *CASE, *FILE)
    assert (tuned["algo"], default["algo"]) == ("direct (tuned)", "direct")
    assert float(tuned["speedup"]) >= 1
    (first,) = entries(tmp_path)

    assert bench.rows("tune", "direct", *CASE, *OTHER, *FILE)[0]["variant"] == tuned["variant"]
    assert entries(tmp_path)[0] == first
    assert len(entries(tmp_path)) == 2

    bench("tune", "naive", *CASE, *FILE)
    bench("tune", "naive", *CASE, *FILE, "--tuner-mode", "normal")
    bench("tune", "naive", *CASE, *FILE)
    assert [entry["mode"] for entry in entries(tmp_path)[2:]] == ["rapid", "normal"]


def test_candidates_that_crash_are_left_out(bench, faulty, tmp_path):
    done = bench("tune", "fragile", *faulty, *CASE, *FILE)
    assert "leaves out fragile:fault=abort on" in done.stderr
    assert "leaves out fragile:fault=abort-in-prepare on" in done.stderr
    assert "abort" not in json.dumps(entries(tmp_path))


def test_a_wrong_default_gets_no_entry(bench, faulty, tmp_path):
    assert bench.rows("tune", "faulty:fault=nan", *faulty, *CASE, *FILE, status=1)[0]["status"] == "wrong"
    assert not (tmp_path / "t.jsonl").exists()


def test_a_contrast_tunes_first_and_every_command_uses_the_file(bench, faulty, tmp_path):
    bench("fragile", *faulty, *CASE, *FILE, "--tuner-mode", "rapid", "--max-time", 0.001)
    (entry,) = entries(tmp_path)
    (tmp_path / "t.jsonl").write_text(json.dumps({**entry, "algo": "faulty", "options": "fault=nan"}) + "\n")
    for command in ([], ["verify"]):
        (row,) = bench.rows(*command, "faulty", *faulty, *CASE, *FILE, status=1)
        assert row["variant"] == "plug-in fault=nan"
    assert bench.rows("verify", "faulty:fault=none", *faulty, *CASE, *FILE)[0]["status"] == "ok"


def test_tune_needs_a_file_that_it_can_write(bench):
    assert "needs --tuning FILE" in bench("tune", "direct", *CASE, status=2).stderr
    assert "absent/t.jsonl" in bench("tune", "direct", *CASE, "--tuning", "absent/t.jsonl", status=2).stderr
