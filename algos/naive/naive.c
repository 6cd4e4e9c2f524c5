/* The reference, as a contestant. */
#include "algos/machine/team.h"
#include "algos/naive/reference.h"
#include "algos/plan.h"

typedef struct {
    const cb_plan *plan;
    const cb_buffers *buffers;
} job;

static cb_status naive_prepare(cb_plan *plan, const cb_weights *weights)
{
    cb_plan_set_format(plan, CB_NCHW);
    cb_plan_set_variant(plan, "f64 loops");
    cb_reference *reference = NULL;
    const cb_status status = cb_reference_create(&plan->request.problem, weights, &reference);
    plan->state = reference;
    return status;
}

static void compute_share(const void *context, int thread, int threads)
{
    const job *work = context;
    const cb_tensor *dst = &work->plan->dst;
    cb_reference *reference = work->plan->state;
    cb_reference_set_rows(reference, work->buffers->src, thread, threads);
    cb_team_barrier(threads);

    const cb_range rows = cb_share(dst->n * dst->c * dst->h, thread, threads);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const int64_t y = row % dst->h, c = row / dst->h % dst->c, n = row / dst->h / dst->c;
        for (int64_t x = 0; x < dst->w; x++)
            cb_store(dst->dtype, work->buffers->dst, row * dst->w + x, cb_reference_at(reference, n, c, y, x).value);
    }
}

static cb_status naive_run(const cb_plan *plan, const cb_buffers *buffers)
{
    cb_reference_set_z(plan->state, buffers->z);
    cb_team_run(plan->request.target.threads, compute_share, &(job){.plan = plan, .buffers = buffers});
    return CB_OK;
}

static void naive_release(cb_plan *plan)
{
    cb_reference_destroy(plan->state);
}

const cb_algo cb_naive = {
    .name = "naive",
    .summary = "the reference: plain f64 loops, for every case and type",
    .takes = CB_TAKES_FLOATS CB_TAKES_INTEGERS CB_TAKES_BASIC_EPILOGUE
    "act=silu|gelu|gelu_tanh|tanh|leaky_relu z=after depth transposed",
    .prepare = naive_prepare,
    .run = naive_run,
    .release = naive_release,
    .has_wide_sums = true,
};
