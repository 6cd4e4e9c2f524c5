#include "algos/portable/ranking.h"

#include "algos/choose/ranking.h"
#include "algos/portable/devices.h"
#include "algos/portable/pipeline.h"
#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_VALUES = 32, MOST_ATTEMPTS = 8 };

/* How much dearer a completion becomes for differing in one option from one already chosen. Each further difference
 * halves it. */
static const double likeness_penalty = 0.25;

/* To the cheapest. The guess is never that far out. */
static const double hopeless_ratio = 20;

/* The unset options. A completion is a number whose digits pick their values. */
typedef struct {
    int count, completions;
    struct {
        const char *name;
        int value_count;
        char values[MAX_VALUES][CB_SETTING_BYTES];
    } axes[CB_MAX_SETTINGS];
} search_space;

static void find_space(const cb_settings *given, const cb_option *options, search_space *space)
{
    *space = (search_space){.completions = 1};
    for (const cb_option *option = options; option->name; option++) {
        if (option->changes_result || cb_setting(given, option->name))
            continue;
        int count = 0;
        while (count < MAX_VALUES && cb_option_value(option, count, space->axes[space->count].values[count]))
            count++;
        assert(count > 0);
        space->axes[space->count].name = option->name;
        space->axes[space->count++].value_count = count;
        space->completions *= count;
    }
}

static void complete(const search_space *space, int completion, cb_settings *settings)
{
    for (int i = 0; i < space->count; completion /= space->axes[i++].value_count)
        cb_settings_set(settings, space->axes[i].name, space->axes[i].values[completion % space->axes[i].value_count]);
}

static double likeness(const void *item, const void *taken, const void *context)
{
    const search_space *space = context;
    int a = *(const int *)item, b = *(const int *)taken, differences = 0;
    for (int i = 0; i < space->count; i++) {
        const int base = space->axes[i].value_count;
        differences += a % base != b % base;
        a /= base;
        b /= base;
    }
    return 1 + ldexp(likeness_penalty, 1 - differences);
}

int cb_rank_settings(const cb_request *request, const cb_option *options, cb_cost_fn *cost, cb_settings *ranked,
                     int most)
{
    const cb_gpu *gpu;
    if (cb_gpu_find(request->target.device, &gpu) != CB_OK)
        return 0;
    search_space space;
    find_space(&request->settings, options, &space);
    double *costs = cb_alloc(space.completions * (sizeof *costs + 2 * sizeof(int)));
    if (!costs)
        return 0;
    int *completions = (int *)(costs + space.completions), *taken = completions + space.completions;
    cb_ranking ranking = CB_RANKING(completions, costs, space.completions);
    cb_request completed = *request;
    for (int i = 0; i < space.completions; i++) {
        complete(&space, i, &completed.settings);
        cb_rank(&ranking, &i, cost(&completed, gpu));
    }
    ranking.count = cb_ranking_within(&ranking, hopeless_ratio);

    const int count = cb_ranking_take_varied(&ranking, likeness, &space, taken, most);
    for (int i = 0; i < count; i++) {
        ranked[i] = request->settings;
        complete(&space, taken[i], &ranked[i]);
    }
    free(costs);
    return count;
}

cb_status cb_prepare_cheapest(cb_plan *plan, const cb_weights *weights, cb_cost_fn *cost, cb_prepare_fn *prepare)
{
    cb_settings ranked[MOST_ATTEMPTS];
    const int count = cb_rank_settings(&plan->request, plan->algo->options, cost, ranked, MOST_ATTEMPTS);
    if (count == 0) { /* the cost is only a guess, so the device has the last word */
        search_space space;
        find_space(&plan->request.settings, plan->algo->options, &space);
        ranked[0] = plan->request.settings;
        complete(&space, 0, &ranked[0]);
    }
    for (int i = 0;; i++) {
        const cb_status status = prepare(plan, weights, &ranked[i]);
        const cb_pipeline *pipeline = plan->state;
        if (!pipeline || !pipeline->was_refused || i + 1 >= count)
            return status;
        cb_warn("%s skips %s: %s", plan->algo->name, plan->variant, cb_last_error());
        cb_pipeline_release(plan);
    }
}

/* A compute unit of a recent NVIDIA GPU. Others differ, but mostly by factors that leave the order alone. */
enum {
    WARP_ITEMS = 32,
    WARP_ISSUES_A_CYCLE = 4,
    UNIT_REGISTERS = 65536,
    UNIT_WARPS = 64,
    UNIT_GROUPS = 32,
    UNIT_LOCAL_BYTES = 200 << 10,
    ITEM_REGISTERS = 255,
    ROUND_TRIP_CYCLES = 220,
    L2_BYTES_A_CYCLE = 64,
    ROOMY_GROUP_ITEMS = 256 /* compilers spill registers to fit larger work-groups */
};

double cb_estimate_cycles(const cb_gpu *gpu, const cb_kernel_load *load)
{
    const double warps = ceil(load->items / WARP_ITEMS);
    const double by_registers = floor(UNIT_REGISTERS / (warps * WARP_ITEMS * load->registers));
    if (load->items > (double)gpu->max_group_items || load->local_bytes > (double)gpu->local_bytes ||
        load->registers > ITEM_REGISTERS || by_registers < 1)
        return INFINITY;
    const double resident = fmin(fmin(by_registers, floor(UNIT_WARPS / warps)),
                                 fmin(UNIT_GROUPS, floor(UNIT_LOCAL_BYTES / fmax(load->local_bytes, 1))));
    const double groups = ceil(load->groups / (double)gpu->compute_units);

    const double issue = groups * warps * load->instructions / WARP_ISSUES_A_CYCLE;
    const double l1 = groups * warps * load->l1_cycles;
    const double l2 = groups * load->l2_bytes / L2_BYTES_A_CYCLE;
    const double latency = ceil(groups / resident) * (load->round_trips * ROUND_TRIP_CYCLES + load->instructions);
    /* The four overlap, but not fully. */
    return sqrt(issue * issue + l1 * l1 + l2 * l2 + latency * latency) * (load->items > ROOMY_GROUP_ITEMS ? 2 : 1);
}
