/* What the cost models pick. */
#include "tests/algos/cpu/targets.h"

#include "algos/cpu/direct/blocking.h"
#include "algos/cpu/gemm/cost.h"
#include "algos/cpu/gemm/split.h"
#include "algos/cpu/winograd/tiling.h"
#include "algos/plan.h"
#include "algos/registry.h"
#include "bench/measure/check.h"

static double cycles_of(const char *name, cb_target target, cb_problem problem)
{
    const cb_request request = request_for(target, problem);
    const cb_algo *algo = NULL;
    assert_ok(cb_algo_find(name, &algo));
    return algo->cycles(&request);
}

static cb_dense_blocking dense_blocking(cb_target target, cb_problem problem)
{
    const cb_request request = request_for(target, problem);
    const cb_multiplier multiplier = cb_vector_multiplier(&request, 0);
    return cb_dense_block(&request, &multiplier);
}

static bool has_far_weights(cb_target target, cb_problem problem)
{
    return dense_blocking(target, problem).has_far_weights;
}

/* Also runs the pick, and checks its result. */
static cb_instance picked(cb_target target, cb_problem problem)
{
    if (!cb_isa_runs_here(target.isa))
        skip();
    cb_instance instance = {.request = request_for(target, problem)};
    assert_ok(cb_algo_find("auto", &instance.algo));
    cb_check(&instance, 1, NULL);
    assert_true(cb_instance_is_ok(&instance));
    return instance;
}

static void assert_starts_with(cb_instance instance, const char *start)
{
    assert_memory_equal(instance.variant, start, strlen(start));
}

TEST(each_algorithm_has_its_layers)
{
    cb_problem depthwise = padded(16, 40, 16, 31);
    depthwise.groups = 16;
    assert_starts_with(picked(desktop, padded(64, 28, 64, 3)), "winograd ");
    assert_starts_with(picked(desktop, padded(512, 14, 512, 1)), "strassen ");
    assert_starts_with(picked(desktop, depthwise), "fft ");
    assert_starts_with(picked(desktop, padded(3, 20, 16, 1)), "direct ");
}

TEST(narrow_groups_share_winograd_tiles_unless_the_filter_is_uneven)
{
    cb_problem p = padded(32, 28, 32, 3);
    p.groups = 8;
    p.bias = CB_BIAS_NONE;
    assert_contains(picked(desktop, p).variant, "groups=together");
    p.oc = p.ic = 512;
    p.groups = 128;
    static const float lone_weight[512 * 4 * 3 * 3] = {1};
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = lone_weight;
    cb_plan *plan = NULL;
    assert_ok(cb_plan_create(&p, &weights, "winograd:isa=avx2", NULL, &plan));
    assert_contains(plan->variant, "left to direct");
    cb_plan_destroy(plan);
}

TEST(first_layers_slide_only_into_one_vector_on_avx2)
{
    assert_starts_with(picked(desktop, padded(3, 96, 8, 3)), "direct slide");
    assert_starts_with(picked(desktop, padded(3, 96, 64, 3)), "direct avx2");
}

TEST(a_head_with_few_outputs_is_planar_unless_its_image_is_tiny)
{
    assert_starts_with(picked(desktop, padded(32, 100, 1, 1)), "direct planar");
    assert_starts_with(picked(desktop, padded(32, 100, 1, 3)), "direct planar");
    assert_starts_with(picked(desktop, padded(128, 2, 4, 1)), "direct avx2");
}

TEST(a_classifier_prefetches_weights_far_past_the_l2)
{
    const cb_problem p = padded(300, 1, 101, 1);
    cb_target small = desktop;
    small.l2_bytes = 32 << 10;
    assert_false(has_far_weights(small, padded(100, 1, 101, 1)));
    assert_true(has_far_weights(small, p));
    assert_starts_with(picked(small, p), "direct avx2");
}

TEST(a_first_layer_of_one_channel_slides_in_depth)
{
    cb_problem p = padded(1, 64, 32, 3);
    p.id = p.kd = 3;
    assert_starts_with(picked(desktop, p), "direct slide");
}

TEST(short_sums_to_a_dst_in_memory_are_stored_in_streams)
{
    cb_target small = desktop;
    small.l3_bytes = 64 << 10;
    cb_problem p = padded(1, 45, 37, 4);
    p.n = 2;
    assert_false(dense_blocking(desktop, p).is_bound_by_stores);
    assert_true(dense_blocking(small, p).is_bound_by_stores);
    assert_starts_with(picked(small, p), "direct avx2");
}

TEST(a_conversion_costs_what_is_moved)
{
    cb_request request = request_for(desktop, padded(64, 56, 64, 1));
    assert_true(cb_conversion_cycles(&request, CB_NHWC) == 0);
    request.format = CB_NCHW;
    assert_true(cb_conversion_cycles(&request, CB_NCHW) == 0);
    const double without_z = cb_conversion_cycles(&request, CB_NHWC);
    request.problem.z = true;
    assert_true(without_z > 0 && cb_conversion_cycles(&request, CB_NHWC) > without_z);
    request.problem = padded(64, 1, 64, 1); /* one pixel lies alike in both */
    assert_true(cb_conversion_cycles(&request, CB_NHWC) == 0);
}

TEST(one_block_a_thread_is_too_little_for_strassen)
{
    const cb_problem p = padded(512, 28, 128, 1);
    assert_true(cycles_of("direct", server, p) < cycles_of("strassen", server, p));
}

TEST(taps_that_mostly_lie_in_the_padding_are_skipped)
{
    cb_problem p = padded(128, 20, 64, 3);
    p.dilation_h = p.dilation_w = p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = 18;
    assert_string_equal(strrchr(picked(desktop, p).variant, ' '), " padding=skip");
}

TEST(a_causal_layer_skips_its_slices_of_padding)
{
    cb_problem p = padded(32, 64, 32, 3);
    p.id = p.kd = 3;
    p.pad_front = 2;
    assert_int_not_equal(dense_blocking(desktop, p).window.staging.skips, CB_SKIPS_NOTHING);
}

TEST(phases_merge_only_where_their_channels_are_few)
{
    cb_problem p = square_problem(64, 32, 3, 4);
    p.transposed = true;
    p.stride_h = p.stride_w = 2;
    assert_true(dense_blocking(desktop, p).merges_phases);
    p.oc = 64;
    assert_false(dense_blocking(desktop, p).merges_phases);
}

TEST(long_rows_and_large_volumes_are_cut_into_cache_blocks)
{
    cb_target team = desktop;
    team.threads = 16;
    cb_problem row = square_problem(64, 1, 64, 1), volume = padded(96, 482, 96, 3);
    row.iw = 100000;
    row.kw = 7;
    row.pad_left = 6;
    volume.id = 6;
    volume.kd = 3;
    const cb_problem layers[] = {row, volume};
    for (size_t i = 0; i < CB_COUNT(layers); i++) {
        const cb_window window = dense_blocking(team, layers[i]).window;
        assert_true(window.blocks >= team.threads);
        assert_true(window.staged_bytes <= 2 * team.l2_bytes);
    }
}

TEST(a_small_strided_layer_stays_direct_on_avx512)
{
    cb_target wide = desktop;
    wide.isa = CB_ISA_AVX512;
    wide.l2_bytes = 1 << 20;
    cb_problem p = square_problem(96, 35, 96, 3);
    p.stride_h = p.stride_w = 2;
    assert_true(cycles_of("direct", wide, p) < cycles_of("winograd", wide, p));
}

TEST(each_thread_has_several_blocks_of_a_small_layer)
{
    const cb_problem p = padded(32, 112, 64, 1);
    assert_true(dense_blocking(server, p).window.blocks >= 4 * (int64_t)server.threads);
    assert_true(dense_blocking(server, padded(32, 20, 64, 1)).window.block_pixels >= 16);
}

TEST(many_threads_cut_no_slivers_from_a_small_image)
{
    static const int64_t groups[] = {1, 2, 9, 23, 38};
    for (size_t i = 0; i < CB_COUNT(groups); i++) {
        cb_problem p = padded(16 * groups[i], 14, 16 * groups[i], 3);
        p.groups = groups[i];
        const cb_window window = dense_blocking(server, p).window;
        assert_true(window.block_pixels >= 14);
        assert_true(4 * window.blocks * p.groups > 3 * cb_round_up(window.blocks * p.groups, server.threads));
    }
    for (int64_t size = 14; size < 200; size++)
        assert_true(dense_blocking(server, padded(3, size, 16, 3)).window.block_pixels >= 14);
}

static void assert_picks(cb_target target, cb_problem problem, const void *filter, const char *part)
{
    if (!cb_isa_runs_here(target.isa))
        skip();
    const cb_request request = request_for(target, problem);
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    const cb_algo *algo = NULL;
    cb_plan *plan = NULL;
    assert_ok(cb_algo_find("auto", &algo));
    assert_ok(cb_plan_prepare(algo, &request, &weights, &plan));
    assert_contains(plan->variant, part);
    cb_plan_destroy(plan);
}

TEST(auto_counts_on_crossed_products_only_where_the_filter_allows_them)
{
    enum { CHANNELS = 256 };
    cb_target zen5 = desktop;
    zen5.model = cb_model_for("AuthenticAMD-26-2-avx512");
    zen5.isa = CB_ISA_AVX512;
    zen5.l2_bytes = 1 << 20;
    cb_problem p = padded(CHANNELS, 28, CHANNELS, 1);
    p.bias = CB_BIAS_NONE;
    static float filter[CHANNELS][CHANNELS];
    for (int i = 0; i < CHANNELS * CHANNELS; i++)
        filter[i / CHANNELS][i % CHANNELS] = 1;
    assert_picks(zen5, p, filter, "direct avx512 f32 8x32");
    for (int c = 0; c < CHANNELS; c++)
        filter[c][0] = 0.25F;
    assert_picks(zen5, p, filter, "strassen avx512 6x64");
}

TEST(auto_counts_on_7_bit_weights)
{
    cb_problem p = padded(32, 56, 96, 3);
    p.stride_h = p.stride_w = 2;
    p.bias = CB_BIAS_NONE;
    p.dtype = CB_S8;
    static int8_t filter[96 * 32 * 3 * 3];
    assert_picks(desktop, p, filter, "int7");
    filter[0] = INT8_MAX;
    assert_picks(desktop, p, filter, "winograd");
}

static cb_target one_amx_core(void)
{
    cb_target target = server;
    target.isa = CB_ISA_AMX;
    target.threads = 1;
    return target;
}

TEST(a_sum_too_deep_for_the_l2_is_not_split)
{
    const cb_problem p = padded(512, 14, 512, 3);
    assert_true(cycles_of("winograd", one_amx_core(), p) < cycles_of("direct", one_amx_core(), p));
}

TEST(winograd_splits_only_wide_layers_with_many_tiles)
{
    const struct {
        cb_problem problem;
        bool splits;
    } layers[] = {{padded(384, 72, 384, 3), true}, {padded(64, 200, 64, 3), false}, {padded(512, 12, 512, 3), false}};
    for (size_t i = 0; i < CB_COUNT(layers); i++) {
        const cb_request request = {.problem = layers[i].problem, .target = one_amx_core()};
        assert_int_equal(cb_is_split(cb_winograd_tile(&request, NULL).kernel), layers[i].splits);
    }
}

TEST(amx_pays_for_a_curve_on_empty_lanes)
{
    cb_problem plain = padded(32, 128, 1, 3);
    plain.dtype = CB_BF16;
    cb_problem curved = plain;
    curved.act = CB_ACT_TANH;
    assert_true(cycles_of("direct", one_amx_core(), plain) < cycles_of("direct", one_amx_core(), curved));
    plain.oc = curved.oc = 32;
    assert_true(cycles_of("direct", one_amx_core(), plain) == cycles_of("direct", one_amx_core(), curved));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_algorithm_has_its_layers),
        cmocka_unit_test(narrow_groups_share_winograd_tiles_unless_the_filter_is_uneven),
        cmocka_unit_test(first_layers_slide_only_into_one_vector_on_avx2),
        cmocka_unit_test(a_head_with_few_outputs_is_planar_unless_its_image_is_tiny),
        cmocka_unit_test(a_classifier_prefetches_weights_far_past_the_l2),
        cmocka_unit_test(a_first_layer_of_one_channel_slides_in_depth),
        cmocka_unit_test(short_sums_to_a_dst_in_memory_are_stored_in_streams),
        cmocka_unit_test(a_conversion_costs_what_is_moved),
        cmocka_unit_test(one_block_a_thread_is_too_little_for_strassen),
        cmocka_unit_test(taps_that_mostly_lie_in_the_padding_are_skipped),
        cmocka_unit_test(a_causal_layer_skips_its_slices_of_padding),
        cmocka_unit_test(phases_merge_only_where_their_channels_are_few),
        cmocka_unit_test(long_rows_and_large_volumes_are_cut_into_cache_blocks),
        cmocka_unit_test(a_small_strided_layer_stays_direct_on_avx512),
        cmocka_unit_test(each_thread_has_several_blocks_of_a_small_layer),
        cmocka_unit_test(many_threads_cut_no_slivers_from_a_small_image),
        cmocka_unit_test(auto_counts_on_crossed_products_only_where_the_filter_allows_them),
        cmocka_unit_test(auto_counts_on_7_bit_weights),
        cmocka_unit_test(a_sum_too_deep_for_the_l2_is_not_split),
        cmocka_unit_test(winograd_splits_only_wide_layers_with_many_tiles),
        cmocka_unit_test(amx_pays_for_a_curve_on_empty_lanes),
    };
    return cmocka_run_group_tests(tests, set_models, NULL);
}
