#include "bench/topology/memory.h"

#include "layouts/base.h"
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { KIB = 1024 };

typedef struct {
    const char *controller; /* as /proc/self/cgroup lists it */
    const char *mount, *limit_file, *usage_file, *reclaimable_key;
} cgroup_version;

static const cgroup_version cgroup_versions[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
};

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

/* A limit may stand at any level above the group. */
static int64_t left_in_group(const cgroup_version *version, const char *group)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s", version->mount, group);
    int64_t left = INT64_MAX;
    for (; strlen(folder) >= strlen(version->mount); *strrchr(folder, '/') = '\0') {
        const int64_t used = read_number(folder, version->usage_file, "", 0) -
                             read_number(folder, "memory.stat", version->reclaimable_key, 0);
        left = cb_min(left, read_number(folder, version->limit_file, "", INT64_MAX) - cb_max(used, 0));
    }
    return left;
}

static int64_t left_in_groups(void)
{
    FILE *file = fopen("/proc/self/cgroup", "r");
    if (!file)
        return INT64_MAX;
    int64_t left = INT64_MAX;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        for (size_t i = 0; i < CB_COUNT(cgroup_versions); i++) {
            const cgroup_version *version = &cgroup_versions[i];
            const char *found = strstr(line, version->controller);
            if (found)
                left = cb_min(left, left_in_group(version, found + strlen(version->controller)));
        }
    }
    fclose(file);
    return left;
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
    return cb_max(0, cb_min(in_system, cb_min(left_in_groups(), left_in_address_space())));
}
