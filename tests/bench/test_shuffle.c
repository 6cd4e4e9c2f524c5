/* Where contestants on the host find their buffers and plans, round after round. */
#include "algos/plan.h"
#include "bench/measure/fixture.h"
#include "bench/measure/shuffle.h"
#include "tests/support/unit.h"

static struct {
    int live_plans;
    const cb_plan *plan;
    cb_buffers buffers;
    float first_src;
} seen;

static cb_status prepare(cb_plan *plan, const cb_weights *weights)
{
    (void)weights;
    cb_plan_set_format(plan, CB_NCHW);
    plan->workspace_bytes = 64;
    seen.live_plans++;
    return CB_OK;
}

static cb_status run(const cb_plan *plan, const cb_buffers *buffers)
{
    seen.plan = plan;
    seen.buffers = *buffers;
    seen.first_src = *(const float *)buffers->src;
    return CB_OK;
}

static void release(cb_plan *plan)
{
    (void)plan;
    seen.live_plans--;
}

static const cb_algo spy = {.name = "spy", .prepare = prepare, .run = run, .release = release};

static cb_buffers run_once(cb_instance *instance)
{
    assert_true(cb_instance_load(instance));
    cb_instance_run_on_host(instance, &(cb_spots){0});
    assert_true(seen.first_src == *(const float *)instance->oracle->data.src);
    return seen.buffers;
}

TEST(the_arena_moves_between_rounds_and_never_within_one)
{
    cb_fixture fixture = {0};
    cb_instance a = {
        .algo = &spy,
        .request = {.problem = square_problem(4, 9, 4, 3), .target = cb_target_here(), .format = CB_FORMAT_ANY}};
    cb_instance b = a, *const both[] = {&a, &b};
    cb_fixture_enter(&fixture, &a);
    cb_fixture_enter(&fixture, &b);
    const cb_plan *own_plan = a.plan;

    cb_shuffle shuffle;
    cb_shuffle_begin(&shuffle, both, 2);
    int moves = 0, turns_of_copies = 0;
    cb_buffers before = run_once(&a);
    for (int round = 0; round < 16; round++) {
        cb_shuffle_for_round(&shuffle, round);
        const cb_buffers of_b = run_once(&b), of_a = run_once(&a);
        assert_memory_equal(&of_a, &of_b, sizeof of_a);
        assert_int_equal(((uintptr_t)of_a.src | (uintptr_t)of_a.dst | (uintptr_t)of_a.workspace) % 4096, 0);
        moves += of_a.src != before.src;
        turns_of_copies += seen.plan != own_plan;
        before = of_a;
    }
    cb_shuffle_end(&shuffle);
    assert_in_range(moves, 12, 16);
    assert_in_range(turns_of_copies, 8, 14);
    assert_ptr_equal(a.plan, own_plan);
    assert_int_equal(seen.live_plans, 2);

    cb_instance_release(&a);
    cb_instance_release(&b);
    cb_fixture_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_arena_moves_between_rounds_and_never_within_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
