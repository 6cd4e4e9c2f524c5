/* How Winograd cuts a layer, and when it prefetches. */
#include "tests/algos/cpu/targets.h"

#include "algos/cpu/winograd/lookahead.h"
#include "algos/plan.h"
#include "algos/registry.h"
#include <stdlib.h>

static cb_winograd_tiling tiling_of(cb_target target, cb_problem problem)
{
    const cb_request request = request_for(target, problem);
    return cb_winograd_tile(&request, NULL);
}

static float *result_of(cb_target target, cb_problem p, bool looks_ahead)
{
    if (!cb_isa_runs_here(target.isa))
        skip();
    const int64_t elems = cb_max(cb_src_elems(&p), cb_filter_elems(&p));
    float *values = cb_alloc(elems * sizeof(float)), *dst = cb_alloc(cb_dst_elems(&p) * sizeof(float));
    for (int64_t i = 0; i < elems; i++)
        values[i] = (float)(i * i % 101 - 50);
    cb_request request = request_for(target, p);
    const cb_algo *algo = NULL;
    cb_plan *plan = NULL;
    assert_ok(cb_settings_parse(&request.settings, "tile=4,block=18"));
    assert_ok(cb_algo_find("winograd", &algo));
    assert_ok(cb_plan_prepare(algo, &request, &(cb_weights){.filter = values, .bias = values}, &plan));
    assert_int_equal(((const cb_winograd_state *)plan->state)->looks_ahead, looks_ahead);
    void *workspace = cb_alloc(plan->workspace_bytes);
    assert_ok(cb_plan_run(plan, values, NULL, dst, workspace));
    cb_plan_destroy(plan);
    free(workspace);
    free(values);
    return dst;
}

TEST(many_threads_on_few_tiles_divide_the_positions)
{
    assert_true(tiling_of(server, padded(256, 28, 256, 3)).divides_positions);
    assert_false(tiling_of(server, padded(32, 150, 32, 3)).divides_positions);
}

TEST(inputs_far_past_the_l2_get_wider_blocks_on_a_mesh)
{
    cb_target one_core = server;
    one_core.threads = 1;
    const cb_problem p = padded(64, 20, 256, 3);
    assert_int_equal(tiling_of(one_core, p).block_panels, 1);
    one_core.l2_bytes = 32 << 10;
    assert_int_equal(tiling_of(one_core, p).block_panels, 4);
    one_core.model = desktop.model;
    assert_int_equal(tiling_of(one_core, p).block_panels, 1);
}

TEST(a_channel_that_is_loud_by_one_weight_gets_a_smaller_tile_than_an_even_one)
{
    const cb_request request = request_for(desktop, padded(128, 60, 16, 3));
    const cb_filter_energy even = {.mean = 1, .largest = 16}, lone = {.mean = 1, .largest = 16, .largest_square = 16};
    assert_true(cb_winograd_tile(&request, &lone).positions < cb_winograd_tile(&request, &even).positions);
}

TEST(a_slab_transforms_each_of_its_slices_once_and_none_of_the_padding)
{
    cb_problem p = padded(256, 14, 256, 3);
    p.id = 4;
    p.kd = 3;
    p.pad_front = 2;
    const cb_winograd_tiling t = tiling_of(desktop, p);
    const cb_winograd_block block = cb_winograd_block_at(&t, 0, 0);
    const int64_t slices[] = {CB_UNREAD, CB_UNREAD, 0, 1, 2, 3};
    assert_int_equal(cb_block_layers(&t, &block), CB_COUNT(slices));
    for (size_t layer = 0; layer < CB_COUNT(slices); layer++)
        assert_int_equal(cb_layer_slice(&t, &block, (int64_t)layer), slices[layer]);
}

TEST(winograd_prefetches_only_an_image_that_is_far_from_the_core)
{
    cb_target small = desktop;
    small.l3_bytes = 2 << 20;
    cb_problem layers[] = {padded(16, 71, 16, 3), padded(16, 20, 24, 5)};
    layers[1].n = 8;
    for (size_t i = 0; i < CB_COUNT(layers); i++) {
        float *plain = result_of(desktop, layers[i], false), *prefetched = result_of(small, layers[i], true);
        assert_memory_equal(plain, prefetched, cb_dst_elems(&layers[i]) * sizeof(float));
        free(plain);
        free(prefetched);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_threads_on_few_tiles_divide_the_positions),
        cmocka_unit_test(inputs_far_past_the_l2_get_wider_blocks_on_a_mesh),
        cmocka_unit_test(a_channel_that_is_loud_by_one_weight_gets_a_smaller_tile_than_an_even_one),
        cmocka_unit_test(a_slab_transforms_each_of_its_slices_once_and_none_of_the_padding),
        cmocka_unit_test(winograd_prefetches_only_an_image_that_is_far_from_the_core),
    };
    return cmocka_run_group_tests(tests, set_models, NULL);
}
