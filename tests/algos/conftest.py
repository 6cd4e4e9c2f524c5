import re

import pytest


@pytest.fixture
def needs(bench):
    """needs("opencl.direct") skips the test unless that back end has a device."""

    def skip_without_device(contestant):
        back_end = contestant.partition(".")[0]
        if not re.search(rf"^ *{back_end}, --device", bench("topology").stdout, re.MULTILINE):
            pytest.skip(f"no {back_end} device, or its module was not built")

    return skip_without_device


@pytest.fixture
def hopper(bench, needs):
    needs("cuda")
    (row,) = bench.rows("verify", "cuda.gemm:path=wgmma", "--gemm", "64,64,64", "--dtype", "f16", status=None)
    if row["status"] == "declined":
        pytest.skip("needs Hopper")
