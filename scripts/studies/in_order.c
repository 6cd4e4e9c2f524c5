/* Checks the network totals of a contrast against really running its layers in order, each repeat with weights of its
 * own, through buffers that all layers share, and with the layout changes. docs/results.md has the figures.
 *
 *     bench_convbias auto onednn --suite resnet50 --csv r.csv && build/in_order r.csv
 *
 * It takes floating-point types, on the CPU or on CUDA. On CUDA a layer that computes in another layout is prepared
 * anew for the network's, and a pass is one graph. */
#include "algos/machine/team.h"
#include "algos/plan.h"
#include "bench/contrast/contestants.h"
#include "layouts/support/clock.h"
#include "reports/record/standings.h"
#include "reports/store/results_csv.h"
#include "scripts/studies/study.h"
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 4096, SAMPLES = 11, REPLAYS = 32 };
enum { PING, PONG, Z, OWN_SRC, OWN_Z, OWN_DST, WORKSPACE, BUFFERS };

typedef struct {
    cb_instance instance;
    cb_tensor src, dst; /* between layers */
} step;

typedef struct {
    step steps[MOST_STEPS];
    int count;
    void *buffers[BUFFERS];
} network;

/* A gain below 1 and a bias keep the values ordinary however deep the network is. */
static void add_step(network *n, cb_contestants *contestants, const cb_row *row, cb_format layout)
{
    require(n->count < MOST_STEPS || cb_fail(false, "the network has too many layers"));
    step *s = &n->steps[n->count++];
    s->instance =
        cb_contestants_instance(contestants, (int)row->contestant, 0, &row->result.problem, &(cb_assignment){0});
    require(cb_instance_is_ok(&s->instance) || cb_fail(false, "%s", s->instance.reason));
    if (s->instance.algo->device && row->result.relayout_us[layout] > 0)
        s->instance.request.format = layout;
    const cb_problem *p = &s->instance.request.problem;
    require(!cb_dtype_is_integer(p->dtype) || cb_fail(false, "it needs a floating-point type"));
    void *filter = random_values(p->dtype, cb_filter_elems(p), sqrt((double)p->oc / (double)cb_filter_elems(p)));
    void *bias = random_values(cb_bias_dtype(p), cb_bias_elems(p), 1);
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    weights.bias = p->bias == CB_BIAS_NONE ? NULL : bias;
    cb_instance_prepare(&s->instance, &weights);
    require(cb_instance_is_ok(&s->instance) || cb_fail(false, "%s", s->instance.reason));
    s->src = cb_tensor_as(&s->instance.plan->src, cb_src_tensor(p, layout).format);
    s->dst = cb_tensor_as(&s->instance.plan->dst, layout);
    free(filter);
    free(bias);
}

/* Neighbours that repeat are a block that repeats, so they take turns. */
static void add_steps(network *n, cb_contestants *contestants, const cb_scope *scope, const cb_lineup *lineup)
{
    const cb_row *rows[MOST_STEPS];
    int count = 0;
    for (cb_span rest = scope->rows, one_case; count < MOST_STEPS && cb_scope_take(scope, &rest, &one_case);)
        rows[count++] = cb_lineup_row(scope, lineup, one_case);
    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && rows[first]->result.count > 1 && rows[end]->result.count > 1)
            end++;
        for (int turn = 0, before = -1; n->count > before; turn++) {
            before = n->count;
            for (int i = first; i < end; i++)
                if (turn < rows[i]->result.count)
                    add_step(n, contestants, rows[i], lineup->layout);
        }
    }
}

static size_t buffer_bytes(const network *n)
{
    int64_t most = 0;
    for (const step *s = n->steps; s < n->steps + n->count; s++) {
        const cb_plan *plan = s->instance.plan;
        const size_t sizes[] = {cb_tensor_bytes(&s->src), cb_tensor_bytes(&s->dst), cb_plan_operand_bytes(plan, CB_SRC),
                                cb_plan_operand_bytes(plan, CB_DST), cb_plan_workspace_bytes(plan)};
        for (size_t i = 0; i < CB_COUNT(sizes); i++)
            most = cb_max(most, (int64_t)sizes[i]);
    }
    return cb_round_up(most, CB_ALIGNMENT);
}

typedef struct {
    const cb_tensor *from, *to;
    const void *source;
    void *target;
} reordering;

static void reorder_share(const void *context, int thread, int threads)
{
    const reordering *r = context;
    cb_reorder_part(r->from, r->source, r->to, r->target, thread, threads);
}

static void run_on_host(const step *s, void *const *buffers, void *src, void *dst)
{
    cb_plan *plan = s->instance.plan;
    const int threads = plan->request.target.threads;
    const bool changes_src = !cb_tensor_same_layout(&s->src, &plan->src);
    const bool changes_dst = !cb_tensor_same_layout(&s->dst, &plan->dst);
    if (changes_src)
        cb_team_run(threads, reorder_share, &(reordering){&s->src, &plan->src, src, buffers[OWN_SRC]});
    if (changes_dst && plan->request.problem.z)
        cb_team_run(threads, reorder_share, &(reordering){&s->dst, &plan->dst, buffers[Z], buffers[OWN_Z]});
    require(cb_plan_run(plan, changes_src ? buffers[OWN_SRC] : src, buffers[changes_dst ? OWN_Z : Z],
                        changes_dst ? buffers[OWN_DST] : dst, buffers[WORKSPACE]) == CB_OK);
    if (changes_dst)
        cb_team_run(threads, reorder_share, &(reordering){&plan->dst, &s->dst, buffers[OWN_DST], dst});
}

static void run_pass(const network *n, void *stream)
{
    for (int i = 0; i < n->count; i++) {
        void *src = n->buffers[i % 2 ? PONG : PING], *dst = n->buffers[i % 2 ? PING : PONG];
        if (stream)
            require(cb_plan_enqueue(n->steps[i].instance.plan, src, n->buffers[Z], dst, stream) == CB_OK);
        else
            run_on_host(&n->steps[i], n->buffers, src, dst);
    }
}

/* The driver is looked up by name, so that this builds without the toolkit. */
#define CU(name, parameters, ...)                                                                                      \
    require((__extension__(int(*) parameters) dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(__VA_ARGS__) == 0 ||      \
            cb_fail(false, name " failed"))

/* As in a contrast, a lone thread is not charged for the time that other work had its CPU. */
static double host_clock_s(const network *n)
{
    return cb_clock_s(n->steps[0].instance.request.target.threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC);
}

/* Each layer's second run in a row, in its own layouts. */
static double time_alone(const network *n)
{
    double sum_s = 0;
    for (const step *s = n->steps; s < n->steps + n->count; s++) {
        const step own = {.instance = s->instance, .src = s->instance.plan->src, .dst = s->instance.plan->dst};
        run_on_host(&own, n->buffers, n->buffers[PING], n->buffers[PONG]);
        const double start_s = host_clock_s(n);
        run_on_host(&own, n->buffers, n->buffers[PING], n->buffers[PONG]);
        sum_s += host_clock_s(n) - start_s;
    }
    return sum_s;
}

typedef struct {
    double pass_s;
    double over_alone; /* the pass over its layers' times alone at that moment, in which the machine's drift cancels */
} timing;

static timing time_on_host(network *n)
{
    const cb_dtype dtype = n->steps[0].src.dtype;
    for (int i = 0; i < BUFFERS; i++)
        n->buffers[i] = random_values(dtype, (int64_t)(buffer_bytes(n) / cb_dtype_bytes(dtype)), 1);
    require(cb_instance_bind(&n->steps[0].instance));
    double seconds[SAMPLES], ratios[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        const double alone_s = time_alone(n), start_s = host_clock_s(n);
        run_pass(n, NULL);
        seconds[i] = host_clock_s(n) - start_s;
        ratios[i] = seconds[i] / alone_s;
    }
    for (int i = 0; i < BUFFERS; i++)
        free(n->buffers[i]);
    return (timing){cb_median(seconds, SAMPLES), cb_median(ratios, SAMPLES)};
}

/* A sample is several passes, so that the wait for the last is a small part. */
static double time_graph(void *graph, void *stream)
{
    double seconds[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        const double start_s = cb_now_s();
        for (int replay = 0; replay < REPLAYS; replay++)
            CU("cuGraphLaunch", (void *, void *), graph, stream);
        CU("cuStreamSynchronize", (void *), stream);
        seconds[i] = (cb_now_s() - start_s) / REPLAYS;
    }
    return cb_median(seconds, SAMPLES);
}

static timing time_on_cuda(network *n)
{
    enum { NON_BLOCKING = 1, RELAXED_CAPTURE = 2 };
    const cb_plan *first = n->steps[0].instance.plan;
    const cb_device_ops *ops = first->algo->device;
    const int device = first->request.target.device;
    const size_t bytes = buffer_bytes(n);
    void *values = random_values(first->src.dtype, (int64_t)(bytes / cb_dtype_bytes(first->src.dtype)), 1);
    cb_device_buffer buffers[Z + 1];
    for (int i = 0; i <= Z; i++) {
        buffers[i] = (cb_device_buffer){.bytes = bytes};
        require(ops->allocate(device, &buffers[i]) == CB_OK &&
                ops->write(device, &buffers[i], 0, values, bytes) == CB_OK);
        n->buffers[i] = buffers[i].native;
    }
    free(values);
    void *stream = NULL, *graph = NULL, *executable = NULL;
    CU("cuStreamCreate", (void **, unsigned), &stream, NON_BLOCKING);
    CU("cuStreamBeginCapture_v2", (void *, int), stream, RELAXED_CAPTURE);
    run_pass(n, stream);
    CU("cuStreamEndCapture", (void *, void **), stream, &graph);
    CU("cuGraphInstantiateWithFlags", (void **, void *, unsigned long long), &executable, graph, 0);
    const double seconds = time_graph(executable, stream);
    for (int i = 0; i <= Z; i++)
        ops->release(device, &buffers[i]);
    return (timing){seconds, NAN};
}

static void check_lineup(cb_contestants *contestants, cb_span rows, int contestant)
{
    static network n;
    const cb_scope scope = {.rows = rows, .in_network = true};
    const cb_lineup lineup = cb_lineup_of(&scope, contestant),
                    alone = cb_lineup_of(&(cb_scope){.rows = rows}, contestant);
    if (isnan(lineup.time_us))
        return;
    n.count = 0;
    add_steps(&n, contestants, &scope, &lineup);
    const timing real = n.steps[0].instance.algo->device ? time_on_cuda(&n) : time_on_host(&n);
    const double real_us = 1e6 * real.pass_s, steady_us = real.over_alone * alone.time_us;
    const cb_result *first = &rows.items[0]->result;
    printf("| %s%s%s | %s | %.0f | %.0f | %+.1f%% | %+.1f%% | %+.1f%% |\n", first->source, *first->sweep ? ", " : "",
           first->sweep,
           contestant == CB_FASTEST ? "fastest on each layer" : contestants->config.contestants[contestant], real_us,
           lineup.time_us, 100 * (lineup.time_us / real_us - 1), 100 * (lineup.time_us / steady_us - 1),
           100 * (alone.time_us / (isnan(steady_us) ? real_us : steady_us) - 1));
    fflush(stdout);
    for (int i = 0; i < n.count; i++)
        cb_instance_release(&n.steps[i].instance);
}

static void check_source(cb_span rows)
{
    const cb_standings standings = cb_standings_of(rows, true);
    cb_contestants_config config = CB_CONTESTANTS_CONFIG_INIT;
    config.contestant_count = standings.contestant_count;
    memcpy(config.contestants, standings.algos, sizeof config.contestants);
    config.threads[0] = (int)rows.items[0]->result.threads;
    config.pin = *rows.items[0]->result.pin ? rows.items[0]->result.pin : NULL;
    cb_contestants *contestants = cb_alloc(sizeof *contestants); /* its placements must outlive all measuring */
    require(contestants && cb_contestants_open(contestants, &config) == CB_OK &&
            cb_contestants_load(contestants) == CB_OK);
    for (int i = 0; i < config.contestant_count; i++)
        check_lineup(contestants, rows, i);
    if (config.contestant_count > 1)
        check_lineup(contestants, rows, CB_FASTEST);
}

int main(int argc, char **argv)
{
    cb_rows rows = {0};
    require(argc == 2 || cb_fail(false, "usage: in_order RESULTS.csv"));
    require(cb_results_read(argv[1], &rows) == CB_OK);
    cb_rows_sort(&rows);
    puts("| Model | Contestant | In order, us | Network total, us | Its error | Without drift | Error of the plain sum "
         "|");
    puts("|---|---|--:|--:|--:|--:|--:|");
    for (cb_span rest = cb_rows_all(&rows), source; cb_span_take(&rest, cb_order_by_source, &source);)
        check_source(source);
    cb_rows_free(&rows);
    return 0;
}
