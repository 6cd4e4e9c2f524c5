#include "bench/measure/roofline.h"

#include "algos/cpu/peak/peak.h"
#include "algos/device.h"
#include "algos/machine/team.h"
#include "bench/measure/cache.h"
#include "layouts/support/clock.h"
#include "reports/record/statistics.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each thread times many short trials of a fixed size by itself. The scheduler spoils only a few of those, and a thread
 * that waits for a CPU holds up no other. */
enum { TRIALS = 32, TRIAL_BYTES = 1 << 20, TRIAL_FLOPS = 4 << 20, LEAST_SHARE_BYTES = 4096, MOST_REMEMBERED = 256 };

typedef struct {
    cb_isa isa;
    cb_dtype dtype;
    int64_t share_bytes;
    const char *memory; /* NULL to multiply */
    double *rates;      /* of each thread */
} probe;

static double multiply(const probe *p, double flops_a_round)
{
    return cb_peak_fma(p->isa, p->dtype, 1 + (int64_t)(TRIAL_FLOPS / flops_a_round));
}

/* A large share is read piece by piece, and a small one again and again. */
static double read_piece(const probe *p, const char *share, int64_t trial)
{
    const int64_t piece_bytes = cb_min(p->share_bytes, TRIAL_BYTES);
    for (int64_t done = 0; done < TRIAL_BYTES; done += piece_bytes)
        cb_stream_read(p->isa, share + trial * piece_bytes % p->share_bytes, piece_bytes);
    return TRIAL_BYTES;
}

static void measure_thread(const void *context, int thread, int threads)
{
    const probe *p = context;
    const char *share = p->memory ? p->memory + thread * p->share_bytes : NULL;
    const double flops_a_round = cb_peak_fma(p->isa, p->dtype, 1);
    if (share)
        cb_stream_read(p->isa, share, p->share_bytes);
    cb_team_barrier(threads);
    double rates[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        const double start_s = cb_now_s();
        const double work = share ? read_piece(p, share, trial) : multiply(p, flops_a_round);
        rates[trial] = work / fmax(cb_now_s() - start_s, 1e-9);
    }
    cb_median(rates, TRIALS); /* sorts them */
    p->rates[thread] = rates[TRIALS * 3 / 4];
}

static double measure_team(const cb_instance *instance, probe p)
{
    const int threads = instance->request.target.threads;
    double rates[CB_MAX_THREADS] = {0}, sum = 0;
    p.isa = instance->request.target.isa;
    p.dtype = instance->request.problem.dtype;
    p.rates = rates;
    cb_team_run(threads, measure_thread, &p);
    for (int thread = 0; thread < threads; thread++)
        sum += rates[thread];
    return instance->placement ? sum * instance->placement->cpu_count / threads : sum;
}

static double measure_bandwidth(const cb_instance *instance, int64_t share_bytes)
{
    char *memory = cb_alloc(instance->request.target.threads * share_bytes);
    const double rate = memory ? measure_team(instance, (probe){.share_bytes = share_bytes, .memory = memory}) : NAN;
    free(memory);
    return rate;
}

static cb_ceilings measure_device(const cb_instance *instance)
{
    const cb_device_ops *device = instance->algo->device;
    cb_ceilings ceilings;
    cb_watch_begin(instance->id, "measuring its device's ceilings", 1);
    const bool is_known = device->ceilings && device->ceilings(&instance->request, &ceilings) == CB_OK;
    cb_watch_end();
    return is_known ? ceilings : (cb_ceilings){NAN, NAN};
}

/* A power of two, rounded down so that the ceiling errs upwards. */
static int64_t share_bytes_for(const cb_request *request, bool cold)
{
    const int64_t beyond_caches = cb_eviction_bytes(&request->target);
    const int64_t whole = cold ? 2 * beyond_caches : cb_min(cb_least_bytes(&request->problem), 2 * beyond_caches);
    int64_t bytes = LEAST_SHARE_BYTES;
    while (2 * bytes * request->target.threads <= whole)
        bytes *= 2;
    return bytes;
}

/* It has no padding, so memcmp compares two. */
typedef struct {
    const void *place;
    int64_t dtype, unit, share_bytes;
} situation;

cb_ceilings cb_find_ceilings(cb_instance *instance, bool cold)
{
    static situation situations[MOST_REMEMBERED];
    static cb_ceilings ceilings[MOST_REMEMBERED];
    static int found;

    const cb_request *request = &instance->request;
    const cb_device_ops *device = instance->algo->device;
    const situation now =
        device ? (situation){device, request->problem.dtype, cb_setting_is(&request->settings, "math", "tf32"), 0}
               : (situation){instance->placement, request->problem.dtype, request->target.isa,
                             share_bytes_for(request, cold)};
    int slot = 0;
    while (slot < cb_min(found, MOST_REMEMBERED) && memcmp(&situations[slot], &now, sizeof now) != 0)
        slot++;
    cb_instance_bind(instance);
    if (slot == cb_min(found, MOST_REMEMBERED)) {
        slot = found++ % MOST_REMEMBERED;
        situations[slot] = now;
        ceilings[slot] =
            device ? measure_device(instance) : (cb_ceilings){0, measure_bandwidth(instance, now.share_bytes)};
    }
    if (!device)
        ceilings[slot].flops_per_second = measure_team(instance, (probe){0});
    return ceilings[slot];
}
