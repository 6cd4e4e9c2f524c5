"""Text as people paste it into bug reports, and the caveats that travel with its cases."""

import csv
from pathlib import Path

import pytest

PASTED = Path(__file__).parent / "pasted"  # model-written, with the right values beside them
LAYER = "mb1ic8ih9oc8oh9kh3ph1"
EXEC = (
    "onednn_verbose,primitive,exec,cpu,convolution,jit,forward_inference,src_f32 wei_f32 bia_undef dst_f32,"
    f"attr-post-ops:eltwise_relu ,alg:convolution_direct,{LAYER},0.1\n"
)
OPTIONS = "--conv --dir=FWD_I --attr-post-ops=relu"


@pytest.mark.parametrize("expectation", sorted(PASTED.glob("*.expected.csv")), ids=lambda path: path.name)
def test_pastes_give_their_expected_cases(cases, expectation):
    [path] = set(PASTED.glob(expectation.name.replace("expected.csv", "*"))) - {expectation}
    wanted = list(csv.DictReader(expectation.read_text().splitlines()))
    assert [{column: row[column] for column in wanted[0]} for row in cases("--cases", path)] == wanted


def test_pastes_without_an_expected_file(cases):
    assert "--deconv" in cases("--cases", PASTED / "deconv_shapes.txt", status=2).warnings
    assert cases("--cases", PASTED / "other_header.csv", status=2).warnings.endswith("needs ic, ih, oc and kh\n")
    assert cases("--cases", PASTED / "mkldnn.log").pick("n ic oc bias") == ["4 40 56 none"]
    assert cases("--cases", PASTED / "wrapped_verbose.log").pick("n ic oc bias") == ["3 40 56 channel"]


ONE_PROBLEM = {
    "launcher": f"me@box:~$ A=1 numactl --physcpubind=0-3 -l ./benchdnn --mode=P {OPTIONS} {LAYER} 2>&1 | tee log",
    "root": f"# ./benchdnn {OPTIONS} {LAYER}",
    "windows": f'C:\\> "C:\\my build\\benchdnn.exe" {OPTIONS} {LAYER}',
    "variable for the program": f"$BENCH {OPTIONS} {LAYER}",
    "sentence": f"Try `benchdnn {OPTIONS} {LAYER}` on main. benchdnn --conv fails there.",
    "full stop": f"I ran benchdnn {OPTIONS} {LAYER}. It was slow.",
    "quotes": f"benchdnn --conv --dir='FWD_I' --attr-post-ops=\"'relu'\" \"{LAYER}\"",
    "loop": f"for m in C P; do ./benchdnn --mode=$m {OPTIONS} {LAYER}; done",
    "backslashes": f"$ ./benchdnn \\\n> {OPTIONS}\\\n>   {LAYER}",
    "broken lines": f"benchdnn --conv\n --dir=FWD_I --attr-post-ops=relu \n {LAYER}\ntests:1 passed:1",
    "wrapped option": f"benchdnn {OPTIONS} --stag=a\ncdb {LAYER}",
    "reproducer": f"To repeat it:\n```\n{OPTIONS} {LAYER}\n```\n- thanks",
    "time stamp": f"2024-12-19T17:06:18.69Z run: {OPTIONS} {LAYER}\n[ 4][DST][0:0:1:0] exp: -25 got: nan",
    "command and output": (
        f"$ ./benchdnn --mode=P {OPTIONS} --mb=1 ic8oc8_ih9kh3ph1\n"
        "Output template: perf,%engine%,%impl%,%name%,%prb%,%Gops%\n"
        f"create: {OPTIONS} {LAYER}\nrun: {OPTIONS} {LAYER}\n0:PASSED (4 ms) __REPRO: {OPTIONS} {LAYER}\n"
        f"perf,cpu,jit:avx2,,--mode=P --skip-impl=ref,gemm {OPTIONS} {LAYER},0.01,0.3\ntotal perf: min(ms):0.3"
    ),
    "command and log": f"$ ONEDNN_VERBOSE=1 ./benchdnn {OPTIONS} {LAYER}\n{EXEC}0:PASSED __REPRO: {OPTIONS} {LAYER}",
    "crash before the log's run": f"./benchdnn {OPTIONS} {LAYER}\nonednn_verbose,info,cpu,isa:AVX2\nSegmentation fault",
}


@pytest.mark.parametrize("form", ONE_PROBLEM)
def test_one_benchdnn_problem_in_any_form(read, form):
    rows = read(ONE_PROBLEM[form] + "\n")
    assert rows.pick("count n ic ih pad_top bias act caveat source_caveat") == ["1 1 8 9 1 none relu  "]


def test_each_command_and_report_has_its_own_options(read):
    rows = read(
        f"benchdnn --conv --dt=bf16 {LAYER} && benchdnn --conv --mb=3 {LAYER}; benchdnn --ip mb1ic8oc8\n"
        f"run: --conv --dir=BWD_D {LAYER}\n1:FAILED (errors:1 total:9) __REPRO: --conv --dir=BWD_D {LAYER}\n"
        f'2:PASSED __REPRO: --matmul 3x4:4x5\nrun: --deconv {LAYER}\nperf,"a,b*2",{LAYER}n"a,b*2",0.1\n'
        f"--conv --dir=FWD_D --mb=4 {LAYER}\n--conv --mb=5 {LAYER}\n"
    )
    assert rows.pick("n count dtype bias") == [
        "1 1 bf16 channel",
        "3 1 f32 channel",
        "1 1 f32 channel",
        "1 2 f32 channel",
        "4 1 f32 none",
        "5 1 f32 channel",
    ]
    assert rows[0]["source_caveat"] == "skipped 2 of other drivers, 1 backward"


def test_output_stands_in_for_a_batch_file_that_is_not_here(read):
    rows = read(f"./benchdnn --conv --batch=inputs/shapes\nperf,cpu,jit,,--conv {LAYER},0.1\n")
    assert rows.pick("source_caveat") == ["skipped 1 --batch=inputs/shapes, which is not here"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"benchdnn --conv --mb=$N {LAYER}", "shell variable"),
        (f"benchdnn --conv $FLAGS {LAYER}", "shell variable"),
        (f"benchdnn --conv \N{EN DASH}dir=BWD_D {LAYER}", "long dash"),
        (f"benchdnn --conv dir=BWD_D {LAYER}", "input:1: 'dir=BWD_D' is neither"),
        ("benchdnn --conv mb1ic8oc8ih9kh3ph1\n2_iw9kw3", "input:2: this is the end of a descriptor"),
        (f"perf,cpu,BWD_D,{LAYER},0.1", "--perf-template"),
        (f"{LAYER}\ndir=BWD_D\n{LAYER}", "input:2: at 'dir=BWD_D'"),
    ],
)
def test_what_cannot_be_known_is_refused(refusal, text, cause):
    assert cause in refusal(text + "\n")


def test_caveats_survive_a_pipe_and_stay_with_their_file(read, cases):
    first = read(f"--attr-post-ops=swish {LAYER} --dir=BWD_D {LAYER}\n", "--gemm", "1,2,3", "--batch", 2)
    assert first.pick("caveat source_caveat") == ["without the post-op swish skipped 1 backward", " "]
    assert cases("--cases", "-", input=first.text.encode()).text == first.text


def test_an_unknown_column_travels_if_it_may_describe_the_layer(read):
    rows = read("ic,ih,oc,kh,Padding,notes\n8,9,8,3,same,x\n")
    assert rows.pick("source_caveat") == ["ignored the column 'Padding'"]


def test_caveats_reach_the_reports_and_read_back(bench, cases, tmp_path):
    batch = f"--attr-post-ops=swish {LAYER} --dir=BWD_D {LAYER}\n"
    bench("verify", "naive", "--cases", "-", "--csv", "r.csv", "--md", "r.md", input=batch)
    assert cases("--cases", "r.csv").pick("caveat source_caveat") == ["without the post-op swish skipped 1 backward"]
    report = (tmp_path / "r.md").read_text()
    assert "without the post-op swish" in report
    assert "skipped 1 backward" in report
