#include "bench/measure/rounds.h"

#include "bench/measure/cache.h"
#include "bench/measure/clock.h"
#include "bench/measure/gbench.h"
#include "bench/measure/shuffle.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Long enough to hide the clock or a launch, and short enough that most samples escape the scheduler. */
#define HOST_SAMPLE_S 200e-6
#define DEVICE_SAMPLE_S 500e-6
#define WARM_UP_BELOW_S 5e-3
#define INTERRUPTED_FROM_S 0.5e-3 /* most shorter runs escape the scheduler, and the median drops the others */
#define CROWDED_SHARE 0.25
#define CROWDED_FROM_S 0.02 /* a few of the scheduler's turns */

enum { MOST_REPEATS = 1 << 14, CALIBRATION_RUNS = 3 };

/* A power of two, so that kernels of nearly one speed are sampled alike. */
static int repeats_for(const cb_entrant *entrant)
{
    const double sample_s = entrant->algo->device ? DEVICE_SAMPLE_S : HOST_SAMPLE_S;
    int repeats = 1;
    while (repeats < MOST_REPEATS && repeats * entrant->run_s < sample_s)
        repeats *= 2;
    return repeats;
}

void cb_calibrate(cb_entrant *entrant, bool cold)
{
    entrant->repeats = 1;
    if (cold || !cb_entrant_load(entrant))
        return;
    /* A first run may be far slower than the others, and any may be interrupted. */
    for (int i = 0; i < CALIBRATION_RUNS && cb_entrant_is_ok(entrant); i++) {
        entrant->run_s = fmin(entrant->run_s, cb_entrant_run(entrant, entrant->repeats, false));
        entrant->repeats = repeats_for(entrant);
        if (entrant->run_s > 4 * WARM_UP_BELOW_S)
            break;
    }
}

/* Beside a busy process every long run is interrupted, for whole turns of the scheduler, and those would drown a small
 * difference. A run that never slept would, left alone, have taken no longer than the CPU time that it used. */
static double run_without_interruptions(cb_entrant *entrant, bool cold)
{
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    const double start_cpu_s = cb_clock_s(CLOCK_PROCESS_CPUTIME_ID);
    const double wall_s = cb_entrant_run(entrant, entrant->repeats, cold);
    const double cpu_s = (cb_clock_s(CLOCK_PROCESS_CPUTIME_ID) - start_cpu_s) / entrant->repeats;
    getrusage(RUSAGE_THREAD, &after);
    const bool was_interrupted = after.ru_nivcsw > before.ru_nivcsw, slept = after.ru_nvcsw > before.ru_nvcsw;
    return was_interrupted && !slept && cpu_s < wall_s ? cpu_s : wall_s;
}

double cb_take_sample(cb_entrant *entrant, bool cold)
{
    if (!cb_entrant_load(entrant))
        return NAN;
    if (cold && !entrant->algo->device)
        cb_entrant_survives(entrant, cb_evict_caches(&entrant->request.target));
    if (!cold && entrant->run_s < WARM_UP_BELOW_S)
        cb_entrant_run(entrant, 1, false);
    if (!cb_entrant_is_ok(entrant))
        return NAN;
    if (!entrant->algo->device && entrant->request.target.threads == 1 && entrant->run_s >= INTERRUPTED_FROM_S)
        return run_without_interruptions(entrant, cold);
    return cb_entrant_run(entrant, entrant->repeats, cold);
}

typedef struct {
    cb_entrant *const *entrants;
    const cb_timing *timing;
    cb_measurement *measurements;
    cb_samples samples;
    cb_status status;
    cb_shuffle shuffle;
    int repetition;
    int64_t first_round;
    double start_s;
} match;

static void begin_repetition(void *context)
{
    match *m = context;
    m->first_round = m->samples.rounds;
    m->start_s = cb_now_s();
}

static void end_repetition(match *m)
{
    for (int i = 0; i < m->samples.contestants; i++)
        m->measurements[i].repetition_s[m->repetition] =
            cb_samples_estimate(&m->samples, i, m->first_round).time_s.median;
    m->repetition++;
}

static bool play_round(void *context, double *round_s)
{
    match *m = context;
    const int count = m->samples.contestants;
    double seconds[CB_MAX_CONTESTANTS];
    cb_shuffle_for_round(&m->shuffle, m->samples.rounds);
    for (int turn = 0; turn < count; turn++) {
        const int i = (int)((m->samples.rounds + turn) % count);
        seconds[i] = cb_take_sample(m->entrants[i], m->timing->cold);
        *round_s += isnan(seconds[i]) ? 0 : seconds[i];
    }
    if (m->status == CB_OK)
        m->status = cb_samples_add_round(&m->samples, seconds);
    if (m->status == CB_OK && *round_s > 0 &&
        !cb_samples_suffice(&m->samples, m->first_round, cb_now_s() - m->start_s, m->timing->bounds))
        return true;
    end_repetition(m);
    return false;
}

/* How long this thread has been ready to run while another had its CPU. */
static double queued_s(void)
{
    char text[128] = "", *after_running = text;
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (file && fgets(text, sizeof text, file))
        strtod(text, &after_running);
    if (file)
        fclose(file);
    return 1e-9 * strtod(after_running, NULL);
}

cb_status cb_run_rounds(cb_entrant *const *entrants, int count, const cb_timing *timing, cb_measurement *measurements)
{
    match m = {.entrants = entrants, .timing = timing, .measurements = measurements, .samples.contestants = count};
    bool all_warm_up = !timing->cold; /* which a copy of a plan needs, to be where the plan was in the caches */
    for (int i = 0; i < count; i++) {
        cb_calibrate(entrants[i], timing->cold);
        all_warm_up &= !cb_entrant_is_ok(entrants[i]) || entrants[i]->run_s < WARM_UP_BELOW_S;
    }
    if (all_warm_up)
        cb_shuffle_begin(&m.shuffle, entrants, count);
    const double start_s = cb_now_s(), queued_before_s = queued_s();
    cb_gbench_run(&(cb_gbench){.name = "rounds",
                               .repetitions = timing->repetitions,
                               .context = &m,
                               .begin_repetition = begin_repetition,
                               .iterate = play_round});
    cb_shuffle_end(&m.shuffle);
    if (queued_s() - queued_before_s > fmax(CROWDED_FROM_S, CROWDED_SHARE * (cb_now_s() - start_s)))
        cb_warn("noise: other work had the measuring CPU for over %.0f%% of the time", 100 * CROWDED_SHARE);
    for (int i = 0; i < count; i++) {
        measurements[i].estimate = cb_samples_estimate(&m.samples, i, 0);
        measurements[i].rounds = m.samples.rounds;
    }
    cb_samples_free(&m.samples);
    return m.status;
}
