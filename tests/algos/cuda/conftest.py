"""The two ways to test CUDA kernels: compile them, which needs only the toolkit, and verify them on a GPU."""

import pytest

ABSENT = ("was not built", "no CUDA driver", "no CUDA device")


def skip_if_absent(rows):
    assert rows
    for row in rows:
        if any(words in row["reason"] for words in ABSENT):
            pytest.skip(row["reason"])
    return rows


@pytest.fixture
def compiled(bench):
    """compiled(80 or 90, ...) gives what each contestant would run, as its reason for declining to run it."""

    def compile_for(gpu, *args):
        env = {"CONVBIAS_CUDA_COMPILE_FOR": gpu, "CONVBIAS_CACHE": bench.cwd / "cache"}
        reasons = [row["reason"] for row in skip_if_absent(bench.rows("verify", *args, env=env, status=None))]
        assert all(reason.startswith("compiled ") for reason in reasons), reasons
        return reasons

    return compile_for


@pytest.fixture
def gpu_rows(bench):
    """As bench.rows, for a command that needs a GPU."""
    return lambda *args, **options: skip_if_absent(bench.rows(*args, timeout=3600, status=None, **options))


@pytest.fixture
def on_gpu(gpu_rows):
    """Verifies. Every contestant must be right on all the cases that it takes, and take at least one."""

    def verify(*args, **options):
        rows = gpu_rows("verify", *args, **options)
        failed = [row for row in rows if row["status"] not in ("ok", "declined")]
        assert not [(row["algo"], row["name"], row["reason"]) for row in failed]
        assert {row["algo"] for row in rows if row["status"] == "ok"} == {row["algo"] for row in rows}
        return rows

    return verify
