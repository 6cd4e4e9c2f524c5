#include "tests/support/unit.h"

#include "algos/machine/team.h"
#include <omp.h>
#include <stdatomic.h>

enum { MOST_ITEMS = 50 };

typedef struct {
    _Atomic int calls[MOST_ITEMS], strangers;
    int threads;
} tally;

static void count_call(const void *context, int thread, int64_t item)
{
    tally *seen = (tally *)context;
    seen->calls[item]++;
    seen->strangers += thread < 0 || thread >= seen->threads;
}

static void each_item_runs_once(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 5; threads++) {
        for (int items = 0; items < MOST_ITEMS; items += 1 + items / 8) {
            tally seen = {.threads = threads};
            cb_team_each(threads, items, count_call, &seen);
            for (int item = 0; item < MOST_ITEMS; item++)
                assert_int_equal(seen.calls[item], item < items);
            assert_int_equal(seen.strangers, 0);
        }
    }
}

/* As for a caller that is itself in a parallel region. */
static void each_item_runs_once_when_openmp_grants_one_thread(void **state)
{
    omp_set_max_active_levels(0);
    each_item_runs_once(state);
}

TEST(only_threads_that_have_scratch_get_a_gap_of_whole_lines)
{
    assert_int_equal(cb_spaced_scratch(640, 1, 1), 640);
    assert_int_equal(cb_spaced_scratch(0, 1, 2), 0);
    assert_int_equal(cb_spaced_scratch(640, 1, 2), 640 + (16 << 10));
    assert_int_equal(cb_spaced_scratch(10001, 4, 2), 10001 + 10016);
    assert_int_equal(cb_spaced_scratch(1 << 20, 4, 16), (1 << 20) + (64 << 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_runs_once),
        cmocka_unit_test(each_item_runs_once_when_openmp_grants_one_thread),
        cmocka_unit_test(only_threads_that_have_scratch_get_a_gap_of_whole_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
