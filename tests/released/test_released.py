"""Files, a plug-in and a program of version 0.1.0 still open and run. Never edit them."""

import csv
import io
import json
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAYERS = ("--cases", HERE / "layers.csv")
COMPILE = ("cc", "-std=c11", "-O1", "-fopenmp", f"-I{HERE / 'include'}")
NEW_LAYERS = [
    "--case mb1ic4oc4id3kd2ih5kh3",
    "--case mb1ic4oc4ih5kh3 --deconv",
    "--case mb1ic4oc4ih5kh3 --z after",
    "--case mb1ic4oc4ih5kh3 --act silu",
]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_every_cell_of_the_results_comes_back_and_new_fields_have_their_defaults(bench):
    stored = rows_of((HERE / "results.csv").read_text())
    done = bench("report", HERE / "results.csv", "--csv", "-")
    assert done.stderr == ""
    rows = rows_of(done.stdout)
    assert len(rows) == len(stored) == 6
    derived = {"gflops", "roofline_share"}  # from times that were rounded for the file
    for old, new in zip(stored, rows, strict=True):
        assert {key: new[key] for key in old.keys() - derived} == {key: old[key] for key in old.keys() - derived}
        assert [new[key] for key in ("id", "kd", "od", "transposed", "act_alpha")] == ["1", "1", "1", "no", ""]


def test_the_results_give_their_cases_and_match_their_own_rewriting(bench):
    assert bench("cases", "--cases", HERE / "results.csv").stdout == bench("cases", *LAYERS).stdout
    bench("report", HERE / "results.csv", "--csv", "new.csv")
    assert "block, 2" in bench("compare", HERE / "results.csv", "new.csv", "--fail-above", 500).stdout


def test_a_column_that_numbers_the_rows_is_no_depth(bench, tmp_path):
    header, *lines = (HERE / "results.csv").read_text().splitlines()
    (tmp_path / "numbered.csv").write_text("\n".join([f"id,{header}", *(f"{i},{x}" for i, x in enumerate(lines, 5))]))
    bench("report", "numbered.csv", "--csv", "again.csv")
    assert [(row["id"], row["row_id"]) for row in bench.rows("report", "again.csv")][:2] == [("1", "5"), ("1", "6")]


def test_every_tuning_entry_is_found(bench, tmp_path):
    """As if they had been made on this CPU."""
    (here,) = bench.rows("verify", "direct", "--case", "ic1oc1ih1kh1")
    bench("tune", "direct", "--case", "ic1oc1ih1kh1", "--tuning", "here.jsonl")
    target = {"device": json.loads((tmp_path / "here.jsonl").read_text())["device"], "isa": here["isa"]}
    entries = [json.loads(line) | target for line in (HERE / "tuning.jsonl").read_text().splitlines()]
    (tmp_path / "old.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    done = bench("verify", "direct", *LAYERS, "--tuning", "old.jsonl", "--csv", "-")
    assert "warning" not in done.stderr
    assert [row["status"] for row in rows_of(done.stdout)] == ["ok"] * 3
    assert "no entry" in bench("verify", "direct", *LAYERS, "--act", "identity", "--tuning", "old.jsonl").stderr


def test_the_plugin_runs_what_it_ran_and_never_sees_a_later_layer(bench, tmp_path):
    subprocess.run([*COMPILE, "-shared", "-fPIC", HERE / "plugin.c", "-o", tmp_path / "mine.so"], check=True)
    rows = bench.rows("verify", "--plugin", "./mine.so", "mine", "--random", 10)
    assert [row["status"] for row in rows] == ["ok"] * 10
    for layer in NEW_LAYERS:
        rows = bench.rows("verify", "--plugin", "./mine.so", "mine", "naive", *layer.split())
        assert [row["status"] for row in rows] == ["declined", "ok"], layer


def test_the_program_runs_on_this_library(build_dir, tmp_path):
    library = [f"-L{build_dir}", "-lconvbias", f"-Wl,-rpath,{build_dir}"]
    subprocess.run([*COMPILE, HERE / "layer.c", "-o", tmp_path / "layer", *library], check=True)
    output = subprocess.check_output([tmp_path / "layer"], text=True)
    assert output.endswith("the corner sums 4.000 taps, the edge 6.000 and the middle 9.000\n")
