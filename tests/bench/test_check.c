/* The data, the sample and the limits that checking rests on. */
#include "bench/cases/descriptor.h"
#include "bench/check/oracle.h"
#include "bench/check/random.h"
#include "layouts/fields.h"
#include "tests/support/unit.h"
#include <math.h>
#include <stdlib.h>

TEST(data_has_the_stated_magnitudes_and_the_sparse_pass_its_density)
{
    cb_problem p = square_problem(64, 20, 8, 3);
    p.bias = CB_BIAS_NONE;
    p.act = CB_ACT_IDENTITY;
    cb_oracle oracle;
    assert_ok(cb_oracle_create(&oracle, &p, &(cb_check_options){.seed = 1}));
    const float *src = oracle.data.src;
    for (int64_t i = 0; i < cb_src_elems(&p); i++)
        assert_true(fabsf(src[i]) >= 0.5 && fabsf(src[i]) <= 1);

    const cb_tensor layout = cb_dst_tensor(&p, CB_NCHW);
    float *zeros = cb_alloc(cb_tensor_bytes(&layout));
    assert_true(cb_oracle_judge(&oracle, &layout, zeros, 2e-4).wrong > cb_dst_elems(&p) * 99 / 100);
    assert_float_equal(oracle.scale, 2, 0.1);

    cb_oracle_set_pass(&oracle, CB_PASS_SPARSE);
    int64_t non_zero = 0;
    for (int64_t i = 0; i < cb_src_elems(&p); i++)
        non_zero += src[i] != 0;
    assert_in_range(non_zero * cb_products(&p) / cb_src_elems(&p), 28, 36);
    free(zeros);
    cb_oracle_release(&oracle);
}

TEST(every_type_rounds_the_same_real_values)
{
    const cb_problem p = square_problem(32, 20, 8, 3);
    cb_data exact, rounded;
    assert_ok(cb_data_create(&exact, &p, &(cb_check_options){.seed = 7}));
    for (cb_dtype dtype = CB_F16; dtype <= CB_U8; dtype++) {
        const cb_problem typed = cb_problem_in_dtype(&p, dtype);
        assert_ok(cb_data_create(&rounded, &typed, &(cb_check_options){.seed = 7}));
        const cb_weights *w = &rounded.weights;
        for (int64_t i = 0; i < cb_src_elems(&p); i++)
            assert_float_equal((cb_load(dtype, rounded.src, i) - w->src_zero_point) * w->src_scale,
                               cb_load(CB_F32, exact.src, i), 0.0042);
        cb_data_release(&rounded);
    }
    cb_data_release(&exact);
}

TEST(a_sample_covers_every_border_pixel_channel_and_image)
{
    enum { IMAGES = 9, CHANNELS = 70, SIDE = 60 };
    cb_problem p = square_problem(256, SIDE, CHANNELS, 1);
    p.n = IMAGES;
    cb_sample sample;
    assert_ok(cb_sample_choose(&p, 1, &sample));
    assert_true(sample.count < cb_dst_elems(&p) / 10);
    bool images[IMAGES] = {0}, channels[CHANNELS] = {0}, pixels[SIDE * SIDE] = {0};
    for (int64_t i = 0; i < sample.count; i++) {
        const int64_t at = sample.indices[i], plane = at / SIDE / SIDE;
        images[plane / CHANNELS] = channels[plane % CHANNELS] = pixels[at - plane * SIDE * SIDE] = true;
    }
    assert_null(memchr(images, false, IMAGES));
    assert_null(memchr(channels, false, CHANNELS));
    for (int i = 0; i < SIDE; i++)
        assert_true(pixels[i] && pixels[SIDE * SIDE - 1 - i] && pixels[i * SIDE] && pixels[i * SIDE + SIDE - 1]);
    free(sample.indices);
}

TEST(the_limit_belongs_to_the_type)
{
    const struct {
        cb_dtype dtype;
        cb_data_pass pass;
        const char *settings;
        double limit;
    } table[] = {
        {CB_F32, CB_PASS_DENSE, "tile=6", 2e-4},  {CB_F32, CB_PASS_DENSE, "math=tf32", 4e-3},
        {CB_F16, CB_PASS_DENSE, "", 4e-3},        {CB_BF16, CB_PASS_SPARSE, "", 3e-2},
        {CB_F16, CB_PASS_DENSE, "acc=f16", 0.2},  {CB_F16, CB_PASS_SPARSE, "acc=f16", 2e-2},
        {CB_F32, CB_PASS_DENSE, "acc=f16", 2e-4}, {CB_U8, CB_PASS_DENSE, "", 1},
    };
    cb_problem p = square_problem(8192, 1, 1, 1);
    for (size_t i = 0; i < CB_COUNT(table); i++) {
        cb_settings settings = {0};
        assert_ok(cb_settings_parse(&settings, table[i].settings));
        p.dtype = table[i].dtype;
        assert_float_equal(cb_error_limit(&p, &settings, table[i].pass, 0), table[i].limit, 1e-9);
    }
    p.dst_s32 = true;
    assert_true(cb_error_limit(&p, &(cb_settings){0}, CB_PASS_DENSE, 0.5) == 0);
}

TEST(a_transposed_layer_has_the_planned_rms)
{
    cb_problem p = square_problem(128, 16, 6, 4);
    p.transposed = true;
    p.groups = p.stride_h = p.stride_w = p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = 2;
    p.bias = CB_BIAS_NONE;
    for (int i = 0; i < 3; i++) { /* f32 dense, f32 sparse, s8 dense */
        p.dtype = i / 2 ? CB_S8 : CB_F32;
        cb_oracle oracle;
        assert_ok(cb_oracle_create(&oracle, &p, &(cb_check_options){.seed = 1}));
        cb_oracle_set_pass(&oracle, i % 2 ? CB_PASS_SPARSE : CB_PASS_DENSE);
        cb_reference_set_rows(oracle.reference, oracle.data.src, 0, 1);
        const int64_t side = cb_oh(&p);
        double squares = 0;
        for (int64_t at = 0; at < cb_dst_elems(&p); at++)
            squares += pow(
                cb_reference_at(oracle.reference, 0, at / side / side, at / side % side, at % side).before_activation,
                2);
        assert_float_equal(sqrt(squares / (double)cb_dst_elems(&p)), 2, 0.1);
        cb_oracle_release(&oracle);
    }
}

TEST(a_sample_of_a_volume_has_the_borders_of_every_slice_and_errors_name_the_slice)
{
    cb_problem p = square_problem(64, 42, 64, 3);
    p.id = 7;
    p.kd = 3;
    cb_sample sample;
    assert_ok(cb_sample_choose(&p, 1, &sample));
    int64_t on_borders = 0;
    for (int64_t i = 0; i < sample.count && sample.indices[i] < cb_dst_pixels(&p); i++)
        on_borders += sample.indices[i] % 40 % 39 == 0 || sample.indices[i] / 40 % 40 % 39 == 0;
    assert_int_equal(on_borders, 5 * 4 * 39);
    free(sample.indices);

    cb_errors errors = {.limit = 1, .compared = cb_dst_elems(&p)};
    cb_errors_add(&errors, &p, &(cb_output_error){.at = {0, 3, 4 * 40 + 17, 9}, .error = 2});
    char text[CB_MESSAGE_BYTES];
    cb_errors_describe(&errors, &p, text, sizeof text);
    assert_contains(text, "in slice 4 (the back border), in row 17, in column 9; dst[0,3,4,17,9]");
}

static bool upsamples_depth(const cb_problem *p)
{
    return p->transposed && p->stride_d > 1;
}

TEST(shrinking_leaves_only_what_the_fault_needs)
{
    int shrunk = 0;
    for (int i = 0; i < 300; i++) {
        cb_problem p = cb_random_problem(1, i), simpler;
        if (!upsamples_depth(&p))
            continue;
        for (int move = 0, in_vain = 0; in_vain < CB_SHRINK_MOVES; move = (move + 1) % CB_SHRINK_MOVES) {
            const bool fails = cb_shrink_problem(&p, move, &simpler) && upsamples_depth(&simpler);
            p = fails ? simpler : p;
            in_vain = fails ? 0 : in_vain + 1;
        }
        assert_string_equal(cb_problem_to_flags(&p).text,
                            "--case deconv_mb1ic1oc1id1kd1sd2ih1kh1iw1kw1 --bias none --act identity");
        shrunk++;
    }
    assert_true(shrunk > 0);
}

TEST(the_descriptor_of_a_random_problem_gives_its_sizes_back)
{
    for (int i = 0; i < 3000; i++) {
        const cb_problem p = cb_random_wide_problem(i);
        cb_case_list list = {0};
        assert_ok(cb_cases_add_descriptor(&list, cb_problem_to_descriptor(&p).text, false));
        for (int field = 0; field < CB_FIELD_COUNT; field++)
            if (cb_field_is_size(field) || field == CB_FIELD_TRANSPOSED)
                assert_int_equal(cb_field_value(&list.items[0].problem, field), cb_field_value(&p, field));
        cb_cases_free(&list);
    }
}

TEST(random_problems_vary_every_field)
{
    const cb_problem first = cb_random_problem(1, 0);
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        int differing = 0;
        for (int i = 1; i < 1000; i++) {
            const cb_problem other = cb_random_problem(1, i);
            differing += strcmp(cb_field_get(&first, field).text, cb_field_get(&other, field).text) != 0;
        }
        assert_in_range(differing, 5, 999);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_has_the_stated_magnitudes_and_the_sparse_pass_its_density),
        cmocka_unit_test(every_type_rounds_the_same_real_values),
        cmocka_unit_test(a_sample_covers_every_border_pixel_channel_and_image),
        cmocka_unit_test(the_limit_belongs_to_the_type),
        cmocka_unit_test(a_transposed_layer_has_the_planned_rms),
        cmocka_unit_test(a_sample_of_a_volume_has_the_borders_of_every_slice_and_errors_name_the_slice),
        cmocka_unit_test(shrinking_leaves_only_what_the_fault_needs),
        cmocka_unit_test(the_descriptor_of_a_random_problem_gives_its_sizes_back),
        cmocka_unit_test(random_problems_vary_every_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
