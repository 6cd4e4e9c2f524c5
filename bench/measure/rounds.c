#include "bench/measure/rounds.h"

#include "algos/device.h"
#include "bench/measure/gbench.h"
#include "bench/measure/shuffle.h"
#include "layouts/support/clock.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_INTERVAL_S 0.25
#define CROWDED_SHARE 0.25
#define CROWDED_FROM_S 0.02 /* a few of the scheduler's turns */

typedef struct {
    cb_instance *const *instances;
    const cb_timing *timing;
    cb_measurement *measurements;
    cb_samples samples, probes;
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

/* A loop that fills the core's issue slots, so it slows with the clock, and more than any kernel does when the core's
 * other hardware thread is busy. About 10 us. Stored results are compared by it: changing it makes them incomparable.
 */
static double time_probe(void)
{
    enum { STEPS = 4096, CHAINS = 8 };
    uint64_t chains[CHAINS] = {0};
    const double start_s = cb_now_s();
    for (uint64_t step = 0; step < STEPS; step++) {
#pragma GCC unroll 32
        for (int i = 0; i < 4 * CHAINS; i++) {
            chains[i % CHAINS] += step;
            __asm__ volatile("" : "+r"(chains[i % CHAINS])); /* so that each addition is one instruction */
        }
    }
    return cb_now_s() - start_s;
}

static bool play_round(void *context, double *round_s)
{
    match *m = context;
    const int count = m->samples.contestants;
    double seconds[CB_MAX_CONTESTANTS];
    const int process = m->instances[0]->process;
    cb_shuffle_for_round(&m->shuffle, m->samples.rounds);
    for (int turn = 0; turn < count; turn++) {
        const int i = (int)((process + m->samples.rounds + turn) % count);
        seconds[i] = cb_take_sample(m->instances[i], m->timing->cold);
        *round_s += isnan(seconds[i]) ? 0 : seconds[i];
    }
    const double probe_s = time_probe();
    if (m->status == CB_OK)
        m->status = cb_samples_add_round(&m->probes, &probe_s);
    if (m->status == CB_OK)
        m->status = cb_samples_add_round(&m->samples, seconds);
    const double elapsed_s = cb_now_s() - m->start_s;
    /* The first process's rows may be all that an interrupted run leaves, so they should have an interval. */
    const bool lacks_interval = process == 0 && m->samples.rounds < CB_FIRST_LOOK && elapsed_s < FIRST_INTERVAL_S;
    if (m->status == CB_OK && *round_s > 0 &&
        (lacks_interval ||
         !cb_samples_suffice(&m->samples, m->first_round, elapsed_s, m->timing->bounds, m->timing->processes)))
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

static double read_clock_mhz(const cb_instance *instance)
{
    const cb_device_ops *device = cb_instance_is_ok(instance) ? instance->algo->device : NULL;
    cb_device_clock clock;
    if (!device || !device->clock || !device->clock(instance->request.target.device, &clock))
        return NAN;
    if (clock.throttled_by)
        cb_warn("the GPU is throttled by %s, so its times are long: see gpu_clock_mhz", clock.throttled_by);
    return clock.mhz;
}

cb_status cb_run_rounds(cb_instance *const *instances, int count, const cb_timing *timing, cb_measurement *measurements)
{
    match m = {.instances = instances,
               .timing = timing,
               .measurements = measurements,
               .samples.contestants = count,
               .probes.contestants = 1};
    bool all_warm_up = !timing->cold; /* which a copy of a plan needs, to be where the plan was in the caches */
    for (int i = 0; i < count; i++) {
        cb_calibrate(instances[i], timing->cold);
        all_warm_up &= !cb_instance_is_ok(instances[i]) || instances[i]->run_s < CB_WARM_UP_BELOW_S;
    }
    for (int i = 0; i < count; i++) /* a first reading is slow, and the second must find the device still busy */
        read_clock_mhz(instances[i]);
    if (all_warm_up)
        cb_shuffle_begin(&m.shuffle, instances, count);
    const double start_s = cb_now_s(), queued_before_s = queued_s();
    cb_gbench_run(&(cb_gbench){.name = "rounds",
                               .repetitions = timing->repetitions,
                               .context = &m,
                               .begin_repetition = begin_repetition,
                               .iterate = play_round});
    for (int i = 0; i < count; i++)
        measurements[i].clock_mhz = read_clock_mhz(instances[i]);
    cb_shuffle_end(&m.shuffle);
    if (queued_s() - queued_before_s > fmax(CROWDED_FROM_S, CROWDED_SHARE * (cb_now_s() - start_s)))
        cb_warn("noise: other work had the measuring CPU for over %.0f%% of the time", 100 * CROWDED_SHARE);
    for (int i = 0; i < count; i++) {
        measurements[i].estimate = cb_samples_estimate(&m.samples, i, 0);
        measurements[i].rounds = m.samples.rounds;
        const bool is_on_host = instances[i]->algo && !instances[i]->algo->device;
        measurements[i].probe_s = is_on_host ? cb_samples_estimate(&m.probes, 0, 0).time_s.median : NAN;
    }
    cb_samples_free(&m.samples);
    cb_samples_free(&m.probes);
    return m.status;
}
