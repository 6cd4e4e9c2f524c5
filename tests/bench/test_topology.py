"""Clusters and placement, through the `topology` command, on described machines and on this one."""

import os
import re
from pathlib import Path

import pytest

DESKTOP = Path(__file__).parent / "topologies/desktop_three_clusters.xml"
SERVER = Path(__file__).parent / "topologies/server_two_sockets.xml"


@pytest.fixture
def topology(bench):
    return lambda machine, *args, **options: bench("topology", *args, env={"HWLOC_XMLFILE": machine}, **options)


def clusters(done):
    return re.findall(r"^cluster:\d+ +(\S+)", done.stdout, re.MULTILINE)


def test_clusters_are_cpu_kinds_fastest_first(topology):
    assert clusters(topology(DESKTOP)) == ["8-11", "0-7,12-15", "16-31"]


def test_clusters_are_l3_groups_where_cpus_are_alike(topology):
    assert clusters(topology(SERVER)) == ["0-7", "8-15", "16-23", "24-31"]


def test_cpus_of_no_kind_are_not_lost(topology, tmp_path):
    partial = tmp_path / "partial.xml"
    partial.write_text(DESKTOP.read_text().replace('<cpukind cpuset="0xffff0000"', '<cpukind cpuset="0x00ff0000"'))
    assert clusters(topology(partial)) == ["0-31"]


def test_threads_and_their_memory(topology):
    output = topology(SERVER, "--pin", "cluster:1+cluster:2", "--threads", 9).stdout
    assert "Threads run on CPUs: 8,10,12,14,16,18,20,22,9\n" in output
    assert "NUMA nodes: 0,0,0,0,1,1,1,1,0\n" in output


def test_a_missing_description_is_not_replaced_by_this_machine(topology):
    assert "absent.xml" in topology("absent.xml", status=2).stderr


def test_taskset_limits_the_choice(bench):
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    only_last = {"preexec_fn": lambda: os.sched_setaffinity(0, {max(cpus)})}
    assert f"Threads run on CPUs: {max(cpus)}\n" in bench("topology", "--threads", 1, **only_last).stdout
    message = bench("topology", "--pin", f"cpu:{min(cpus)}", status=2, **only_last).stderr
    assert f"outside the allowed CPUs; available: cpu:{max(cpus)}" in message


def test_features_agree_with_the_kernel(bench):
    output = bench("topology").stdout
    features = re.search("^Features: (.*)", output, re.MULTILINE)[1].split()
    flags = Path("/proc/cpuinfo").read_text().split()
    kernel_names = {"avx2": "avx2", "avx512-vnni": "avx512_vnni", "avx512-bf16": "avx512_bf16", "dotprod": "asimddp"}
    for feature, flag in kernel_names.items():
        assert (feature in features) == (flag in flags), feature
    assert re.search(r"^GPUs:\n  \S", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("frequencies", "first_cluster"),
    [
        ([5352] * 10 + [5517, 5677, 5837, 6001, 6161, 6321], "0-7"),  # one design, ranked: the L3 groups
        ([3300] * 12 + [4900, 5000, 5100, 5200], "24-31"),  # two designs
    ],
)
def test_cores_that_differ_only_in_rank_are_one_cluster(bench, root, tmp_path, frequencies, first_cluster):
    kinds = "".join(
        f'<cpukind cpuset="{sum(3 << 2 * core for core, f in enumerate(frequencies) if f == mhz):#010x}">'
        f'<info name="FrequencyMaxMHz" value="{mhz}"/></cpukind>'
        for mhz in sorted(set(frequencies))
    )
    server = (root / "tests/bench/topologies/server_two_sockets.xml").read_text()
    (tmp_path / "ranked.xml").write_text(server.replace("</topology>", kinds + "</topology>"))
    done = bench("topology", "--pin", "cluster:0", "--threads", 8, env={"HWLOC_XMLFILE": tmp_path / "ranked.xml"})
    assert "share" not in done.stderr
    assert first_cluster in next(line for line in done.stdout.splitlines() if "cluster:0" in line)
