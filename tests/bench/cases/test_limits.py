"""The limits that docs/cases.md states."""

import os
import resource

MIB = 1 << 20
LAYER = "ic8oc8ih9kh3\n"


def test_file_size(cases, tmp_path):
    path = tmp_path / "sparse"
    path.touch()
    os.truncate(path, 2048 * MIB + 1)
    assert "larger than the limit of 2048 MiB" in cases("--cases", path, status=2).warnings


def test_batch_file_size(refusal):
    # Reading on would meet the line's limit first.
    assert "limit of 16 MiB for batch files" in refusal(LAYER + ("#" * 1023 + "\n") * 17 * 1024 + "#" * 2 * MIB)


def test_line_length(read, refusal):
    assert len(read(LAYER + "#" * MIB + "\n")) == 1
    assert "input:2: the line is longer than the limit" in refusal(LAYER + "#" * (MIB + 1))


def test_name_length(read, refusal):
    assert len(read("name,ic,ih,oc,kh\n" + "x" * 1023 + ",8,9,8,3\n")[0]["name"]) == 1023
    assert "input:2: the name is longer than" in refusal("name,ic,ih,oc,kh\n" + "x" * 1024 + ",8,9,8,3\n")


def test_case_count(refusal):
    assert "input:100001: more than the limit of 100000 cases" in refusal(LAYER * 100_001)


def test_include_depth(read, refusal, tmp_path):
    for depth in range(32):
        (tmp_path / str(depth)).write_text(f"--batch={depth + 1}\n")
    (tmp_path / "32").write_text(LAYER)
    assert len(read("--batch=1\n")) == 1
    assert "deeper than the limit of 32" in refusal("--batch=0\n")


def test_includes_that_double_at_each_level(refusal, tmp_path):
    for depth in range(30):
        (tmp_path / str(depth)).write_text(f"--batch={depth + 1}\n" * 2)
    (tmp_path / "30").touch()
    assert "more than the limit of 10000 includes" in refusal("--batch=0\n")


def test_a_log_may_be_larger_than_memory(cases):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (32 * MIB, 32 * MIB))

    log = (b"x" * 4000 + b"\nMIOpenDriver conv -n 1\n") * 12_000
    assert cases("--cases", "-", input=log, preexec_fn=limit_memory).pick("count") == ["12000"]
