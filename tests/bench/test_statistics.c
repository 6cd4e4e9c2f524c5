/* Intervals, verdicts and the stopping rule, on scripted samples. */
#include "bench/measure/statistics.h"
#include "layouts/support/hash.h"
#include "tests/support/unit.h"
#include <math.h>

static cb_interval interval_of_ranks(int count)
{
    double values[100];
    for (int i = 0; i < count; i++)
        values[i] = count - i;
    return cb_median_interval(values, count);
}

/* The ranks are those of the sign test's tables. */
TEST(the_interval_is_of_order_statistics_at_99_percent)
{
    const struct {
        int count, low, high;
    } table[] = {{8, 1, 8}, {12, 2, 11}, {16, 3, 14}, {32, 9, 24}, {100, 37, 64}};
    for (size_t i = 0; i < CB_COUNT(table); i++) {
        const cb_interval interval = interval_of_ranks(table[i].count);
        assert_true(interval.median == (table[i].count + 1) / 2.0);
        assert_int_equal(interval.low, table[i].low);
        assert_int_equal(interval.high, table[i].high);
    }
    assert_true(interval_of_ranks(7).median == 4 && isnan(interval_of_ranks(7).low));
}

TEST(a_verdict_needs_the_whole_interval)
{
    assert_int_equal(cb_verdict_of((cb_interval){1.05, 1.021, 1.1}), CB_VERDICT_FASTER);
    assert_int_equal(cb_verdict_of((cb_interval){0.95, 0.9, 0.979}), CB_VERDICT_SLOWER);
    assert_int_equal(cb_verdict_of((cb_interval){1.01, 0.981, 1.019}), CB_VERDICT_SAME);
    assert_int_equal(cb_verdict_of((cb_interval){1.05, 1.019, 1.1}), CB_VERDICT_UNCLEAR);
    assert_int_equal(cb_verdict_of((cb_interval){1, 0.97, 1.01}), CB_VERDICT_UNCLEAR);
    assert_int_equal(cb_verdict_of((cb_interval){3, NAN, NAN}), CB_VERDICT_UNCLEAR);
}

typedef struct {
    double contestant_s, baseline_s;
    double noise; /* each sample is up to this much longer, and one in ten is also tripled */
    double drift; /* the machine slows by this much a round */
    cb_time_bounds bounds;
    uint64_t seed;
} script;

typedef struct {
    cb_estimate estimate;
    int64_t rounds;
} outcome;

static double noisy(const script *s, double seconds, int64_t draw)
{
    const uint64_t bits = cb_hash(s->seed, draw);
    return seconds * (1 + s->noise * (double)(bits >> 11) * 0x1p-53) * (s->noise > 0 && bits % 10 == 0 ? 3 : 1);
}

static outcome play(script s)
{
    cb_samples samples = {.contestants = 2};
    double elapsed_s = 0;
    do {
        const double pace = 1 + s.drift * (double)samples.rounds;
        const double seconds[] = {noisy(&s, pace * s.contestant_s, 2 * samples.rounds),
                                  noisy(&s, pace * s.baseline_s, 2 * samples.rounds + 1)};
        assert_ok(cb_samples_add_round(&samples, seconds));
        elapsed_s += seconds[0] + (isnan(seconds[1]) ? 0 : seconds[1]);
    } while (!cb_samples_suffice(&samples, 0, elapsed_s, s.bounds, 1));
    const outcome result = {cb_samples_estimate(&samples, 0, 0), samples.rounds};
    cb_samples_free(&samples);
    return result;
}

TEST(pairing_cancels_drift_and_the_interval_keeps_its_least_width)
{
    const outcome o = play((script){.contestant_s = 1e-3, .baseline_s = 2e-3, .drift = 0.1, .bounds.max_s = 9});
    assert_int_equal(o.rounds, CB_FIRST_LOOK);
    assert_int_equal(o.estimate.verdict, CB_VERDICT_FASTER);
    assert_float_equal(o.estimate.speedup.low, 1.99, 1e-6);
    assert_float_equal(o.estimate.speedup.high, 2.01, 1e-6);
}

TEST(the_bounds_hold)
{
    assert_int_equal(play((script){1e-3, 1e-3, .bounds = {.min_s = 0.1, .max_s = 9}}).rounds,
                     64); /* the first look after 50 */
    assert_int_equal(play((script){1e-3, 1e-3, .bounds = {.min_s = 0.099, .max_s = 0.099}}).rounds, 50);
    assert_int_equal(play((script){0.1, 0.1, .bounds.max_s = 0.1}).rounds, CB_FIRST_LOOK);

    const outcome slow = play((script){1, 3, .bounds.max_s = 0.5});
    assert_int_equal(slow.rounds, 3);
    assert_true(slow.estimate.speedup.median == 3 && isnan(slow.estimate.speedup.low));
    assert_int_equal(slow.estimate.verdict, CB_VERDICT_UNCLEAR);
}

TEST(without_a_baseline_the_time_must_settle)
{
    const outcome o = play((script){1e-3, NAN, .noise = 0.2, .bounds.max_s = 9});
    assert_in_range(o.rounds, 64, 2048);
    assert_true(o.estimate.time_s.high - o.estimate.time_s.low <= 0.04 * o.estimate.time_s.median);
    assert_true(isnan(o.estimate.speedup.median));
    assert_int_equal(o.estimate.verdict, CB_VERDICT_NONE);
}

static int count_verdicts(double slowdown, cb_verdict verdict)
{
    int count = 0;
    for (uint64_t seed = 0; seed < 300; seed++)
        count +=
            play((script){slowdown * 1e-3, 1e-3, .noise = 0.2, .bounds.max_s = 2, .seed = seed}).estimate.verdict ==
            verdict;
    return count;
}

TEST(repeated_looks_do_not_breed_false_verdicts)
{
    assert_int_equal(count_verdicts(1, CB_VERDICT_FASTER) + count_verdicts(1, CB_VERDICT_SLOWER), 0);
    assert_in_range(count_verdicts(1 / 0.98, CB_VERDICT_SLOWER), 0, 6); /* the worst case: on the margin itself */
    assert_in_range(count_verdicts(1.05, CB_VERDICT_SLOWER), 295, 300);
}

/* From printed tables. */
TEST(students_quantiles_are_right)
{
    assert_float_equal(cb_student_quantile(0.025, 1), 12.706, 1e-3);
    assert_float_equal(cb_student_quantile(0.005, 2), 9.925, 1e-3);
    assert_float_equal(cb_student_quantile(0.005, 7), 3.499, 1e-3);
    assert_float_equal(cb_student_quantile(0.0005, 30), 3.646, 1e-3);
}

static cb_interval rerun(uint64_t seed, int processes)
{
    double medians[CB_MAX_PROCESSES];
    for (int i = 0; i < processes; i++)
        medians[i] = noisy(&(script){.noise = 0.1, .seed = seed}, 1, i);
    return cb_rerun_interval(medians, processes, (cb_interval){1, 0.999, 1.001}, 0);
}

TEST(the_intervals_of_two_runs_overlap_though_each_process_is_precise)
{
    for (int processes = 1; processes <= 8; processes *= 2) {
        int overlaps = 0;
        for (uint64_t seed = 0; seed < 1000; seed++) {
            const cb_interval a = rerun(2 * seed, processes), b = rerun(2 * seed + 1, processes);
            overlaps += a.low <= b.high && b.low <= a.high;
        }
        assert_in_range(overlaps, processes == 1 ? 800 : 970,
                        1000); /* one process cannot tell that it is the slow one */
    }
    const cb_interval steady = cb_rerun_interval((const double[]){2, 2, 2}, 3, (cb_interval){0}, 0);
    assert_float_equal(steady.high, 2.01, 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_is_of_order_statistics_at_99_percent),
        cmocka_unit_test(a_verdict_needs_the_whole_interval),
        cmocka_unit_test(pairing_cancels_drift_and_the_interval_keeps_its_least_width),
        cmocka_unit_test(the_bounds_hold),
        cmocka_unit_test(students_quantiles_are_right),
        cmocka_unit_test(the_intervals_of_two_runs_overlap_though_each_process_is_precise),
        cmocka_unit_test(without_a_baseline_the_time_must_settle),
        cmocka_unit_test(repeated_looks_do_not_breed_false_verdicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
