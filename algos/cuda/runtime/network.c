#include "algos/cuda/runtime/network.h"

#include "algos/cuda/runtime/job_state.h"
#include <math.h>

enum { RUNS = 16, TRIALS = 3, MOST_BALLAST_PER_L2 = 2 };

/* The least of a few trials. */
static cb_status time_enqueued(const cb_cuda_gpu *gpu, cb_cuda_enqueue_fn *enqueue, void *context, cb_cuda_timer *timer,
                               double *seconds)
{
    cb_status status = cb_cuda_timer_create(timer, gpu, enqueue, context);
    *seconds = INFINITY;
    for (int trial = 0; !status && trial < TRIALS; trial++) {
        double trial_s = NAN;
        status = cb_cuda_timer_measure(timer, RUNS, false, &trial_s);
        *seconds = fmin(*seconds, trial_s);
    }
    cb_cuda_timer_release(timer);
    return status;
}

/* Span, in network.cu. */
typedef struct {
    uint64_t address, bytes, writes;
} span;

typedef struct {
    cb_cuda_job *job; /* NULL to time the other layers alone */
    cb_cuda_timer timer;
    cb_cuda_launch touch;
    span spans[1 + CB_CUDA_TENSORS]; /* the other layers' bytes, and then the job's tensors */
} network;

static cb_status enqueue_network(void *context)
{
    network *n = context;
    CUstream stream = n->timer.stream;
    cb_status status = CB_OK;
    for (size_t i = 0; !status && i < CB_COUNT(n->spans); i++) {
        cb_cuda_launch_set_argument(&n->touch, &n->spans[i], sizeof n->spans[i]);
        status = n->spans[i].bytes ? cb_cuda_launch_enqueue(&n->touch, stream) : CB_OK;
    }
    if (status || !n->job)
        return status;
    cb_buffers buffers = n->job->timed;
    buffers.stream = stream;
    return cb_cuda_job_enqueue(n->job, &buffers);
}

/* Events around one short kernel would add microseconds, so this is what the job adds to a graph without it. */
static cb_status time_added(network *n, cb_cuda_job *job, double *seconds)
{
    double without_s = NAN, with_s = NAN;
    n->job = NULL;
    cb_status status = time_enqueued(&job->timer.gpu, enqueue_network, n, &n->timer, &without_s);
    n->job = job;
    if (!status)
        status = time_enqueued(&job->timer.gpu, enqueue_network, n, &n->timer, &with_s);
    *seconds = with_s - without_s;
    return status;
}

/* Following the stand-in costs a kernel more or less than following itself, which the difference leaves out. It writes
 * src, as the layer before would, and dst, or the job would pay for writing back what a network soon overwrites. */
cb_status cb_cuda_delay_in_network(cb_plan *plan, int64_t other_bytes, double *seconds)
{
    cb_cuda_job *job = plan->state;
    const cb_cuda_gpu *gpu = &job->timer.gpu;
    cb_cuda_kernel stand_in = cb_cuda_bare_kernel("algos/cuda/runtime/network.cu", "touch_span");
    stand_in.threads = 1024;
    stand_in.grid[0] = 2 * gpu->multiprocessors;

    cb_device_buffer ballast = {0};
    cb_status status = cb_cuda_enter(job->request.target.device);
    if (!status)
        status = cb_cuda_buffer_create(&ballast, cb_min(other_bytes, MOST_BALLAST_PER_L2 * gpu->l2_bytes), false);
    const size_t dst_bytes = cb_tensor_bytes(&plan->dst);
    network n = {.spans = {{ballast.address, 0, false},
                           {(uintptr_t)job->timed.z, job->timed.z ? dst_bytes : 0, false},
                           {(uintptr_t)job->timed.dst, dst_bytes, true},
                           {(uintptr_t)job->timed.src, cb_tensor_bytes(&plan->src), true}}};
    if (!status)
        status = cb_cuda_launch_load(&n.touch, &stand_in, gpu);
    double warm_s = NAN, evicted_s = NAN;
    if (!status)
        status = time_added(&n, job, &warm_s);
    n.spans[0].bytes = ballast.bytes;
    if (!status)
        status = time_added(&n, job, &evicted_s);
    *seconds = evicted_s - warm_s;
    cb_cuda_launch_release(&n.touch);
    cb_cuda_buffer_release(&ballast);
    return status;
}

typedef struct {
    cb_cuda_timer timer;
    cb_cuda_conversion conversions[CB_CUDA_TENSORS];
} relayout;

static cb_status enqueue_relayout(void *context)
{
    relayout *r = context;
    cb_status status = CB_OK;
    for (int tensor = 0; !status && tensor < CB_CUDA_TENSORS; tensor++)
        status = cb_cuda_launch_enqueue(&r->conversions[tensor].launch, r->timer.stream);
    return status;
}

/* The job's tensors stand in for those in `format`, which has no padding and so is no larger. */
cb_status cb_cuda_time_relayout(cb_plan *plan, cb_format format, double *seconds)
{
    if (format != CB_NCHW && format != CB_NHWC)
        return cb_fail(CB_DECLINED, "needs format nchw or nhwc");
    const cb_cuda_job *job = plan->state;
    const void *const tensors[CB_CUDA_TENSORS] = {job->timed.src, job->timed.z, job->timed.dst};
    cb_request request = job->request;
    request.format = format;
    relayout r = {0};
    cb_status status = cb_cuda_enter(request.target.device);
    for (int tensor = 0; !status && tensor < CB_CUDA_TENSORS; tensor++) {
        status = cb_cuda_conversion_create(&r.conversions[tensor], &request, plan->dst.format, tensor, &job->timer.gpu);
        cb_cuda_conversion_aim(&r.conversions[tensor], tensor, tensors[tensor]);
    }
    if (!status)
        status = time_enqueued(&job->timer.gpu, enqueue_relayout, &r, &r.timer, seconds);
    for (int tensor = 0; tensor < CB_CUDA_TENSORS; tensor++)
        cb_cuda_conversion_release(&r.conversions[tensor]);
    if (job->library.other_format_s > 0 && job->request.format == CB_FORMAT_ANY)
        *seconds = fmin(*seconds, job->library.other_format_s);
    return status;
}
