/* The data, the sample and the limits that checking rests on. */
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
        cb_pass pass;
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

TEST(random_problems_vary_every_field)
{
    const cb_problem first = cb_random_problem(1, 0);
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        int differing = 0;
        for (int i = 1; i < 200; i++) {
            const cb_problem other = cb_random_problem(1, i);
            differing += strcmp(cb_field_get(&first, field).text, cb_field_get(&other, field).text) != 0;
        }
        assert_in_range(differing, 5, 199);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_has_the_stated_magnitudes_and_the_sparse_pass_its_density),
        cmocka_unit_test(every_type_rounds_the_same_real_values),
        cmocka_unit_test(a_sample_covers_every_border_pixel_channel_and_image),
        cmocka_unit_test(the_limit_belongs_to_the_type),
        cmocka_unit_test(random_problems_vary_every_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
