#include "bench/topology/limits.h"

#include "layouts/support/base.h"
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { KIB = 1024 };

/* The number after `key` at the start of a line, or `otherwise`. */
static int64_t read_number(const char *folder, const char *name, const char *key, int64_t otherwise)
{
    char path[2 * PATH_MAX], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return otherwise;
    int64_t number = otherwise;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *start = line + strlen(key), *end;
        const int64_t value = strtoll(start, &end, 10);
        number = end > start ? value : otherwise;
        break;
    }
    fclose(file);
    return number;
}

/* One limit of one version of control groups. A list of these ends with a NULL controller. */
typedef struct {
    const char *controller; /* as /proc/self/cgroup lists it */
    const char *mount;
    double (*read)(const char *folder);
} cgroup_limit;

/* A limit may stand at any level above the group. */
static double least_above(const cgroup_limit *limit, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", limit->mount, group);
    double least = INFINITY;
    for (; strlen(folder) >= strlen(limit->mount); *strrchr(folder, '/') = '\0')
        least = fmin(least, limit->read(folder));
    return least;
}

static double least_in_groups(const cgroup_limit *limits)
{
    FILE *file = fopen("/proc/self/cgroup", "r");
    if (!file)
        return INFINITY;
    double least = INFINITY;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        for (int i = 0; limits[i].controller; i++) {
            const char *found = strstr(line, limits[i].controller);
            if (found)
                least = fmin(least, least_above(&limits[i], found + strlen(limits[i].controller)));
        }
    }
    fclose(file);
    return least;
}

static double memory_left(const char *folder, const char *limit_file, const char *usage_file, const char *reclaimable)
{
    const int64_t used = read_number(folder, usage_file, "", 0) - read_number(folder, "memory.stat", reclaimable, 0);
    return (double)(read_number(folder, limit_file, "", INT64_MAX) - cb_max(used, 0));
}

static double memory_left_v1(const char *folder)
{
    return memory_left(folder, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ");
}

static double memory_left_v2(const char *folder)
{
    return memory_left(folder, "memory.max", "memory.current", "inactive_file ");
}

static double quota_v1(const char *folder)
{
    const int64_t quota_us = read_number(folder, "cpu.cfs_quota_us", "", -1);
    return quota_us < 0 ? INFINITY : (double)quota_us / (double)read_number(folder, "cpu.cfs_period_us", "", 1);
}

/* cpu.max holds the quota, a space and the period. */
static double quota_v2(const char *folder)
{
    const int64_t quota_us = read_number(folder, "cpu.max", "", -1);
    char before_period[32];
    snprintf(before_period, sizeof before_period, "%" PRId64 " ", quota_us);
    return quota_us < 0 ? INFINITY : (double)quota_us / (double)read_number(folder, "cpu.max", before_period, 1);
}

double cb_cpu_quota(void)
{
    return least_in_groups((cgroup_limit[]){{":cpu:", "/sys/fs/cgroup/cpu", quota_v1},
                                            {":cpu,cpuacct:", "/sys/fs/cgroup/cpu", quota_v1},
                                            {"::", "/sys/fs/cgroup", quota_v2},
                                            {0}});
}

static int64_t left_in_address_space(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - read_number("/proc/self", "status", "VmSize:", 0) * KIB;
}

int64_t cb_available_memory_bytes(void)
{
    const int64_t in_system = read_number("/proc", "meminfo", "MemAvailable:", INT64_MAX / KIB) * KIB;
    const double in_groups = least_in_groups((cgroup_limit[]){
        {":memory:", "/sys/fs/cgroup/memory", memory_left_v1}, {"::", "/sys/fs/cgroup", memory_left_v2}, {0}});
    return cb_max(0, cb_min(cb_min(in_system, left_in_address_space()), (int64_t)fmin(in_groups, 0x1p62)));
}
