#include "bench/measure/roofline.h"

#include "algos/simd/peak.h"
#include "algos/team.h"
#include "bench/measure/cache.h"
#include "bench/measure/clock.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_TRIAL_S 300e-6
#define TRIALS_S 5e-3
enum { LEAST_TRIALS = 3, MOST_REMEMBERED = 256, LEAST_SHARE_BYTES = 4096 };

typedef struct {
    cb_isa isa;
    cb_dtype dtype;
    int64_t rounds, share_bytes;
    const char *memory;
} probe;

static void multiply(const void *context, int thread, int threads)
{
    (void)thread, (void)threads;
    const probe *p = context;
    cb_peak_fma(p->isa, p->dtype, p->rounds);
}

static void read_share(const void *context, int thread, int threads)
{
    (void)threads;
    const probe *p = context;
    for (int64_t i = 0; i < p->rounds; i++)
        cb_stream_read(p->isa, p->memory + thread * p->share_bytes, p->share_bytes);
}

/* The best of several trials, since a ceiling is what can be reached. */
static double rounds_per_second(int threads, cb_team_fn *loop, probe *p)
{
    double best = 0;
    p->rounds = 1;
    const double deadline_s = cb_now_s() + TRIALS_S;
    for (int trials = 0; trials < LEAST_TRIALS || cb_now_s() < deadline_s;) {
        const double start_s = cb_now_s();
        cb_team_run(threads, loop, p);
        const double seconds = cb_now_s() - start_s;
        best = fmax(best, (double)p->rounds / seconds);
        if ((double)p->rounds / best < LEAST_TRIAL_S)
            p->rounds *= 2;
        else
            trials++;
    }
    return best;
}

static double measure_flops(const cb_request *request)
{
    const int threads = request->target.threads;
    probe p = {.isa = request->target.isa, .dtype = request->problem.dtype};
    return threads * cb_peak_fma(p.isa, p.dtype, 1) * rounds_per_second(threads, multiply, &p);
}

static double measure_bandwidth(const cb_target *target, int64_t share_bytes)
{
    char *memory = cb_alloc(target->threads * share_bytes);
    probe p = {.isa = target->isa, .share_bytes = share_bytes, .memory = memory};
    const double rounds = memory ? rounds_per_second(target->threads, read_share, &p) : NAN;
    free(memory);
    return rounds * (double)(target->threads * share_bytes);
}

static cb_ceilings measure_device(const cb_entrant *entrant)
{
    const cb_device_ops *device = entrant->algo->device;
    cb_ceilings ceilings;
    cb_watch_begin(entrant->id, "measuring its device's ceilings", 1);
    const bool is_known = device->ceilings && device->ceilings(&entrant->request, &ceilings) == CB_OK;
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

cb_ceilings cb_find_ceilings(cb_entrant *entrant, bool cold)
{
    static situation situations[MOST_REMEMBERED];
    static cb_ceilings ceilings[MOST_REMEMBERED];
    static int found;

    const cb_request *request = &entrant->request;
    const cb_device_ops *device = entrant->algo->device;
    const situation now =
        device ? (situation){device, request->problem.dtype, cb_setting_is(&request->settings, "math", "tf32"), 0}
               : (situation){entrant->placement, request->problem.dtype, request->target.isa,
                             share_bytes_for(request, cold)};
    int slot = 0;
    while (slot < cb_min(found, MOST_REMEMBERED) && memcmp(&situations[slot], &now, sizeof now) != 0)
        slot++;
    cb_entrant_bind(entrant);
    if (slot == cb_min(found, MOST_REMEMBERED)) {
        slot = found++ % MOST_REMEMBERED;
        situations[slot] = now;
        ceilings[slot] =
            device ? measure_device(entrant) : (cb_ceilings){0, measure_bandwidth(&request->target, now.share_bytes)};
    }
    /* A shared CPU has slow spells, and a peak from one of them must not stand for the whole run. */
    if (!device)
        ceilings[slot].flops_per_second = fmax(ceilings[slot].flops_per_second, measure_flops(request));
    return ceilings[slot];
}
