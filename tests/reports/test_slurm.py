"""The installed convbias-slurm, with an sbatch that runs each job at once."""

import csv
import os
import subprocess

import pytest

SBATCH = """#!/usr/bin/env bash
echo "$*" >>sbatch.calls
script=$(cat) tasks=1
for option; do
    case $option in
    --array=1-*) tasks=${option#*1-} ;;
    --output=*) log=${option#*=} ;;
    esac
done
for task in $(seq "$tasks"); do
    [[ $task == "${LOST_TASK-}" ]] || SLURM_ARRAY_TASK_ID=$task bash -c "$script" >"${log/\\%a/$task}" 2>&1
    status=$?
done
echo '17;cluster'
[[ $* != *--wait* ]] || exit "$status"
"""
CASES = "it's $(a) net.csv"


@pytest.fixture
def sweep(prefix, tmp_path):
    (tmp_path / "sbatch").write_text(SBATCH)
    (tmp_path / "sbatch").chmod(0o755)
    (tmp_path / CASES).write_text("name,ic,ih,oc,kh\n" + "".join(f"l{i},2,{8 + i},2,3\n" for i in range(4)))

    def run(*extra, **env):
        command = [prefix / "bin/convbias-slurm", "2", "my sweep", "--wait", "-p", "cpu", "--"]
        command += ["naive", "--cases", CASES, "--min-time", "0.001", "--max-time", "0.01", *extra]
        env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", **env}
        return subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True, check=False)

    return run


def merged_times(tmp_path):
    return {
        row["name"]: row["time_us"] for row in csv.DictReader((tmp_path / "my sweep/all.csv").read_text().splitlines())
    }


def test_a_lost_shard_fails_the_sweep_and_a_second_try_adds_it(sweep, tmp_path):
    lost = sweep(LOST_TASK="2")
    assert lost.returncode == 2
    assert "shard 2 ended with status unfinished" in lost.stdout
    first_half = merged_times(tmp_path)
    assert len(first_half) == 2

    assert sweep().returncode == 0
    assert list(merged_times(tmp_path)) == ["l0", "l1", "l2", "l3"]
    assert first_half.items() <= merged_times(tmp_path).items()
    assert "4 of 4" in (tmp_path / "my sweep/all.md").read_text()
    array, merge = (call.split() for call in (tmp_path / "sbatch.calls").read_text().splitlines()[-2:])
    assert {"cpu", "--array=1-2", "--exclusive"} <= set(array)
    assert {"cpu", "--dependency=afterany:17"} <= set(merge)


@pytest.mark.parametrize(("extra", "cause"), [(["--csv=r.csv"], "leave out"), (["--cases", "-"], "standard input")])
def test_what_a_job_cannot_do_is_refused_before_submitting(sweep, tmp_path, extra, cause):
    done = sweep(*extra)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "sbatch.calls").exists()


def test_more_shards_than_cases(sweep, tmp_path):
    done = sweep("--benchmark_filter", "l2")
    assert done.returncode == 0, done.stdout
    assert list(merged_times(tmp_path)) == ["l2"]
