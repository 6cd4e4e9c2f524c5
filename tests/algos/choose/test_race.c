/* The race, on scripted times. */
#include "algos/choose/race.h"
#include "tests/support/unit.h"

#include <math.h>

enum { MOST_CANDIDATES = 4, MOST_SAMPLES = 4, DECLINES = -1, FAILS = -2 };

typedef struct {
    double times[MOST_CANDIDATES][MOST_SAMPLES];
    int samples[MOST_CANDIDATES], last_runs[MOST_CANDIDATES];
    double seconds[MOST_CANDIDATES];
    int winner;
} script;

static cb_status play(void *context, int candidate, int runs, double *seconds)
{
    script *s = context;
    *seconds = s->times[candidate][s->samples[candidate]++];
    s->last_runs[candidate] = runs;
    if (*seconds == FAILS)
        return cb_fail(CB_FAILED, "the device is lost");
    assert_true(*seconds != 0);
    return *seconds == DECLINES ? CB_DECLINED : CB_OK;
}

static cb_status race(script *s, int count, double budget_s)
{
    static const cb_race_round rounds[] = {
        {.ratio = 2, .slack_s = 1}, {.ratio = 1.5, .sample_s = 8}, {.ratio = 1.1, .sample_s = 100}};
    const cb_race scripted = {.count = count,
                              .time = play,
                              .context = s,
                              .rounds = rounds,
                              .round_count = CB_COUNT(rounds),
                              .most_runs = 16,
                              .sure_rounds = 1,
                              .budget_s = budget_s};
    return cb_race_run(&scripted, s->seconds, &s->winner);
}

TEST(each_round_leaves_out_those_too_far_behind)
{
    script s = {.times = {{5.5}, {2.1, 2.1, 2.1, 2.1}, {2, 2, 2, 2}, {2.5, 2.5, 2.5}}};
    assert_ok(race(&s, 4, INFINITY));
    assert_int_equal(s.winner, 2);
    assert_memory_equal(s.samples, ((int[]){1, 4, 4, 3}), sizeof s.samples);
    assert_memory_equal(s.last_runs, ((int[]){1, 16, 16, 3}), sizeof s.last_runs);
}

TEST(a_cold_start_and_a_late_disturbance_do_not_lose_the_race)
{
    script s = {.times = {{2, 2, 2, 2}, {4.5, 1.9, 30, 30}}};
    assert_ok(race(&s, 2, INFINITY));
    assert_int_equal(s.winner, 1);
    assert_true(s.seconds[1] == 1.9);
}

TEST(it_ends_when_one_is_left)
{
    script s = {.times = {{9}, {1}}};
    assert_ok(race(&s, 2, INFINITY));
    assert_int_equal(s.winner, 1);
    assert_int_equal(s.samples[0] + s.samples[1], 2);
}

TEST(the_budget_ends_it_after_the_sure_rounds)
{
    static const struct {
        double budget_s;
        int samples;
    } trials[] = {{0, 2}, {8, 2}, {9, 3}, {25, 4}};
    for (size_t i = 0; i < CB_COUNT(trials); i++) {
        script s = {.times = {{2, 2, 2, 2}, {2, 2, 2, 2}}};
        assert_ok(race(&s, 2, trials[i].budget_s));
        assert_int_equal(s.samples[0], trials[i].samples);
        assert_int_equal(s.samples[1], trials[i].samples);
    }
}

TEST(one_that_declines_is_out_even_if_it_led)
{
    script s = {.times = {{DECLINES}, {1, DECLINES}, {2, 2}}};
    assert_ok(race(&s, 3, INFINITY));
    assert_int_equal(s.winner, 2);
    assert_true(isinf(s.seconds[0]) && isinf(s.seconds[1]));
}

TEST(with_no_finisher_it_declines_and_a_failure_ends_it)
{
    script none = {.times = {{DECLINES}, {DECLINES}}}, broken = {.times = {{1, FAILS}, {1}}};
    assert_refused(race(&none, 2, INFINITY), CB_DECLINED, "no candidate");
    assert_refused(race(&none, 0, INFINITY), CB_DECLINED, "no candidate");
    assert_refused(race(&broken, 2, INFINITY), CB_FAILED, "lost");
    assert_int_equal(broken.samples[1], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_round_leaves_out_those_too_far_behind),
        cmocka_unit_test(a_cold_start_and_a_late_disturbance_do_not_lose_the_race),
        cmocka_unit_test(it_ends_when_one_is_left),
        cmocka_unit_test(the_budget_ends_it_after_the_sure_rounds),
        cmocka_unit_test(one_that_declines_is_out_even_if_it_led),
        cmocka_unit_test(with_no_finisher_it_declines_and_a_failure_ends_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
