#include "bench/contrast/schedule.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The case's name or, for a pattern with a slash, any CASE/CONTESTANT that --benchmark_out would give it. A match
 * within the contestant alone says nothing about the case. */
static bool matches(const regex_t *pattern, bool has_slash, const cb_case *item,
                    const cb_contestants_config *contestants)
{
    bool found = regexec(pattern, item->name, 0, NULL, 0) == 0;
    for (int i = 0; has_slash && !found && i < contestants->contestant_count; i++) {
        char name[CB_CASE_NAME_BYTES + CB_LABEL_BYTES];
        snprintf(name, sizeof name, "%s/%s", item->name, contestants->contestants[i]);
        regmatch_t match;
        found = regexec(pattern, name, 1, &match, 0) == 0 && (size_t)match.rm_so <= strlen(item->name);
    }
    return found;
}

static cb_status add_tasks(const cb_case_list *cases, const cb_contestants_config *contestants, const char *filter,
                           cb_schedule *schedule)
{
    const bool excludes = *filter == '-';
    regex_t pattern;
    const int error = regcomp(&pattern, filter + excludes, REG_EXTENDED);
    if (error) {
        char cause[CB_LABEL_BYTES];
        regerror(error, &pattern, cause, sizeof cause);
        return cb_fail(CB_INVALID, "--benchmark_filter '%.200s': %s", filter, cause);
    }
    for (int point = 0; point < contestants->point_count; point++) {
        for (int i = 0; i < cases->count; i++) {
            if (matches(&pattern, strchr(filter, '/') != NULL, &cases->items[i], contestants) != excludes)
                schedule->tasks[schedule->count++] =
                    (cb_task){.item = &cases->items[i], .point = point, .index = (int64_t)point * cases->count + i};
        }
    }
    regfree(&pattern);
    return schedule->count ? CB_OK : cb_fail(CB_INVALID, "--benchmark_filter '%.200s' leaves no case", filter);
}

static int in_order(const void *a, const void *b)
{
    const int64_t left = ((const cb_task *)a)->index, right = ((const cb_task *)b)->index;
    return (left > right) - (left < right);
}

static int largest_first(const void *a, const void *b)
{
    const int64_t left = cb_flops(&((const cb_task *)a)->item->problem),
                  right = cb_flops(&((const cb_task *)b)->item->problem);
    return left == right ? in_order(a, b) : (left < right) - (left > right);
}

/* Each task in turn, the largest first, goes to the shard that has the fewest FLOPs so far. */
static cb_status keep_shard(cb_schedule *schedule, const cb_selection *selection)
{
    double *flops = cb_alloc(selection->shard_count * sizeof *flops);
    if (!flops)
        return CB_NO_MEMORY;
    qsort(schedule->tasks, schedule->count, sizeof *schedule->tasks, largest_first);
    int64_t kept = 0;
    for (int64_t i = 0; i < schedule->count; i++) {
        int lightest = 0;
        for (int shard = 1; shard < selection->shard_count; shard++)
            lightest = flops[shard] < flops[lightest] ? shard : lightest;
        flops[lightest] += (double)cb_flops(&schedule->tasks[i].item->problem);
        if (lightest + 1 == selection->shard)
            schedule->tasks[kept++] = schedule->tasks[i];
    }
    schedule->count = kept;
    qsort(schedule->tasks, schedule->count, sizeof *schedule->tasks, in_order);
    free(flops);
    return CB_OK;
}

cb_status cb_schedule_make(const cb_case_list *cases, const cb_contestants_config *contestants,
                           const cb_selection *selection, cb_schedule *schedule)
{
    *schedule = (cb_schedule){.tasks = cb_alloc(sizeof *schedule->tasks * cases->count * contestants->point_count)};
    const char *filter = selection->filter && strcmp(selection->filter, "all") != 0 ? selection->filter : "";
    const cb_status status = schedule->tasks ? add_tasks(cases, contestants, filter, schedule) : CB_NO_MEMORY;
    return status == CB_OK && selection->shard_count ? keep_shard(schedule, selection) : status;
}
