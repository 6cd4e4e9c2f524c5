"""Devices, their timers and limits, the program cache, and kernels that a driver refuses."""

import json

import pytest

SMALL = ["--case", "mb1ic16oc8ih6kh1"]
BOTH = ["opencl.direct", "gles.direct"]


@pytest.mark.parametrize("contestant", BOTH)
def test_a_run_is_timed_and_a_software_device_is_named_as_one(bench, needs, tmp_path, contestant):
    needs(contestant)
    [row] = bench.rows(contestant, *SMALL, "--max-time", 0.05, "--cache", "cold", "--md", "report.md")
    assert float(row["time_us"]) > 0.1  # a timer that misses the kernel reads 0
    assert float(row["peak_gflops"]) > 0
    assert float(row["peak_gbytes_per_s"]) > 0
    is_software = row["device"].startswith(("pthread-", "cpu-", "llvmpipe"))
    assert ("was a CPU" in (tmp_path / "report.md").read_text()) == is_software


@pytest.mark.parametrize("contestant", BOTH)
def test_a_device_that_does_not_exist(bench, needs, contestant):
    needs(contestant)
    done = bench("verify", contestant, *SMALL, "--device", 31, status=2)
    assert "device 31: the last is" in done.stdout + done.stderr


def test_no_driver_declines(bench, needs, tmp_path, monkeypatch):
    needs("opencl.direct")
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)  # some loaders take drivers from it too
    rows = bench.rows("verify", "opencl.direct", "naive", *SMALL, env={"OCL_ICD_VENDORS": tmp_path})
    assert [(row["status"], row["reason"]) for row in rows] == [("declined", "no OpenCL device was found"), ("ok", "")]


@pytest.mark.parametrize(
    ("contestant", "case", "reason"),
    [
        ("opencl.direct:memory=image", "mb1ic4oc4ih1iw300000kh1kw1", "needs an image of 300000x1 texels"),
        ("opencl.direct:group=1024x1024", SMALL[1], "past the device's limit"),
        ("gles.direct:group=1024x1024", SMALL[1], "past the device's limit"),
        ("gles.direct:dtype=s8", SMALL[1], "needs dtype f32 or f16"),
        ("opencl.gemm:dtype=bf16", SMALL[1], "needs dtype f32, f16, s8 or u8"),
        ("opencl.gemm:acc=f16", SMALL[1], "acc=f16 needs dtype f16"),
    ],
)
def test_declines(bench, needs, contestant, case, reason):
    needs(contestant)
    row = bench.rows("verify", contestant, "naive", "--case", case)[0]
    assert row["status"] == "declined"
    assert reason in row["reason"]


@pytest.mark.parametrize("tile", ["4x3", "0x1x1", "17x1x1", "16x16x2", "4x3x1x1", "4x-3x1"])
def test_a_bad_tile_is_bad_usage(bench, needs, tile):
    needs("gles.direct")
    assert f"has no tile={tile}" in bench("verify", f"gles.direct:tile={tile}", *SMALL, status=2).stderr


@pytest.mark.parametrize("contestant", BOTH)
def test_programs_are_cached_and_a_spoilt_entry_is_rebuilt(bench, needs, tmp_path, contestant):
    needs(contestant)

    def entries_after_a_run():
        bench("verify", contestant, *SMALL, env={"CONVBIAS_CACHE": tmp_path / "cache"})
        return {path: path.stat().st_ino for path in (tmp_path / "cache").iterdir()}

    first = entries_after_a_run()
    [entry] = first
    assert entries_after_a_run() == first
    entry.write_bytes(entry.read_bytes()[:40])
    entries_after_a_run()
    assert entry.stat().st_size > 40


@pytest.mark.usefixtures("pocl")
def test_a_kernel_that_does_not_build_is_skipped_with_the_drivers_words(bench, tmp_path):
    # Only a split reduction has an array of this name.
    env = {"POCL_EXTRA_BUILD_FLAGS": "-Dpartial=)", "CONVBIAS_CACHE": tmp_path / "cache"}
    fixed = "opencl.direct:memory=buffer,channels=4,rows=1,columns=1,unroll=1,group=8x1"
    case = ["--case", "mb1ic64oc4ih2kh1"]

    row = bench.rows("verify", f"{fixed},split=2", "naive", *case, env=env)[0]
    assert row["status"] == "declined"
    assert "did not build" in row["reason"]
    assert "error" in row["reason"]

    done = bench("tune", fixed, *case, "--tuning", "tuning.jsonl", env=env)
    assert "skips" in done.stderr
    assert "did not build" in done.stderr
    entry = json.loads((tmp_path / "tuning.jsonl").read_text().splitlines()[-1])
    assert "split=1 " in entry["variant"]


@pytest.mark.usefixtures("pocl")
def test_the_default_keeps_within_a_small_work_group_limit(bench):
    [row] = bench.rows("verify", "opencl.gemm", *SMALL, env={"POCL_MAX_WORK_GROUP_SIZE": 16})
    assert row["status"] == "ok"
