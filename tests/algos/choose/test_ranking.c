/* The ranking, on letters with scripted costs. */
#include "algos/choose/ranking.h"
#include "tests/support/unit.h"

#include <ctype.h>
#include <math.h>

enum { ROOM = 5 };

static char letters[ROOM + 1];
static double costs[ROOM];

static cb_ranking rank(const char *offered, const double *offered_costs, int room)
{
    memset(letters, 0, sizeof letters);
    cb_ranking ranking = CB_RANKING(letters, costs, room);
    for (int i = 0; offered[i]; i++)
        cb_rank(&ranking, &offered[i], offered_costs[i]);
    assert_int_equal(ranking.count, strlen(letters));
    return ranking;
}

TEST(it_keeps_the_cheapest_and_equals_stay_in_order)
{
    const double offered[] = {5, 2, 9, 2, 1, 5, 2};
    const char *const kept[] = {"", "e", "eb", "ebd", "ebdg", "ebdga"};
    for (int room = 0; room <= ROOM; room++) {
        rank("abcdefg", offered, room);
        assert_string_equal(letters, kept[room]);
    }
    assert_memory_equal(costs, ((double[]){1, 2, 2, 2, 5}), sizeof costs);
}

TEST(a_cost_that_is_not_finite_is_left_out)
{
    rank("abcd", (double[]){INFINITY, 3, NAN, 0}, ROOM);
    assert_string_equal(letters, "db");
}

TEST(a_ratio_counts_from_the_cheapest)
{
    const cb_ranking ranking = rank("abcd", (double[]){3, 2, 8, 3.5}, ROOM);
    assert_int_equal(cb_ranking_within(&ranking, 1), 1);
    assert_int_equal(cb_ranking_within(&ranking, 1.5), 2);
    assert_int_equal(cb_ranking_within(&ranking, 100), 4);
}

static double same_letter(const void *item, const void *taken, const void *penalty)
{
    return tolower(*(const char *)item) == tolower(*(const char *)taken) ? *(const double *)penalty : 1;
}

TEST(a_near_copy_waits_or_is_left_out)
{
    static const struct {
        double penalty;
        int most;
        const char *taken;
    } cases[] = {{1, 9, "aAbc"}, {2, 9, "abAc"}, {2, 2, "ab"}, {INFINITY, 9, "abc"}, {2, 0, ""}};
    for (size_t i = 0; i < CB_COUNT(cases); i++) {
        cb_ranking ranking = rank("cbAa", (double[]){30, 15, 11, 10}, ROOM);
        char taken[ROOM] = "";
        const int count = cb_ranking_take_varied(&ranking, same_letter, &cases[i].penalty, taken, cases[i].most);
        assert_string_equal(taken, cases[i].taken);
        assert_int_equal(count, strlen(taken));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_the_cheapest_and_equals_stay_in_order),
        cmocka_unit_test(a_cost_that_is_not_finite_is_left_out),
        cmocka_unit_test(a_ratio_counts_from_the_cheapest),
        cmocka_unit_test(a_near_copy_waits_or_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
