"""acc=f16, which the software drivers lack: clang's OpenCL front end compiles it in their place."""

import shutil
import subprocess

import pytest

CLANG = shutil.which("clang-14") or shutil.which("clang")


@pytest.mark.parametrize("contestant", ["opencl.direct", "opencl.gemm"])
def test_runs_only_where_the_device_has_it(bench, needs, contestant):
    needs(contestant)
    row = bench.rows("verify", f"{contestant}:acc=f16", "naive", "--case", "mb1ic16oc8ih6kh1", "--dtype", "f16")[0]
    assert row["variant"].endswith("acc=f16") or row["reason"] == "acc=f16 needs a device with cl_khr_fp16"


@pytest.mark.skipif(not CLANG, reason="clang is not installed")
@pytest.mark.usefixtures("pocl")
@pytest.mark.parametrize(
    ("contestant", "case"),
    [
        ("opencl.direct:memory=buffer,split=2,rows=1,columns=1", "ic8oc8ih4kh1"),
        ("opencl.direct:memory=image,rows=1,columns=1", "g8ic8oc8ih4kh2"),
        ("opencl.gemm:rhs=native,tile_m=4,tile_n=4,block_k=8", "ic8oc8ih4kh2"),
    ],
)
def test_compiles_to_half_arithmetic(bench, tmp_path, contestant, case):
    # PoCL is asked to keep each program's text, as the host put it together.
    env = {"POCL_CACHE_DIR": tmp_path, "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES": 1, "CONVBIAS_CACHE": tmp_path}
    bench("verify", contestant, "--case", case, "--dtype", "f16", "--z", env=env)
    sources = {path.read_text() for path in tmp_path.rglob("*.cl")}
    [source] = [text for text in sources if "#define HAS_Z 1" in text]

    command = [CLANG, "-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-O0", "-Wall", "-Werror", "-S", "-emit-llvm"]
    half_sums = source.replace("#define HALF_SUMS 0", "#define HALF_SUMS 1")
    assembly = subprocess.check_output([*command, "-o", "-", "-"], input=half_sums, text=True)
    assert "fmuladd.v4f16" in assembly
