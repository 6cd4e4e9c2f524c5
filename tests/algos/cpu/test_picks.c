/* What the cost models pick, for stated caches, so that the answer does not follow the machine that runs the test. */
#include "tests/support/unit.h"

#include "algos/machine/model.h"
#include "algos/plan.h"
#include "algos/registry.h"
#include "bench/measure/check.h"

static cb_target desktop = {
    .isa = CB_ISA_AVX2, .threads = 1, .l1_bytes = 32 << 10, .l2_bytes = 512 << 10, .l3_bytes = 32 << 20};
static cb_target server = {
    .isa = CB_ISA_AVX512, .threads = 16, .l1_bytes = 48 << 10, .l2_bytes = 2 << 20, .l3_bytes = 105 << 20};

static cb_problem padded(int64_t ic, int64_t size, int64_t oc, int64_t kernel)
{
    cb_problem p = square_problem(ic, size, oc, kernel);
    p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = kernel / 2;
    return p;
}

static cb_instance picked(cb_target target, cb_problem problem)
{
    if (!cb_isa_runs_here(target.isa))
        skip();
    cb_instance instance = {.request = {.problem = problem, .target = target, .format = CB_FORMAT_ANY}};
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

TEST(many_threads_on_few_tiles_divide_the_positions)
{
    const cb_instance few = picked(server, padded(256, 28, 256, 3));
    assert_string_equal(strrchr(few.variant, ' '), " divide=positions");
    assert_null(strstr(picked(server, padded(32, 150, 32, 3)).variant, "divide"));
}

TEST(inputs_far_past_the_l2_get_wider_blocks_on_a_mesh)
{
    cb_target one_core = server;
    one_core.threads = 1;
    const cb_problem p = padded(64, 20, 256, 3);
    assert_non_null(strstr(picked(one_core, p).variant, " panels=1 "));
    one_core.l2_bytes = 32 << 10;
    assert_non_null(strstr(picked(one_core, p).variant, " panels=4 "));
}

TEST(a_classifier_with_weights_far_past_the_l2_is_direct_and_right)
{
    cb_target small = desktop;
    small.model = server.model;
    small.l2_bytes = 32 << 10;
    assert_starts_with(picked(small, padded(300, 1, 101, 1)), "direct avx2");
}

TEST(one_block_a_thread_is_too_little_for_strassen)
{
    assert_starts_with(picked(server, padded(512, 28, 128, 1)), "direct ");
}

TEST(taps_that_mostly_lie_in_the_padding_are_skipped)
{
    cb_problem p = padded(128, 20, 64, 3);
    p.dilation_h = p.dilation_w = p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = 18;
    assert_string_equal(strrchr(picked(desktop, p).variant, ' '), " padding=skip");
}

TEST(a_small_strided_layer_stays_direct_on_avx512)
{
    cb_target wide = desktop;
    wide.isa = CB_ISA_AVX512;
    wide.l2_bytes = 1 << 20;
    cb_problem p = square_problem(96, 35, 96, 3);
    p.stride_h = p.stride_w = 2;
    assert_starts_with(picked(wide, p), "direct ");
}

int main(void)
{
    desktop.model = cb_model_for("unknown");
    server.model = cb_model_for("GenuineIntel-6-143-avx512");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_algorithm_has_its_layers),
        cmocka_unit_test(first_layers_slide_only_into_one_vector_on_avx2),
        cmocka_unit_test(a_head_with_few_outputs_is_planar_unless_its_image_is_tiny),
        cmocka_unit_test(many_threads_on_few_tiles_divide_the_positions),
        cmocka_unit_test(inputs_far_past_the_l2_get_wider_blocks_on_a_mesh),
        cmocka_unit_test(a_classifier_with_weights_far_past_the_l2_is_direct_and_right),
        cmocka_unit_test(one_block_a_thread_is_too_little_for_strassen),
        cmocka_unit_test(taps_that_mostly_lie_in_the_padding_are_skipped),
        cmocka_unit_test(a_small_strided_layer_stays_direct_on_avx512),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
