"""benchdnn's batch files."""

LAYER = "ic8oc8ih9kh3"


def test_options_hold_until_reset(read):
    rows = read(
        f"# layers\n{LAYER}\n--mb=4,8 --dt=bf16 mb1{LAYER} # mb1{LAYER}\n"
        f'--reset --dt=u8:s8:s32 --stag=axb\nic8oc8\\\n  ih9kh3n"a #1*3"\n'
    )
    assert rows.pick("n dtype dst_dtype count") == ["2 f32 f32 1", "4 bf16 bf16 1", "8 bf16 bf16 1", "2 u8 s32 3"]
    assert rows[-1]["name"] == "a #1"
    assert "ignored options '--stag'" in rows.warnings


def test_a_backslash_after_a_space(read):
    rows = read("--attr-post-ops=, \\\n  sum:0.5\n--dt=f16, \\\n  bf16 --mb=3 \\\n  ic8oc8 \\\n  ih9kh3\n")
    assert rows.pick("n ih dtype") == ["3 9 f16", "3 9 bf16"]


def test_skips_are_counted_in_one_line(read):
    rows = read(f"ic8oc8iw9kw3 ic8oc8id9kd3 ic4oc4id9kd3 {LAYER} --dt=f64 {LAYER} --deconv {LAYER}\n")
    assert len(rows) == 1
    [line] = rows.warnings.splitlines()
    assert line.endswith("input: skipped 1 1-D, 2 3-D, 1 of unsupported type f64, 1 transposed")


def test_includes_are_found_beside_their_includer(read, tmp_path):
    (tmp_path / "sets").mkdir()
    (tmp_path / "sets/all").write_text("--batch=shapes --mb=7 --batch=shapes\n")
    (tmp_path / "sets/shapes").write_text(LAYER)
    assert read(f"--batch=sets/all {LAYER}\n").pick("n") == ["2", "7", "7"]


def test_faults_name_the_file_that_has_them(refusal, tmp_path):
    (tmp_path / "bad").write_text(f"{LAYER}\n\nic8oc8ih9kx3\n")
    assert "bad:3: at 'kx3'" in refusal("--batch=bad\n")
    assert "input:2: cannot include absent" in refusal(f"{LAYER}\n--batch=absent\n")


def test_an_include_cycle_is_an_error(refusal, tmp_path):
    (tmp_path / "other").write_text("--batch=./input\n")
    assert "other:1: an include cycle" in refusal("--batch=other\n")
