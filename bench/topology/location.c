#include "bench/topology/location.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Ours, beside hwloc's depths. */
enum { DEPTH_CLUSTER = INT_MAX, DEPTH_CPU = INT_MAX - 1 };

typedef struct {
    const char *name;
    int depth;
} part_kind;

static cb_status parse_kind(const cb_machine *machine, const char *name, part_kind *kind)
{
    kind->name = name;
    if (strcasecmp(name, "cluster") == 0)
        kind->depth = DEPTH_CLUSTER;
    else if (strcasecmp(name, "cpu") == 0)
        kind->depth = DEPTH_CPU;
    else if (hwloc_type_sscanf_as_depth(name, NULL, machine->topology, &kind->depth) != 0)
        return cb_fail(CB_INVALID, "'%s' is not one of cluster, core, l2, l3, numa, package, pu and cpu", name);
    else if (kind->depth < 0 && kind->depth != HWLOC_TYPE_DEPTH_NUMANODE)
        return cb_fail(CB_INVALID, "this machine shows no %s", name);
    return CB_OK;
}

/* NULL when there is no such part. */
static hwloc_const_bitmap_t find_part(const cb_machine *machine, part_kind kind, hwloc_const_bitmap_t within, int index)
{
    if (kind.depth == DEPTH_CLUSTER)
        return index < machine->cluster_count ? machine->clusters[index] : NULL;
    hwloc_obj_t object = kind.depth == DEPTH_CPU
                             ? hwloc_get_pu_obj_by_os_index(machine->topology, index)
                             : hwloc_get_obj_inside_cpuset_by_depth(machine->topology, within, kind.depth, index);
    return object ? object->cpuset : NULL;
}

static cb_status parse_range(char *text, int64_t *first, int64_t *last)
{
    const char *first_text = strsep(&text, "-");
    const cb_status status = cb_parse_int("an index", first_text, 0, INT_MAX, first);
    return status != CB_OK ? status : cb_parse_int("a range's end", text ? text : first_text, *first, INT_MAX, last);
}

static cb_status list_usable(const cb_machine *machine, part_kind kind, hwloc_const_bitmap_t within,
                             hwloc_bitmap_t indices)
{
    const int most = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(machine->topology));
    for (int index = 0; index <= most; index++) {
        hwloc_const_bitmap_t part = find_part(machine, kind, within, index);
        if (part && hwloc_bitmap_intersects(part, machine->allowed) && hwloc_bitmap_intersects(part, within))
            hwloc_bitmap_set(indices, index);
    }
    return hwloc_bitmap_iszero(indices) ? cb_fail(CB_INVALID, "no %s is available there", kind.name) : CB_OK;
}

static cb_status choose_indices(const cb_machine *machine, part_kind kind, char *range, hwloc_const_bitmap_t within,
                                hwloc_bitmap_t indices)
{
    cb_status status = list_usable(machine, kind, within, indices);
    if (status != CB_OK || strcasecmp(range, "all") == 0)
        return status;
    int64_t first, last;
    if ((status = parse_range(range, &first, &last)) != CB_OK)
        return status;
    for (int64_t index = first; index <= last; index++)
        if (!hwloc_bitmap_isset(indices, index))
            return cb_fail(CB_INVALID, "%s:%d %s; available: %s:%s", kind.name, (int)index,
                           find_part(machine, kind, within, index) ? "is outside the allowed CPUs" : "does not exist",
                           kind.name, cb_cpus_to_text(indices).text);
    hwloc_bitmap_zero(indices);
    hwloc_bitmap_set_range(indices, first, last);
    return CB_OK;
}

/* Narrows `within` by one step, KIND:RANGE. A bare RANGE keeps the last kind, as in core:0,2. */
static cb_status narrow(const cb_machine *machine, char *step, part_kind *kind, hwloc_bitmap_t within)
{
    hwloc_bitmap_t indices = hwloc_bitmap_alloc(), parts = hwloc_bitmap_alloc();
    cb_status status = indices && parts ? CB_OK : cb_fail(CB_NO_MEMORY, "no memory for a set of CPUs");
    if (status == CB_OK && strchr(step, ':'))
        status = parse_kind(machine, strsep(&step, ":"), kind);
    if (status == CB_OK)
        status = choose_indices(machine, *kind, step, within, indices);
    if (status == CB_OK) {
        for (int index = -1; (index = hwloc_bitmap_next(indices, index)) >= 0;)
            hwloc_bitmap_or(parts, parts, find_part(machine, *kind, within, index));
        hwloc_bitmap_and(within, within, parts);
    }
    hwloc_bitmap_free(indices);
    hwloc_bitmap_free(parts);
    return status;
}

cb_status cb_locate(const cb_machine *machine, const char *text, hwloc_bitmap_t cpus)
{
    char *copy = strdup(text), *rest = copy;
    hwloc_bitmap_t within = hwloc_bitmap_alloc();
    cb_status status = copy && within ? CB_OK : cb_fail(CB_NO_MEMORY, "no memory for a set of CPUs");
    part_kind kind = {"cpu", DEPTH_CPU};
    hwloc_bitmap_zero(cpus);
    while (status == CB_OK && rest) {
        char *steps = strsep(&rest, "+, ");
        hwloc_bitmap_copy(within, hwloc_topology_get_topology_cpuset(machine->topology));
        while (status == CB_OK && steps)
            status = narrow(machine, strsep(&steps, "."), &kind, within);
        hwloc_bitmap_or(cpus, cpus, within);
    }
    hwloc_bitmap_free(within);
    free(copy);
    return status;
}
