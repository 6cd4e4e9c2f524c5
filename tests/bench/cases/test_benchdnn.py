"""benchdnn's batch files."""

import pytest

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
    assert rows.pick("n ih dtype z") == ["3 9 f16 no", "3 9 f16 yes", "3 9 bf16 no", "3 9 bf16 yes"]


def test_skips_are_counted_in_one_line(read):
    rows = read(f"{LAYER} --dir=BWD_D ic8oc8id9kd3 --reset --dt=f64 {LAYER} --deconv --dt= --dir=BWD_W {LAYER}\n")
    assert len(rows) == 1
    [line] = rows.warnings.splitlines()
    assert line.endswith("input: skipped 2 backward, 1 of unsupported type f64")


def test_layers_of_each_rank_and_their_transposes(read):
    shapes = "ic8oc8iw9kw3sw2 ic8oc8id9kd3pd1 ic8oc8_id4kd2_ih9kh3_iw7kw1"
    rows = read(f"{shapes} --deconv --attr-post-ops=tanh {shapes} ic8oc8ih9oh18kh3sh2ph1\n")
    assert rows.pick("transposed od oh ow output_pad_h act") == [
        "no 1 1 4 0 identity",
        "no 9 9 9 0 identity",
        "no 3 7 7 0 identity",
        "yes 1 1 19 0 tanh",
        "yes 9 9 9 0 tanh",
        "yes 5 11 7 0 tanh",
        "yes 1 18 18 1 tanh",
    ]


def test_the_deconv_flag_reaches_descriptors_that_name_no_driver(read, tmp_path):
    (tmp_path / "inputs/deconv").mkdir(parents=True)
    (tmp_path / "inputs/deconv/shapes").write_text(LAYER)
    assert read(f"{LAYER} --batch=shapes\n--conv {LAYER}\n", "--deconv").pick("oh") == ["11", "11", "7"]
    assert "--deconv says how" in read("ic,ih,oc,kh\n8,9,8,3\n", "--deconv", status=2).warnings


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


def test_directions_give_the_bias_and_backward_ones_are_counted(read):
    rows = read(f"{LAYER} --dir=FWD_I,bwd_d,BWD_WB {LAYER} --bia-dt=f32,undef --dir=fwd_d {LAYER} --dir= {LAYER}\n")
    assert rows.pick("bias") == ["channel", "none", "channel", "none", "channel", "channel"]
    assert set(rows.pick("act source_caveat")) == {"identity skipped 2 backward"}


@pytest.mark.parametrize(
    ("options", "operator", "caveat"),
    [
        ("--attr-post-ops=sum+relu", "f32 f32 yes relu", ""),
        ("--attr-post-ops=add:f32:per_tensor:axb+eltwise_clip:0.0:6.0", "f32 f32 yes relu6", ""),
        ("--attr-post-ops=hardswish:0.1667:0.5", "f32 f32 no hswish", ""),
        ("--attr-post-ops=\"'sum;logistic_dst'\"", "f32 f32 yes sigmoid", ""),
        ("--attr=oscale=common:2;post_ops='sum;relu' --cfg=u8s8s32u8", "u8 u8 yes relu", ""),
        ("--attr=post_ops='relu' --attr=", "f32 f32 no identity", ""),
        ("--attr-post-ops=logistic:0.271:0.314", "f32 f32 no sigmoid", ""),
        ("--cfg=f32_wino,f64", "f32 f32 no identity", ""),
        ("--cfg=s8s8s32 --attr-post-ops=relu", "s8 s32 no relu", ""),
        ("--dt=u8:s8:u8 --attr-scales=wei:per_oc --attr-zero-points=src:common:1", "u8 u8 no identity", ""),
        ("--attr-scratchpad=user --attr-fpmath=strict --mode=P -v5 --skip-impl=ref", "f32 f32 no identity", ""),
        ("--attr-post-ops=swish:1+sum", "f32 f32 after silu", ""),
        ("--attr-post-ops=swish:1.702", "f32 f32 no identity", "without the post-op swish:1.702"),
        ("--attr-post-ops=sum+gelu_erf", "f32 f32 yes gelu", ""),
        ("--attr-post-ops=gelu_tanh+add:f32:per_tensor", "f32 f32 after gelu_tanh", ""),
        ("--attr-post-ops=sum+tanh_dst+sum", "f32 f32 yes tanh", "without the post-op sum"),
        ("--attr-post-ops=relu+sum+relu", "f32 f32 after relu", "without the post-op relu"),
        ("--attr-post-ops=relu:1e+2", "f32 f32 no leaky_relu", ""),
        ("--attr-post-ops=relu:1e+99", "f32 f32 no identity", "without the post-op relu:1e+99"),
        ("--cfg=s8s8s32 --attr-post-ops=relu:0.5", "s8 s32 no identity", "without the post-op relu:0.5"),
        ("--attr-post-ops=sum:0.5", "f32 f32 yes identity", "without the scale or zero point of the post-op sum"),
        ("--attr-post-ops=dw_k3+relu", "f32 f32 no identity", "without the post-op dw_k3; without the post-op relu"),
        ("--attr-fpmath=bf16", "f32 f32 no identity", "without attr-fpmath:bf16"),
        ("--attr-novel=1", "f32 f32 no identity", "without attr-novel:1"),
        ("--dt=s8 --attr-zero-points=src:common:1", "s8 s8 no identity", "without attr-zero-points:src:common:1"),
        ("--dt=f32:bf16:f32", "f32 f32 no identity", "with f32 weights instead of bf16"),
        ("--cfg=bf16bf16f32", "bf16 bf16 no identity", "with dst in src's type instead of f32"),
    ],
)
def test_types_and_attributes(read, options, operator, caveat):
    assert read(f"{options} {LAYER}\n").pick("dtype dst_dtype z act caveat") == [f"{operator} {caveat}"]


def test_an_unknown_option_skips_all_until_reset(read):
    rows = read(f"--dri=BWD_D {LAYER} {LAYER} --reset mb5{LAYER}\n")
    assert rows.pick("n source_caveat") == ["5 skipped 2 with the unknown option --dri"]


def test_match_sees_the_descriptor_as_benchdnn_prints_it(read):
    rows = read("--match=.*oh7kh3[^0-9].*\nic8oc8ih9kh3 ic8oc8ih37kh31 ic8oc8ih7kh1 --reset ic8oc8ih7kh1\n")
    assert rows.pick("kh") == ["3", "1"]
    assert read("--deconv --match=deconv.ic8iw9oc8ow11kw3 ic8oc8iw9kw3 ic8oc8iw9kw2\n").pick("kw") == ["3"]


def test_oversized_records_do_not_stop_a_file(read):
    huge = "ic1oc1iw4294967311kw1 ic1oc1ih4294967311kh1 mb2000000000ic2000000000oc8ih99999kh3"
    rows = read(f"{huge} --dir=BWD_D mb4294967311{LAYER} --reset {LAYER}\n")
    assert rows.pick("source_caveat") == [
        "skipped 1 where iw is too large, 1 where ih is too large, 1 too large, 1 backward"
    ]


@pytest.mark.parametrize("sizes", ["ih9oh18kh4sh2ph1", "ih9oh18kh4sh2", "ih9oh18kh3sh2ph1", "ih7oh9kh3ph0"])
def test_a_deconvolution_is_forward_only_when_it_says_so(read, refusal, cases, sizes):
    assert "--deconv" in refusal(f"ic8oc8{sizes}\n")
    assert "--deconv" in cases("--case", f"ic8oc8{sizes}", status=2).warnings
    [row] = read(f"--conv ic8oc8{sizes}\n")
    assert f"oh{row['oh']}k" in sizes
    assert cases("--case", row["name"]).pick("oh") == [row["oh"]]


def test_an_include_may_lie_beside_an_outer_file(read, tmp_path):
    (tmp_path / "sets/more").mkdir(parents=True)
    (tmp_path / "sets/all").write_text("--batch=more/set\n")
    (tmp_path / "sets/more/set").write_text("--batch=shapes\n")
    (tmp_path / "sets/shapes").write_text(LAYER)
    assert read("--batch=sets/all\n").pick("ih") == ["9"]
