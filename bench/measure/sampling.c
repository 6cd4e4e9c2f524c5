#include "bench/measure/sampling.h"

#include "algos/team.h"
#include "bench/check/scramble.h"
#include "bench/measure/cache.h"
#include "bench/measure/clock.h"
#include "layouts/hash.h"
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

/* Long enough to even out the clock or a launch, and short enough that most samples escape the scheduler. */
#define HOST_SAMPLE_S 200e-6
#define DEVICE_SAMPLE_S 500e-6
#define INTERRUPTED_FROM_S 0.5e-3 /* most shorter runs escape the scheduler, and the median drops the others */
#define CHECKING_SHARE 0.02       /* of a run's time, for its spots */
#define TRANSFER_SHARE 0.1        /* of a device's time, for new data and its check */

enum {
    MOST_HOST_REPEATS = 256,
    MOST_DEVICE_REPEATS = 1 << 14,
    CALIBRATION_RUNS = 3,
    MOST_RETAKES = 3,
    RERUN_SPOTS = 32,
    DISTURBED_SPOTS = 8,
    LEAST_SHARE_BYTES = 8 << 10 /* of src, for a thread: a smaller tensor's producer would use fewer threads too */
};

/* No two runs of a process share one, so that two contestants with one memory between them gain nothing either. */
static uint64_t new_key(const cb_entrant *entrant)
{
    static uint64_t drawn;
    return cb_hash(cb_hash(entrant->oracle->data.seed, entrant->process), drawn++);
}

typedef struct {
    const cb_tensor *layout;
    void *values;
    uint64_t key;
    int parts;
} scrambling;

static void scramble_share(const void *context, int thread, int threads)
{
    const scrambling *s = context;
    const int parts = (int)cb_min(s->parts, threads);
    if (thread < parts)
        cb_scramble(s->layout, s->values, s->key, thread, parts);
}

/* The team writes it, as the layer before would have. It has the size that the kernel leaves it at, since OpenMP ends
 * and starts threads whenever that changes. */
static void renew_src(const cb_entrant *entrant)
{
    const cb_tensor *layout = &entrant->plan->src;
    const int threads = entrant->algo->device ? 1 : (int)cb_max(1, entrant->kept_threads);
    const int parts = (int)cb_clamp((int64_t)cb_tensor_bytes(layout) / LEAST_SHARE_BYTES, 1, threads);
    cb_team_run(parts > 1 ? threads : 1, scramble_share,
                &(scrambling){layout, cb_entrant_buffer(entrant, CB_REGION_SRC), new_key(entrant), parts});
}

static void choose_spots(const cb_entrant *entrant, int count, cb_spots *spots)
{
    cb_spots_choose(spots, count, &entrant->plan->dst, cb_entrant_buffer(entrant, CB_REGION_DST), new_key(entrant));
}

static void judge_spots(cb_entrant *entrant, const cb_spots *spots, const char *occasion)
{
    const cb_errors errors = cb_spots_judge(spots, entrant->oracle, &entrant->plan->src,
                                            cb_entrant_buffer(entrant, CB_REGION_SRC), entrant->error_limit);
    if (errors.wrong)
        cb_entrant_blame(entrant, occasion, &errors, spots);
}

/* Beside a busy process every long run is interrupted, for whole turns of the scheduler, and those would drown a small
 * difference. A run that never slept would, left alone, have taken no longer than the CPU time that it used. */
static double run_without_interruptions(cb_entrant *entrant, cb_spots *spots)
{
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    const double start_cpu_s = cb_clock_s(CLOCK_PROCESS_CPUTIME_ID);
    const double wall_s = cb_entrant_run_on_host(entrant, spots);
    const double cpu_s = cb_clock_s(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_s;
    getrusage(RUSAGE_THREAD, &after);
    const bool was_interrupted = after.ru_nivcsw > before.ru_nivcsw, slept = after.ru_nvcsw > before.ru_nvcsw;
    return was_interrupted && !slept && cpu_s < wall_s ? cpu_s : wall_s;
}

static int affordable_spots(const cb_entrant *entrant)
{
    const double spot_s = 3e-9 * cb_reference_ns(&entrant->request.problem); /* src is read where it lies: slowly */
    return (int)fmin(CB_MOST_SPOTS, fmax(CB_LEAST_SPOTS, CHECKING_SHARE * entrant->run_s / spot_s));
}

static double time_new_run(cb_entrant *entrant, bool cold)
{
    cb_spots spots;
    renew_src(entrant);
    choose_spots(entrant, affordable_spots(entrant), &spots);
    cb_target evicted = entrant->request.target;
    evicted.threads = (int)cb_max(1, entrant->kept_threads);
    if (cold && !cb_entrant_survives(entrant, cb_evict_caches(&evicted)))
        return NAN;
    const bool may_be_interrupted = entrant->request.target.threads == 1 && entrant->run_s >= INTERRUPTED_FROM_S;
    const double seconds =
        may_be_interrupted ? run_without_interruptions(entrant, &spots) : cb_entrant_run_on_host(entrant, &spots);
    if (cb_entrant_is_ok(entrant))
        judge_spots(entrant, &spots, "in a timed run, on a new src");
    return seconds;
}

static double sample_host(cb_entrant *entrant, bool cold, bool warms_up)
{
    double sum_s = 0;
    for (int i = warms_up ? -1 : 0; i < entrant->repeats && cb_entrant_is_ok(entrant); i++) {
        const double seconds = time_new_run(entrant, cold);
        sum_s += i < 0 ? 0 : seconds;
    }
    return sum_s / entrant->repeats;
}

/* A sample is one graph or queue of runs, which the host cannot come between. So src is renewed, and dst checked, for
 * a whole sample, and as often as the transfers allow. */
static double sample_device(cb_entrant *entrant, bool cold, bool warms_up)
{
    const double start_s = cb_now_s();
    const bool renews = start_s >= entrant->next_renewal_s;
    if (renews) {
        renew_src(entrant);
        cb_entrant_upload(entrant, false);
    }
    const double uploaded_s = cb_now_s();
    if (warms_up)
        cb_entrant_run_on_device(entrant, 1, false);
    const double seconds = cb_entrant_run_on_device(entrant, entrant->repeats, cold);
    const double ran_s = cb_now_s();
    if (renews && cb_entrant_download(entrant)) {
        cb_spots spots;
        choose_spots(entrant, RERUN_SPOTS, &spots);
        cb_spots_read(&spots, entrant->plan->dst.dtype, cb_entrant_buffer(entrant, CB_REGION_DST));
        for (int i = 0; i < spots.count; i++)
            spots.items[i].before = INFINITY; /* not known: dst was on the device */
        judge_spots(entrant, &spots, "in a timed run, on a new src");
        entrant->next_renewal_s = cb_now_s() + (uploaded_s - start_s + cb_now_s() - ran_s) / TRANSFER_SHARE;
    }
    return seconds;
}

static double sample_in_place(cb_entrant *entrant, bool cold, bool warms_up)
{
    for (int retakes = 0; cb_entrant_load(entrant) && cb_entrant_begin_turn(entrant); retakes++) {
        const double seconds =
            entrant->algo->device ? sample_device(entrant, cold, warms_up) : sample_host(entrant, cold, warms_up);
        if (cb_entrant_end_turn(entrant))
            return cb_entrant_is_ok(entrant) ? fmax(seconds, 1e-9) : NAN; /* so that every ratio is a number */
        if (retakes == MOST_RETAKES) {
            char reason[CB_SENTENCE_BYTES];
            snprintf(reason, sizeof reason, "not timed: its threads were on CPUs %s, and not on the %.100s asked for",
                     entrant->cpus, cb_placement_cpus(entrant->machine, entrant->placement).text);
            cb_entrant_fail(entrant, CB_ROW_DECLINED, reason);
        }
    }
    return NAN;
}

double cb_take_sample(cb_entrant *entrant, bool cold)
{
    return sample_in_place(entrant, cold, !cold && entrant->run_s < CB_WARM_UP_BELOW_S);
}

/* A power of two, so that kernels of nearly one speed are sampled alike. */
static int repeats_for(const cb_entrant *entrant)
{
    const bool is_device = entrant->algo->device;
    int repeats = 1;
    while (repeats < (is_device ? MOST_DEVICE_REPEATS : MOST_HOST_REPEATS) &&
           repeats * entrant->run_s < (is_device ? DEVICE_SAMPLE_S : HOST_SAMPLE_S))
        repeats *= 2;
    return repeats;
}

/* A first run may be far slower than the others, and any may be interrupted. */
void cb_calibrate(cb_entrant *entrant, bool cold)
{
    entrant->repeats = 1;
    for (int i = 0; i < CALIBRATION_RUNS && cb_entrant_is_ok(entrant); i++) {
        const double seconds = sample_in_place(entrant, false, false);
        entrant->run_s = i == 0 ? seconds : fmin(entrant->run_s, seconds);
        entrant->repeats = cold ? 1 : repeats_for(entrant);
        if (entrant->run_s > 4 * CB_WARM_UP_BELOW_S)
            break;
    }
}

static void check_rerun(cb_entrant *entrant, cb_spots *spots, const char *occasion)
{
    if (!isnan(cb_entrant_run_on_host(entrant, spots)))
        judge_spots(entrant, spots, occasion);
}

void cb_check_reruns(cb_entrant *entrant)
{
    if (!cb_entrant_load(entrant) || !cb_entrant_begin_turn(entrant))
        return;
    cb_spots spots;
    choose_spots(entrant, DISTURBED_SPOTS, &spots);
    cb_spots_disturb(&spots, &entrant->request.problem, &entrant->plan->src, cb_entrant_buffer(entrant, CB_REGION_SRC));
    check_rerun(entrant, &spots, "when a few elements of src changed, and dst still held the last result");
    renew_src(entrant);
    choose_spots(entrant, RERUN_SPOTS, &spots);
    check_rerun(entrant, &spots, "when src was new, and dst still held the last result");
    cb_entrant_end_turn(entrant);
}
