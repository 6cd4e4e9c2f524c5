"""The OpenCL and GLES tests run on the default device, which is a software one where there is no GPU."""

import pytest


@pytest.fixture(scope="session")
def program_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture(autouse=True)
def _compile_each_program_once(monkeypatch, program_cache):
    monkeypatch.setenv("CONVBIAS_CACHE", str(program_cache))
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")  # or PoCL compiles again at the first launch


@pytest.fixture
def pocl(bench, needs):
    """For tests that steer the driver through its environment."""
    needs("opencl.direct")
    if not bench.rows("verify", "opencl.direct", "--case", "mb1ic16oc8ih6kh1")[0]["device"].startswith(
        ("pthread-", "cpu-")
    ):
        pytest.skip("the default OpenCL device is not PoCL")
