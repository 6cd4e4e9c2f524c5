/* What random cases seldom reach: narrow groups of every width, large depthwise kernels, and integer sums at their
 * largest. */
#include "tests/support/unit.h"

#include "algos/plan.h"
#include "algos/registry.h"
#include "bench/cases/cases.h"
#include "bench/check/random.h"
#include "bench/measure/check.h"
#include <stdio.h>
#include <stdlib.h>

/* On each instruction set, in the algorithm's own format and in nhwc. The variant must have `part` in it. */
static void check(const char *spec, const char *part, cb_problem problem)
{
    cb_instance instances[2 * (CB_ISA_AMX + 1)];
    cb_instance like = {.request = {.problem = problem, .target = cb_target_here()}};
    char name[CB_NAME_BYTES];
    assert_ok(cb_spec_parse(spec, name, &like.request.settings));
    assert_ok(cb_algo_find(name, &like.algo));
    int count = 0;
    for (int i = 0; i < (int)CB_COUNT(instances); i++) {
        like.request.target.isa = i / 2;
        like.request.target.threads = 1 + i % 2;
        like.request.format = i % 2 ? CB_NHWC : CB_FORMAT_ANY;
        if (cb_isa_runs_here(i / 2))
            instances[count++] = like;
    }
    cb_check(instances, count, NULL);
    for (const cb_instance *e = instances; e < instances + count; e++) {
        if (!cb_instance_is_ok(e))
            fail_msg("bench_convbias verify %s,isa=%s %s\n    %s: %s", spec, cb_isa_names[e->request.target.isa],
                     cb_problem_to_flags(&problem).text, e->variant, e->reason);
        assert_contains(e->variant, part);
    }
}

static cb_problem grouped(int64_t groups, int64_t ic, int64_t oc, int64_t width, int64_t kernel, cb_dtype dtype)
{
    cb_problem p = square_problem(groups * ic, width, groups * oc, kernel);
    p.groups = groups;
    p.ih = 5;
    p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = kernel / 2;
    p.dtype = dtype;
    return p;
}

TEST(groups_of_every_width_share_a_vector)
{
    static const int widths[][2] = {{1, 2}, {1, 3}, {1, 4}, {2, 1}, {2, 2}, {2, 3}, {3, 2},  {3, 3},
                                    {4, 1}, {4, 4}, {5, 5}, {6, 4}, {8, 8}, {8, 2}, {16, 16}};
    for (size_t i = 0; i < CB_COUNT(widths); i++) {
        const bool fits_any_vector = widths[i][0] <= 4 && cb_round_up(widths[i][1], widths[i][0]) <= 4;
        for (cb_dtype dtype = CB_F32; dtype <= CB_U8; dtype++) {
            const cb_problem p = grouped(6 + (int)i % 3, widths[i][0], widths[i][1], 9, 3, dtype);
            check("direct:path=lanes", fits_any_vector ? "lanes" : "", p);
            check("direct:path=dense", "pixels=", p);
        }
    }
}

/* AMX applies the first two slopes as it narrows. */
TEST(leaky_relu_takes_any_slope)
{
    static const float slopes[] = {0.1F, -1, -2, 1.5F};
    for (size_t i = 0; i < CB_COUNT(slopes); i++) {
        for (cb_dtype dtype = CB_BF16; dtype <= CB_U8; dtype++) {
            cb_problem p = grouped(1 + (int)i % 2, 32, i % 2 ? 24 : 75, 9, 3, dtype);
            p.act = CB_ACT_LEAKY_RELU;
            p.act_alpha = slopes[i];
            check("direct:path=dense", "pixels=", p);
        }
    }
}

TEST(depthwise_rows_on_either_side_of_every_tile)
{
    static const int widths[] = {1, 4, 5, 6, 7, 8, 9, 13, 14, 15, 29, 150}, kernels[] = {3, 4, 5, 7, 11};
    for (size_t i = 0; i < CB_COUNT(widths) * CB_COUNT(kernels) * 2; i++) {
        cb_problem p = grouped(17, 1, 1, widths[i / 2 / CB_COUNT(kernels)], kernels[i / 2 % CB_COUNT(kernels)],
                               (i + i / 10) % (CB_U8 + 1));
        p.stride_h = p.stride_w = 1 + (int)i % 2;
        p.dilation_w = i % 3 == 0 && p.iw > p.kw ? 2 + 2 * (i % 2 == 0 && p.iw % 2) : 1;
        p.pad_left = p.pad_right = p.kw / 2 * p.dilation_w;
        check("direct:path=lanes,lanes_rows=2", "lanes", p);
        p.groups = p.ic = p.oc = 67;
        check("direct:path=pixel", "pixel ", p);
    }
}

/* In each type up to `last`, with a clamp and with an epilogue that takes a pass. */
static void check_layer(const char *spec, const char *part, const char *descriptor, cb_dtype last)
{
    cb_case_list cases = {0};
    assert_ok(cb_cases_add_descriptor(&cases, descriptor, false));
    for (cb_dtype dtype = CB_F32; dtype <= last; dtype++) {
        cb_problem p = cb_problem_in_dtype(&cases.items[0].problem, dtype);
        p.act = CB_ACT_RELU;
        check(spec, part, p);
        p.act = CB_ACT_SILU;
        p.z = p.z_after = true;
        check(spec, part, p);
    }
    cb_cases_free(&cases);
}

TEST(lanes_in_every_rank_and_transposed)
{
    static const char *const layers[] = {
        "g40mb2ic40oc40iw21kw4pw3pr0",                       /* causal, in place */
        "g9mb1ic9oc9iw1500kw4pw3pr3",                        /* strips inside the row, and at its ends */
        "g3mb1ic3oc3iw900kw31pw15",                          /* threads share a row */
        "g5mb2ic5oc10iw333kw6sw2pw1",                        /* words of columns under a stride */
        "g17mb1ic17oc17id5kd3pd1ih4kh3ph1iw15kw3pw1",        /* in place */
        "g3mb2ic6oc12id9kd3sd2dd1pd2ih3kh2iw9kw3pw2",        /* the ring of slices wraps */
        "g5mb1ic5oc5id2kd2pd3ih2kh1iw8kw3pw1",               /* slices of padding alone */
        "deconv_g17mb1ic17oc17ih3kh4sh2ph1iw20kw4sw2pw1",    /* cropped at both ends */
        "deconv_g3mb1ic6oc6iw500kw7sw3pw5opw2",              /* cropped by more than a stride */
        "deconv_g5mb1ic5oc5ih3kh2sh3oph2iw17kw3sw2dw1",      /* phases without taps */
        "deconv_g9mb1ic9oc9id3kd3sd2pd1ih3kh5sh2ph2iw16kw3", /* phases of unequal taps */
    };
    for (size_t i = 0; i < CB_COUNT(layers); i++)
        check_layer(i % 2 ? "direct:path=lanes" : "direct:path=lanes,lanes_rows=2", "lanes", layers[i], CB_U8);
}

TEST(pixels_of_every_type_with_any_padding)
{
    static const char *const layers[] = {
        "g67mb2ic67oc67ih4kh3ph1iw37kw3pw1", /* the last block steps back */
        "g64mb1ic64oc64ih5kh3sh2ph0pb1iw12kw3sw2pw0pr1",
        "g130mb1ic130oc130ih3kh3dh1ph3iw7kw3sw2pw4pr9", /* rows and columns of padding alone */
        "g200mb1ic200oc200ih3kh3ph0iw2kw3pw5pr12",      /* so are whole runs of sums */
    };
    for (size_t i = 0; i < CB_COUNT(layers); i++)
        check_layer("direct:path=pixel", "pixel ", layers[i], CB_U8);
    check_layer("direct:path=pixel", "pixel ", "g70mb3ic70oc70iw4kw4pw0", CB_U8);
    check_layer("direct:path=pixel", "pixel ", "g64mb1ic64oc64ih5kh5ph1iw9kw3sw3pw2", CB_U8);
}

TEST(groups_of_one_amx_panel_share_a_block)
{
    static const char *const layers[] = {"g8mb2ic256oc256ih9kh3ph1",
                                         "g6mb1ic384oc192ih10kh3sh2ph1",
                                         "g4mb3ic256oc128ih7kh1",
                                         "g2mb1ic128oc64id3kd3pd1ih5kh3dh1ph2",
                                         "g19mb2ic304oc304ih5kh3ph1",
                                         "g11mb1ic264oc264ih7kh3sh2ph1",
                                         "g22mb1ic176oc176ih6kh1",
                                         "g5mb2ic35oc105ih6kh2",
                                         "deconv_g5mb2ic60oc100ih5kh4sh2ph1"};
    for (size_t i = 0; i < 2 * CB_COUNT(layers); i++)
        check_layer("direct:path=dense", "", layers[i / 2], i % 2 ? CB_U8 : CB_BF16);
}

TEST(winograd_with_groups_together)
{
    static const char *const layers[] = {
        "g5mb2ic20oc20ih6kh3ph1iw37kw3pw1",    /* the last vector is not full; two runs */
        "g3mb1ic24oc24ih9kh3ph0iw10kw3pw0",    /* no padding */
        "g4mb1ic16oc16ih1kh3ph7iw2kw3pw45pr1", /* runs and bands of padding alone */
        "g2mb1ic16oc16ih3kh3ph1iw3kw3pw0pr70", /* also past the end */
    };
    for (size_t i = 0; i < CB_COUNT(layers); i++)
        check_layer("winograd:groups=together", "groups=together", layers[i], CB_BF16);
    check_layer("winograd:groups=together", "", "g2mb1ic32oc32ih4kh3ph2pb0iw5kw3pw1",
                CB_BF16); /* two vectors of AVX2 */
}

TEST(panels_of_every_width_are_narrowed_in_their_tiles)
{
    static const char *const specs[] = {"direct:path=dense,vectors=1", "direct:path=dense,vectors=2",
                                        "direct:path=dense,vectors=3", "direct:path=dense,vectors=4,panels=1",
                                        "direct:path=dense,vectors=4,depth=5"};
    static const cb_act acts[] = {CB_ACT_IDENTITY, CB_ACT_RELU, CB_ACT_RELU6};
    for (int width = 1; width <= 9; width++) {
        for (cb_dtype dtype = CB_F16; dtype <= CB_U8; dtype++) {
            cb_problem p = grouped(1 + width % 2, 9, width % 3 ? 192 : 179 + width, width, 3, dtype);
            p.ih = 1 + width / 9 * 4;
            p.act = acts[(width + dtype) % CB_COUNT(acts)];
            for (size_t i = 0; i < CB_COUNT(specs); i++)
                check(specs[i], "pixels=", p);
        }
    }
}

/* A window with every column between the outputs would be gigabytes, and the strides' product overflows. */
TEST(a_vast_stride_leaves_the_lanes_path)
{
    cb_problem p = grouped(3, 4, 1, 5, 3, CB_U8);
    p.stride_h = p.stride_w = 2000000000;
    check("direct:path=lanes", "pixels=", p);
}

TEST(a_vast_stride_takes_no_workspace)
{
    const int8_t filter[8 * 8 * 3 * 3] = {0};
    cb_problem p = grouped(1, 8, 8, 5, 3, CB_S8);
    p.stride_h = p.stride_w = 2000000000;
    p.bias = CB_BIAS_NONE;
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    cb_plan *plan = NULL;
    assert_ok(cb_plan_create(&p, &weights, "direct:threads=1", NULL, &plan));
    assert_in_range(cb_plan_workspace_bytes(plan), 0, 64 << 10);
    cb_plan_destroy(plan);
}

TEST(fft_with_one_tile_and_with_many)
{
    cb_problem p = grouped(9, 1, 1, 56, 31, CB_F32);
    p.ih = 40;
    check("fft:tile=128", "x72", p);
    check("fft:tile=48", "48x48", p);
    p.pad_top = p.pad_right = 0;
    p.pad_left = 40;
    check("fft:tile=128", "", p);
}

/* A kernel nearly as long as the image leads to one tile of that size. So each radix meets each place among the passes.
 */
TEST(fft_of_every_size)
{
    static const int sizes[] = {8, 12, 16, 18, 24, 32, 36, 48, 54, 64, 72, 96, 108, 128};
    for (size_t i = 0; i < CB_COUNT(sizes) * 2; i++) {
        const int size = sizes[i / 2], taps = size > 101 ? 101 : size - 1;
        cb_problem p = grouped(2, 1, 1, 3, 1, CB_F32);
        *(i % 2 ? &p.kh : &p.kw) = taps;
        *(i % 2 ? &p.ih : &p.iw) = size;
        char part[CB_NAME_BYTES];
        snprintf(part, sizeof part, i % 2 ? " %dx" : "x%d", size);
        check("fft", part, p);
    }
}

/* Every src is `src` and every weight `weight`, with no padding. Returns the first of the sums, which all must equal.
 */
static int32_t uniform_sum(const char *spec, cb_isa isa, cb_problem p, int src, int weight, cb_status *status)
{
    p.bias = CB_BIAS_NONE;
    p.act = CB_ACT_IDENTITY;
    p.dst_s32 = true;
    char algorithm[CB_NAME_BYTES];
    snprintf(algorithm, sizeof algorithm, "%s,format=nhwc,isa=%s", spec, cb_isa_names[isa]);
    void *filter = memset(cb_alloc(cb_filter_elems(&p)), weight, cb_filter_elems(&p));
    void *input = memset(cb_alloc(cb_src_elems(&p)), src, cb_src_elems(&p));
    int32_t *sums = cb_alloc(cb_dst_elems(&p) * sizeof *sums);
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    cb_plan *plan = NULL;
    *status = cb_plan_create(&p, &weights, algorithm, NULL, &plan);
    void *workspace = plan ? cb_alloc(cb_plan_workspace_bytes(plan) + 1) : NULL;
    if (plan)
        assert_ok(cb_plan_run(plan, input, NULL, sums, workspace));
    const int32_t first = sums[0];
    for (int64_t i = 0; i < cb_dst_elems(&p); i++)
        assert_int_equal(sums[i], first);
    cb_plan_destroy(plan);
    free(workspace);
    free(sums);
    free(input);
    free(filter);
    return first;
}

TEST(weights_of_7_bits_are_multiplied_as_bytes_on_avx2)
{
    static const char *const specs[] = {"direct:path=dense", "direct:path=lanes,padding=skip,vectors=1"};
    static const char *const layers[] = {"mb2ic37oc19ih5kh1",
                                         "ic3oc16ih9kh3sh2ph1",
                                         "g2ic20oc6id3kd3pd1ih4kh3ph1",
                                         "deconv_ic6oc3ih5kh3sh2ph1oph1",
                                         "ic70oc37ih1kh1",
                                         "g3ic24oc24ih9kh3ph1",
                                         "g5ic20oc15id3kd3pd1ih15kh3sh2ph1",
                                         "deconv_g3ic12oc12ih9kh4sh2ph1"};
    if (!cb_isa_runs_here(CB_ISA_AVX2))
        skip();
    cb_case_list cases = {0};
    for (size_t i = 0; i < CB_COUNT(layers); i++)
        assert_ok(cb_cases_add_descriptor(&cases, layers[i], false));
    for (int i = 0; i < cases.count * 4; i++) {
        const cb_problem p = cb_problem_in_dtype(&cases.items[i / 4].problem, i % 2 ? CB_U8 : CB_S8);
        cb_instance instance = {.request = {.problem = p, .format = CB_FORMAT_ANY, .target = cb_target_here()}};
        char name[CB_NAME_BYTES];
        instance.request.target.isa = CB_ISA_AVX2;
        instance.request.problem.dst_s32 = i % 3 != 0;
        assert_ok(cb_spec_parse(specs[i / 2 % 2], name, &instance.request.settings));
        assert_ok(cb_algo_find(name, &instance.algo));
        cb_check(&instance, 1, &(cb_check_options){.seed = CB_DEFAULT_SEED, .narrow_weights = true});
        assert_true(cb_instance_is_ok(&instance));
        assert_contains(instance.variant, "int7");
    }
    cb_cases_free(&cases);
}

TEST(integer_sums_never_saturate_or_round)
{
    cb_problem pointwise = square_problem(4, 1, 1, 1), depthwise = square_problem(2, 31, 2, 31);
    pointwise.dtype = depthwise.dtype = CB_U8;
    depthwise.groups = 2;
    cb_status status = CB_OK;
    for (cb_isa isa = CB_ISA_GENERIC; isa <= CB_ISA_AMX; isa++) {
        assert_int_equal(uniform_sum("direct:threads=1", isa, pointwise, 255, 127, &status), 129540);
        for (int weight = -65; weight <= 65; weight += weight == -64 ? 128 : 1) /* around what pairs of bytes allow */
            assert_int_equal(uniform_sum("direct:threads=1", isa, pointwise, 255, weight, &status), 4 * 255 * weight);
        /* Odd, and past the 2^24 that f32 holds. */
        assert_int_equal(uniform_sum("direct:threads=1", isa, depthwise, 255, 127, &status), 31121985);
    }
}

TEST(integer_winograd_is_exact_up_to_its_limit_and_declines_past_it)
{
    static const struct {
        const char *spec;
        cb_dtype dtype;
        int src, most_channels;
    } limits[] = {{"winograd:tile=4", CB_S8, -128, 226},
                  {"winograd:tile=4", CB_U8, 255, 114},
                  {"winograd:tile=2", CB_S8, -128, 3640},
                  {"winograd:tile=2", CB_U8, 255, 1826}};
    if (!cb_isa_runs_here(CB_ISA_AVX2))
        skip();
    for (size_t i = 0; i < CB_COUNT(limits); i++) {
        cb_problem p = square_problem(limits[i].most_channels, 6, 3, 3);
        p.dtype = limits[i].dtype;
        cb_status status = CB_OK;
        assert_int_equal(uniform_sum(limits[i].spec, CB_ISA_AMX, p, limits[i].src, -128, &status),
                         cb_products(&p) * limits[i].src * -128);
        p.ic += 2;
        uniform_sum(limits[i].spec, CB_ISA_AMX, p, limits[i].src, -128, &status);
        assert_int_equal(status, CB_DECLINED);
        assert_contains(cb_last_error(), "to stay exact");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_of_every_width_share_a_vector),
        cmocka_unit_test(leaky_relu_takes_any_slope),
        cmocka_unit_test(depthwise_rows_on_either_side_of_every_tile),
        cmocka_unit_test(lanes_in_every_rank_and_transposed),
        cmocka_unit_test(pixels_of_every_type_with_any_padding),
        cmocka_unit_test(groups_of_one_amx_panel_share_a_block),
        cmocka_unit_test(winograd_with_groups_together),
        cmocka_unit_test(panels_of_every_width_are_narrowed_in_their_tiles),
        cmocka_unit_test(a_vast_stride_takes_no_workspace),
        cmocka_unit_test(a_vast_stride_leaves_the_lanes_path),
        cmocka_unit_test(fft_with_one_tile_and_with_many),
        cmocka_unit_test(fft_of_every_size),
        cmocka_unit_test(weights_of_7_bits_are_multiplied_as_bytes_on_avx2),
        cmocka_unit_test(integer_sums_never_saturate_or_round),
        cmocka_unit_test(integer_winograd_is_exact_up_to_its_limit_and_declines_past_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
