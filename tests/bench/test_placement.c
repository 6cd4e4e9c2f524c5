/* Choosing CPUs on described machines, and binding to them. */
#include "tests/support/unit.h"

#include "algos/machine/team.h"
#include "bench/topology/placement.h"
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static const char desktop[] = "tests/bench/topologies/desktop_three_clusters.xml";
static const char server[] = "tests/bench/topologies/server_two_sockets.xml";

static struct {
    int node;
    hwloc_membind_policy_t policy;
} memory_bindings[CB_MAX_THREADS];

/* Takes the place of hwloc's, which does nothing on a described machine. */
int hwloc_set_membind(hwloc_topology_t topology, hwloc_const_bitmap_t set, hwloc_membind_policy_t policy, int flags)
{
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    hwloc_cpuset_to_nodeset(topology, set, nodes);
    const bool is_one_node = flags == HWLOC_MEMBIND_THREAD && hwloc_bitmap_weight(nodes) == 1;
    memory_bindings[omp_get_thread_num()].node = is_one_node ? hwloc_bitmap_first(nodes) : -1;
    memory_bindings[omp_get_thread_num()].policy = policy;
    hwloc_bitmap_free(nodes);
    return 0;
}

static cb_machine load(const char *description)
{
    cb_machine machine;
    setenv("HWLOC_XMLFILE", description, 1);
    const cb_status status = cb_machine_load(&machine);
    unsetenv("HWLOC_XMLFILE");
    assert_ok(status);
    return machine;
}

static void assert_placed(const cb_machine *machine, const char *pin, int threads, const char *wanted)
{
    cb_placement placement;
    assert_ok(cb_place(machine, pin, threads, &placement));
    char cpus[256] = "";
    for (int thread = 0, length = 0; thread < threads; thread++)
        length += snprintf(cpus + length, sizeof cpus - length, thread ? " %d" : "%d", placement.cpus[thread]);
    assert_string_equal(cpus, wanted);
}

TEST(the_fastest_cluster_comes_first)
{
    cb_machine machine = load(desktop);
    assert_placed(&machine, NULL, 6, "8 9 10 11 0 1");
    assert_placed(&machine, "cluster:1", 10, "0 1 2 3 4 5 6 7 12 13");
    assert_placed(&machine, "cluster:2", 1, "16");
    cb_machine_release(&machine);
}

TEST(threads_take_a_core_each_before_sharing)
{
    cb_machine machine = load(server);
    assert_placed(&machine, NULL, 6, "0 2 4 6 8 10");
    assert_placed(&machine, "cluster:0", 6, "0 2 4 6 1 3");
    assert_placed(&machine, "core:1", 3, "2 3 2");
    cb_machine_release(&machine);
}

TEST(locations_are_spelled_as_in_hwloc)
{
    cb_machine machine = load(server);
    assert_placed(&machine, "core:2-3", 2, "4 6");
    assert_placed(&machine, "core:0,5", 2, "0 10");
    assert_placed(&machine, "L3:1", 2, "8 10");
    assert_placed(&machine, "numa:1", 2, "16 18");
    assert_placed(&machine, "package:1.core:2", 1, "20");
    assert_placed(&machine, "3,9", 2, "3 9");
    cb_placement placement;
    assert_refused(cb_place(&machine, "cluster:4", 1, &placement), CB_INVALID, "available: cluster:0-3");
    assert_refused(cb_place(&machine, "big:0", 1, &placement), CB_INVALID, "not one of cluster, core");
    assert_refused(cb_place(&machine, "l2:0", 1, &placement), CB_INVALID, "shows no l2");
    assert_refused(cb_place(&machine, "core:3-1", 1, &placement), CB_INVALID, "at least 3");
    cb_machine_release(&machine);
}

TEST(cpus_outside_the_allowed_set_are_refused)
{
    cb_machine machine = load(server);
    hwloc_bitmap_list_sscanf(machine.allowed, "9-11,16");
    assert_placed(&machine, NULL, 4, "9 10 16 11");
    assert_placed(&machine, "cluster:1", 2, "9 10");
    cb_placement placement;
    assert_refused(cb_place(&machine, "cluster:0", 1, &placement), CB_INVALID, "available: cluster:1-2");
    assert_refused(cb_place(&machine, "core:4-6", 1, &placement), CB_INVALID, "core:6 is outside the allowed");
    assert_refused(cb_place(&machine, "cluster:1", 4, &placement), CB_INVALID, "available there: 9-11");
    cb_machine_release(&machine);
}

TEST(memory_is_bound_near_each_thread)
{
    cb_machine machine = load(server);
    cb_placement placement;
    assert_ok(cb_place(&machine, "core:7-8", 2, &placement));
    assert_int_equal(placement.l3_bytes, 16 << 20);
    assert_ok(cb_placement_bind(&machine, &placement));
    for (int thread = 0; thread < 2; thread++) {
        assert_int_equal(memory_bindings[thread].node, thread);
        assert_int_equal(memory_bindings[thread].policy, HWLOC_MEMBIND_BIND);
    }
    assert_ok(cb_place(&machine, "none", 2, &placement));
    assert_ok(cb_placement_bind(&machine, &placement));
    assert_int_equal(memory_bindings[1].policy, HWLOC_MEMBIND_DEFAULT);
    cb_machine_release(&machine);
}

static void note_cpu(const void *context, int thread, int threads)
{
    (void)threads;
    ((int *)context)[thread] = sched_getcpu();
}

TEST(this_machine_binds_and_reads_back)
{
    cb_machine machine;
    assert_ok(cb_machine_load(&machine));
    cb_placement placement;
    int cpus[2];
    assert_ok(cb_place(&machine, NULL, 2, &placement));
    assert_ok(cb_placement_bind(&machine, &placement));
    cb_team_run(2, note_cpu, cpus);
    assert_memory_equal(cpus, placement.cpus, sizeof cpus);

    char last[16];
    snprintf(last, sizeof last, "%d", hwloc_bitmap_last(machine.allowed));
    assert_ok(cb_place(&machine, last, 1, &placement));
    assert_ok(cb_placement_bind(&machine, &placement));
    assert_string_equal(cb_placement_read(&machine, &placement, false).cpus.text, last);

    assert_ok(cb_place(&machine, "none", 1, &placement));
    assert_ok(cb_placement_bind(&machine, &placement));
    assert_string_equal(cb_placement_read(&machine, &placement, false).cpus.text,
                        cb_cpus_to_text(machine.allowed).text);
    cb_machine_release(&machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_cluster_comes_first),   cmocka_unit_test(threads_take_a_core_each_before_sharing),
        cmocka_unit_test(locations_are_spelled_as_in_hwloc), cmocka_unit_test(cpus_outside_the_allowed_set_are_refused),
        cmocka_unit_test(memory_is_bound_near_each_thread),  cmocka_unit_test(this_machine_binds_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
