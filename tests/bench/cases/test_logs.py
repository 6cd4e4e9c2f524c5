"""AutoTVM logs, ONEDNN_VERBOSE logs and MIOpenDriver commands."""

import json

import pytest

SIZES = "n ic ih iw oc kh kw groups"
PADS = "pad_top pad_left pad_bottom pad_right"


def trial(task="conv2d_nchw.cuda", data=(1, 8, 9, 10), kernel=(16, 8, 3, 5), rest=(1, 0, 1), result=([1e-3], 0)):
    tensors = [["TENSOR", shape, "float16"] for shape in (data, kernel)]
    return (
        json.dumps({"input": ["cuda", task, [*tensors, *rest], {}], "result": [*result, 1, 2], "version": 0.2}) + "\n"
    )


def old_trial(*workload):
    return json.dumps({"i": ["llvm", "task", [], {}, workload], "r": [[2e-3], 0, 1, 2], "v": 0.1}) + "\n"


def verbose(kind="convolution", direction="forward_inference", src="f32", dst="f32", post_ops="", problem="kh3"):
    tensors = f"src:{src}::blocked:abcd::f0 bia:undef::undef::: dst:{dst}::blocked:abcd::f0"
    fields = f"{kind},jit,{direction},{tensors},attr-post-ops:{post_ops},alg,mb1_ic8oc8_ih9{problem}"
    return f"onednn_verbose,v1,primitive,exec,cpu,{fields},0.25\n"


DRIVER = "./bin/MIOpenDriver conv -n 1 -c 8 -H 9 -W 10 -k 16 -y 3 -x 5\n"


@pytest.mark.parametrize(
    ("task", "data", "kernel", "rest", "sizes"),
    [
        ("conv2d_nchw.cuda", [1, 8, 9, 10], [16, 8, 3, 5], [], "1 8 9 10 16 3 5 1"),
        ("conv2d_nhwc.mali", [1, 9, 10, 8], [3, 5, 8, 16], [], "1 8 9 10 16 3 5 1"),
        ("conv2d_nhwc_dsp.arm_cpu", [1, 9, 10, 8], [3, 5, 16, 8], [], "1 8 9 10 16 3 5 1"),
        ("conv2d_nchwc.image2d", [1, 2, 9, 10, 4], [4, 8, 3, 5, 4], [], "1 8 9 10 16 3 5 1"),
        ("conv2d_NCHWc.x86", [1, 2, 9, 10, 4], [2, 2, 3, 5, 4, 8], ["NCHW4c", "NCHW8c"], "1 8 9 10 16 3 5 1"),
        ("conv2d_packed.vta", [1, 2, 9, 10, 3, 4], [2, 2, 3, 5, 8, 4], ["NCHW3n4c"], "3 8 9 10 16 3 5 1"),
        ("conv2d_cudnn.cuda", [1, 8, 9, 10], [16, 4, 3, 5], [2, "NCHW"], "1 8 9 10 16 3 5 2"),
        ("depthwise_conv2d_nchw", [1, 8, 9, 10], [8, 2, 3, 5], [], "1 8 9 10 16 3 5 8"),
        ("depthwise_conv2d_nhwc", [1, 9, 10, 8], [3, 5, 8, 2], [], "1 8 9 10 16 3 5 8"),
    ],
)
def test_autotvm_layouts(read, task, data, kernel, rest, sizes):
    assert read(trial(task, data, kernel, [1, 0, 1, *rest, "float16"])).pick(SIZES) == [sizes]


@pytest.mark.parametrize(("padding", "pads"), [(1, "1 1 1 1"), ([1, 2], "1 2 1 2"), ([0, 1, 2, 3], "0 1 2 3")])
def test_autotvm_padding(read, padding, pads):
    assert read(trial(rest=[1, padding, 1])).pick(PADS) == [pads]


@pytest.mark.parametrize(
    ("task", "data", "kernel", "rest", "layer"),
    [
        ("conv1d_ncw.cuda", [1, 8, 10], [16, 8, 3], [[2], [1, 0], [1], "float16"], "no 1 1 1 3 1 1 5"),
        ("group_conv1d_nwc.cuda", [1, 10, 8], [3, 4, 16], [1, "SAME", 2, 2, "float16"], "no 2 1 1 3 1 1 10"),
        ("conv1d_nwc_dsp.arm_cpu", [1, 10, 8], [3, 16, 8], [1, 0, 1, "float16"], "no 1 1 1 3 1 1 8"),
        ("conv3d_ncdhw.cuda", [1, 8, 7, 9, 10], [16, 4, 2, 3, 5], [[2, 1, 1], [0, 1, 2], 1, 2], "no 2 2 3 5 3 9 10"),
        ("conv3d_ndhwc.x86", [1, 7, 9, 10, 8], [2, 3, 5, 8, 16], [1, [1, 0, 0, 0, 0, 2], 1, 1], "no 1 2 3 5 7 7 8"),
        ("conv1d_transpose_nchw.cuda", [1, 8, 10], [8, 16, 3], [[2], [1, 1], "float16", [1]], "yes 1 1 1 3 1 1 20"),
        ("conv2d_transpose_nchw", [1, 8, 9, 10], [8, 16, 3, 5], [2, 1, "float16"], "yes 1 1 3 5 1 17 21"),
        ("conv2d_transpose_nchw", [1, 8, 9, 10], [8, 8, 3, 5], [2, 1, "float16", [1, 0], 2], "yes 2 1 3 5 1 18 21"),
        ("conv2d_transpose_packed.vta", [1, 2, 9, 10, 1, 4], [2, 2, 3, 5, 8, 4], [1, 0], "yes 1 1 3 5 1 11 14"),
        ("conv3d_transpose_ncdhw.cuda", [1, 8, 7, 9, 10], [8, 16, 2, 3, 5], [2, 0, "float16"], "yes 1 2 3 5 14 19 23"),
    ],
)
def test_autotvm_ranks_and_transposes(read, task, data, kernel, rest, layer):
    rows = read(trial(task, data, kernel, rest))
    assert rows.pick("ic oc transposed groups kd kh kw od oh ow") == [f"8 16 {layer}"]


def test_autotvm_version_1_with_and_without_dilation(read):
    tensors = [[1, 8, 9, 10, "float32"], [16, 8, 3, 3, "float32"]]
    log = old_trial("conv2d", *tensors, [2, 1], [1, 1], [1, 2], "NCHW", "float32")
    log += old_trial("conv2d", *tensors, [2, 1], [1, 1], "NCHW", "float32")
    assert read(log).pick("stride_h stride_w dilation_h dilation_w logged_us") == ["2 1 1 2 2000", "2 1 1 1 2000"]


def test_autotvm_keeps_the_best_mean_without_an_error(read):
    log = "".join(trial(result=result) for result in [([5e-3], 0), ([1e-3, 3e-3], 0), ([1e-6], 4), ([3e-3], 0)])
    log += trial(rest=[2, 0, 1], result=([1e9], 6)) + trial("dense.cuda") + trial("conv2d_backward_weight")
    rows = read(log)
    assert rows.pick("count dtype bias act") == ["1 f16 none identity"] * 2
    assert rows.pick("logged_us logged_target") == ["2000 cuda", " "]
    assert "skipped 1 dense, 1 backward" in rows.warnings


def test_a_logged_time_does_not_outlive_its_batch(read):
    rows = read(trial(), "--batch", 8)
    assert rows.pick("logged_us") == [""]
    assert "logged times are left out" in rows.warnings


def test_verbose_counts_forward_runs(read):
    log = verbose() + verbose(direction="forward_training") + verbose(direction="backward_data") + verbose("reorder")
    log += verbose().replace("exec", "create:cache_miss") + verbose("deconvolution", "backward_data")
    rows = read(log)
    assert rows.pick("count bias act") == ["2 none identity"]
    assert "skipped 2 backward, 1 of other primitives" in rows.warnings


def test_verbose_slopes_tell_layers_apart(read):
    rows = read("".join(verbose(post_ops=f"eltwise_relu:{slope}") for slope in (0.1, 0.2, 0.1)))
    assert rows.pick("count act act_alpha") == ["2 leaky_relu 0.1", "1 leaky_relu 0.2"]


@pytest.mark.parametrize(
    "flags",
    [
        "--case mb1ic8oc16id4kd2sd2ih9kh3ph1iw7kw1 --act gelu",
        "--case deconv_g2mb1ic16oc32iw9kw4sw2pw1 --act silu --z after",
        "--case deconv_mb1ic8oc16id3kd3sd2pd1opd1 --act leaky_relu --act-alpha 0.2",
    ],
)
def test_onednn_logs_the_layer_that_it_is_given(bench, read, cases, flags):
    done = bench("verify", "onednn:algorithm=direct,z_op=binary", *flags.split(), env={"ONEDNN_VERBOSE": 1})
    [wanted] = cases(*flags.split())
    [got] = read(done.stdout + done.stderr)
    assert got == wanted | {column: got[column] for column in ("count", "source_caveat")}


@pytest.mark.parametrize(
    ("fields", "operator", "caveat"),
    [
        ({"post_ops": "sum+eltwise_relu"}, "f32 f32 yes relu", ""),
        ({"post_ops": "binary_add:f32:14+eltwise_clip:0:6"}, "f32 f32 yes relu6", ""),
        ({"post_ops": "binary_add:f32:2"}, "f32 f32 no identity", "without the post-op binary_add"),
        ({"post_ops": "eltwise_relu:0.1"}, "f32 f32 no leaky_relu", ""),
        ({"post_ops": "eltwise_swish:1+binary_add:f32:30"}, "f32 f32 after silu", ""),
        ({"post_ops": "eltwise_mish"}, "f32 f32 no identity", "without the post-op eltwise_mish"),
        ({"post_ops": "eltwise_relu attr-fpmath:bf16 "}, "f32 f32 no relu", "without attr-fpmath:bf16"),
        ({"post_ops": "sum attr-scratchpad:user attr-novel:3"}, "f32 f32 yes identity", "without attr-novel:3"),
        ({"src": "u8", "dst": "s32"}, "u8 s32 no identity", ""),
        ({"src": "bf16"}, "bf16 bf16 no identity", "with dst in src's type"),
    ],
)
def test_verbose_types_and_post_ops(read, fields, operator, caveat):
    rows = read(verbose(**fields))
    assert rows.pick("dtype dst_dtype z act") == [operator]
    assert caveat in rows.warnings if caveat else not rows.warnings
    assert caveat in rows[0]["caveat"]


def test_verbose_keeps_a_layer_that_lost_a_post_op_apart(read):
    rows = read(verbose() + verbose(post_ops="eltwise_mish") * 2)
    assert rows.pick("count caveat") == ["1 ", "2 without the post-op eltwise_mish"]


def test_verbose_lines_wrapped_at_any_width(read):
    line = verbose(post_ops="sum+eltwise_relu", problem="kh3ph12").strip()
    log = "".join(line[i : i + width] + "\n" for width in range(40, 140) for i in range(0, len(line), width))
    assert read(log).pick("count z act pad_top caveat source_caveat") == ["100 yes relu 12  "]


def test_verbose_of_the_oldest_versions(read):
    tail = "alg:convolution_direct,mb1_ic8oc8_ih9kh3,0.2\n"
    log = f"mkldnn_verbose,exec,cpu,convolution,jit,forward_training,src_u8::f0 bia_f32::f0 dst_u8::f0,{tail}"
    for kernel in ("jit:avx2", "jit_int8:avx512_core"):
        log += f"mkldnn_verbose,exec,convolution,{kernel},forward_inference,fsrc:nhwc fbia:undef fdst:nhwc,{tail}"
    rows = read(log)
    assert rows.pick("dtype bias") == ["u8 channel", "f32 none"]
    assert "MKL-DNN 0.x" in rows[1]["caveat"]
    assert "skipped 1 that are not f32" in rows.warnings


def test_what_never_ran_is_a_case_only_in_a_log_without_runs(read):
    created = verbose(problem="kh5").replace("exec", "create:cache_miss")
    search = f"MIOpen: Command [LogCmdFindConvolution] {DRIVER.strip()} -t 1\n"
    assert read(created * 2 + search * 2).pick("count kw") == ["1 5", "1 5"]
    assert read(created + search + verbose()).pick("count kw") == ["1 3"]


@pytest.mark.parametrize(
    ("command", "operator", "caveat"),
    [
        ("CBAInfer -F 4", "32 f32 channel relu", ""),
        ("CBAInferfp16 -n 2 -J 5 -m 1", "2 f16 none sigmoid", ""),
        ("CBAInferbfp16 --fusion_mode 6", "32 bf16 channel identity", ""),
        ("CBAInfer -F 4 --activMode 7 -A 6", "32 f32 channel relu6", ""),
        ("CBAInfer -F 4 -m 8 -A 0.1", "32 f32 channel leaky_relu", ""),
        ("CBAInfer -F 4 -m 2 -B 1", "32 f32 channel tanh", ""),
        ("CBAInfer -F 4 -m 2 -B 3", "32 f32 channel tanh", "without the factors alpha and beta of tanh"),
        ("CBAInfer -F 4 -m 9", "32 f32 channel identity", "without the ELU activation"),
        ("CBAInfer -c 3", "32 f32 channel relu", "without the batch normalisation"),
        ("convfp16 -U fp8 -r 0 -t 1 fails here", "100 f16 none identity", "without -U fp8"),
    ],
)
def test_miopen_fusions_and_lacking_flags(read, command, operator, caveat):
    assert read(f"MIOpenDriver {command}\n").pick("n dtype bias act caveat") == [f"{operator} {caveat}"]


def test_miopen_counts_a_command_once_and_skips_what_it_cannot_know(read):
    log = "$ " + DRIVER + DRIVER.removeprefix("./bin/") + "MIOpenDriver conv --help\nMIOpenDriver conv -n 1 ...\n"
    log += "MIOpenDriver conv --novel 1\nMIOpenDriver conv -n 9999999999 -F 2\nMIOpenDriver CBAInfer -F 2\n"
    assert read(log).pick("count source_caveat") == [
        "1 skipped 1 elided, 1 with the unknown flag --novel, 1 backward, 1 of other operators"
    ]


def test_miopen_defaults_and_long_flags(read):
    rows = read(
        "MIOpenDriver convint8\nMIOpenDriver convfp16 --batchsize=2 -c 8 -g 2 \\\n  --pad_w 1 -b 1 > log 2>&1\n"
    )
    assert rows.pick(f"{SIZES} {PADS} dtype bias") == [
        "100 3 32 32 32 3 3 1 0 0 0 0 s8 none",
        "2 8 32 32 32 3 3 2 0 1 0 1 f16 channel",
    ]


def test_miopen_takes_forward_passes_from_every_command_of_a_line(read):
    flags = ["-F 0", "-F 3", "-F 6", "-m trans -F 2", "--spatial_dim 4"]
    rows = read(" && ".join(f"{DRIVER.strip()} {flag}" for flag in flags) + "; MIOpenDriver bnorm -n 1\n")
    assert rows.pick("count") == ["2"]
    assert "skipped 2 backward, 1 4-D, 1 of other operators" in rows.warnings


@pytest.mark.parametrize(
    ("flags", "layer"),
    [
        ("--spatial_dim 3", "no 30 7 6"),
        ("-_ 3 -! 8 -@ 2 -$ 1 -# 2 -^ 3", "no 4 7 6"),
        ("-_ 3 --in_d 8 -z same", "no 8 9 10"),
        ("--in_d 1 --conv_stride_d 0 --dilation_d 0 -Y 1", "no 1 7 6"),
        ("-m trans -u 2 -v 2 -p 1 -Y 1 -z valid", "yes 1 18 23"),
        ("-m trans -_ 3 -! 4 -# 2 -% 1 -g 2", "yes 10 11 14"),
    ],
)
def test_miopen_depth_and_transposes(read, flags, layer):
    assert read(f"{DRIVER.strip()} {flags}\n").pick("oc transposed od oh ow caveat") == [f"16 {layer} "]


def test_miopen_logs_one_group_of_a_transposed_layer_and_no_output_padding(read):
    rows = read(f"MIOpen: Command [Log] {DRIVER.strip()} -u 2 -m trans -g 2 -F 1 -t 1\n")
    assert rows.pick("oc caveat") == ["32 with no output padding, since MIOpen does not log it"]


RECORDS = {"autotvm": trial(), "verbose": verbose(), "miopen": f"MIOpen: Command [Log] {DRIVER.strip()} -t 1\n"}
SURROUNDINGS = {
    "other text": lambda line: f'loading\n{{"input": ["a.jpg"], "result": [[0.5]]}}\n\0\n{line}done, "really\n',
    "prefix": lambda line: f"10%\r20%\r[rank 0] {line}",
    "windows": lambda line: "\ufeff" + line.replace("\n", "\r\n"),
    "no last line end": str.strip,
    "colours": lambda line: f"\x1b[1;32m{line.strip()}\x1b[0m\n",
    "web page": lambda line: line.replace(" ", "\xa0"),
}


@pytest.mark.parametrize("kind", RECORDS)
class TestEveryLog:
    def test_surroundings_change_nothing(self, read, kind):
        clean = read(RECORDS[kind])
        assert len(clean) == 1
        for name, surround in SURROUNDINGS.items():
            rows = read(surround(RECORDS[kind]))
            assert (rows, rows.warnings) == (clean, ""), name

    def test_a_cut_line_is_a_warning_only_at_the_end(self, read, refusal, kind):
        record = RECORDS[kind]
        rows = read(record + record[:-8])
        assert rows == [row | {"source_caveat": "skipped 1 cut off at the end"} for row in read(record)]
        assert "input:2: the last line is cut off" in rows.warnings
        broken = record + record[:-8] + "\n" + record
        if kind == "verbose":  # people shorten these lines
            assert read(broken).pick("count source_caveat") == ["2 skipped 1 elided, cut short or wrapped"]
        else:
            assert "input:2: " in refusal(broken)

    def test_a_commented_record_is_counted(self, read, kind):
        rows = read(RECORDS[kind] + "# " + RECORDS[kind])
        assert rows.pick("count") == ["1"]
        assert "skipped 1 commented out" in rows.warnings


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (trial(kernel=[16, 4, 3, 3]), "input:1: the data has 8 channels, and the kernel takes 4"),
        (trial(rest=[0, 0, 1]), "input:1: stride_h"),
        ('{"i": [["[\\"abc\\"]", "llvm"], []], "r": [[0.1], 0, 1, 2], "v": "v0.6"}\n', "auto-scheduler"),
        (trial("dense.cuda"), "no cases"),
        (verbose(problem="kq3"), "input:1: at 'kq3'"),
        (DRIVER.replace("-c 8", "-c $C"), "input:1: -c must be a whole number"),
        (DRIVER.replace(" -k", "\n-k"), "input:2: these flags end a command that a terminal has wrapped"),
        (DRIVER + DRIVER.replace("-", "\N{EN DASH}"), "input:2: expected a flag"),
    ],
)
def test_bad_logs_are_refused(refusal, log, cause):
    assert cause in refusal(log)
