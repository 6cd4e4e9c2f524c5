/* Depth and transposed layers: their sizes, what is refused, and the phases. */
#include "tests/support/unit.h"

#include "layouts/axis.h"
#include "layouts/fields.h"
#include "layouts/shape.h"

static cb_problem transposed_row(cb_axis w)
{
    cb_problem p = square_problem(1, 1, 1, 1);
    p.transposed = true;
    cb_axis_set(&p, CB_AXIS_W, &w);
    return p;
}

static void assert_phases_equal_the_scatter(const cb_axis *w)
{
    int64_t scattered[64] = {0}, outputs = 0;
    for (int64_t i = 0; i < w->inputs; i++) {
        for (int64_t k = 0; k < w->taps; k++) {
            const int64_t o = i * w->stride + k * w->dilation - w->pad_before;
            if (o < 0 || o >= w->outputs)
                continue;
            scattered[o] |= INT64_C(1) << (i * w->taps + k);
            assert_int_equal(cb_axis_input(w, o, k), i);
        }
    }
    for (int64_t r = 0; r < w->stride; r++) {
        const cb_phase phase = cb_phase_of(w, r);
        outputs += phase.outputs;
        for (int64_t j = 0; j < phase.outputs; j++) {
            int64_t gathered = 0;
            for (int64_t t = 0; t < phase.taps; t++) {
                const int64_t i = j + phase.first_input + t * phase.input_step;
                const int64_t k = phase.first_tap + t * phase.tap_step;
                assert_in_range(k, 0, w->taps - 1);
                if (i >= 0 && i < w->inputs)
                    gathered += INT64_C(1) << (i * w->taps + k);
            }
            assert_int_equal(gathered, scattered[r + j * w->stride]);
        }
    }
    assert_int_equal(outputs, w->outputs);
}

TEST(the_phases_hold_each_product_once)
{
    int checked = 0;
    for (int i = 0; i < 4 * 6 * 6 * 4 * 7 * 3 * 4; i++) {
        const cb_problem p = transposed_row((cb_axis){.inputs = 1 + i % 4,
                                                      .taps = 1 + i / 4 % 6,
                                                      .stride = 1 + i / 24 % 6,
                                                      .dilation = 1 + i / 144 % 4,
                                                      .pad_before = i / 576 % 7,
                                                      .pad_after = i / 4032 % 3,
                                                      .output_pad = i / 12096});
        if (cb_problem_check(&p) != CB_OK)
            continue;
        const cb_axis w = cb_axis_of(&p, CB_AXIS_W);
        assert_phases_equal_the_scatter(&w);
        checked++;
    }
    assert_true(checked > 30000);
}

TEST(a_transposed_layer_counts_the_products_of_its_inputs)
{
    cb_problem p = square_problem(6, 5, 4, 3);
    p.transposed = true;
    p.groups = p.stride_h = p.stride_w = 2;
    p.pad_top = p.pad_bottom = p.output_pad_h = 1;
    assert_ok(cb_problem_check(&p));
    assert_int_equal(cb_oh(&p), 10);
    assert_int_equal(cb_ow(&p), 11);
    assert_int_equal(cb_flops(&p), 2 * 6 * 25 * 2 * 9);
    assert_int_equal(cb_filter_offset(&p, 3, 1), (4 * 2 + 1) * 9);
    const cb_shape filter = cb_filter_shape(&p, CB_NCHW);
    assert_string_equal(cb_shape_to_text(&filter).text, "2,3,2,3,3");
}

TEST(depth_goes_before_height_in_every_shape)
{
    cb_problem p = square_problem(8, 9, 12, 2);
    p.id = p.kd = 3;
    const cb_tensor src = cb_src_tensor(&p, CB_NHWC), dst = cb_dst_tensor(&p, CB_NCHW44);
    const cb_shape shapes[] = {cb_tensor_shape(&src), cb_tensor_shape(&dst), cb_filter_shape(&p, CB_NCHW44),
                               cb_bias_shape(CB_BIAS_CHANNEL, &dst)};
    const char *const expected[] = {"1,3,9,9,8", "1,3,1,8,8,4", "3,2,3,2,2,4,4", "1,3,1,1,1,4"};
    for (size_t i = 0; i < CB_COUNT(shapes); i++)
        assert_string_equal(cb_shape_to_text(&shapes[i]).text, expected[i]);
}

TEST(sizes_pass_two_to_the_31)
{
    cb_problem p = square_problem(96, 2048, 96, 3);
    p.id = 16;
    assert_ok(cb_problem_check(&p));
    assert_int_equal(cb_src_elems(&p), INT64_C(96) << 26);
    p.id = p.ih = p.iw = INT32_MAX;
    assert_refused(cb_problem_check(&p), CB_INVALID, "id x ih x iw overflows");
}

TEST(an_impossible_layer_names_its_field)
{
    cb_problem p = transposed_row((cb_axis){.inputs = 4, .taps = 3, .stride = 2, .dilation = 1, .output_pad = 2});
    assert_refused(cb_problem_check(&p), CB_INVALID, "output_pad_w, 2, must be less than stride_w, 2");
    p.dilation_w = 3;
    assert_ok(cb_problem_check(&p));
    p.pad_left = 15;
    assert_refused(cb_problem_check(&p), CB_INVALID, "pad_left and pad_right");
    p.iw = p.stride_w = p.kw = p.dilation_w = INT32_MAX;
    assert_refused(cb_problem_check(&p), CB_INVALID, "stride_w");
    p.transposed = false;
    assert_refused(cb_problem_check(&p), CB_INVALID, "output_pad_w");

    p = square_problem(1, 4, 1, 3);
    p.kd = 3;
    assert_refused(cb_problem_check(&p), CB_INVALID, "kd spans 3");
    p.id = 3;
    p.z_after = true;
    assert_refused(cb_problem_check(&p), CB_INVALID, "z_after needs z");
}

TEST(a_released_struct_is_widened_with_defaults_and_its_padding_is_never_read)
{
    const cb_problem expected = square_problem(2, 8, 4, 3);
    const size_t fields_end = offsetof(cb_problem, dst_s32) + sizeof(bool);
    cb_problem given = expected, widened;
    given.size = fields_end + 6;
    memset((char *)&given + fields_end, 0xff, sizeof given - fields_end);
    assert_ok(cb_problem_from_caller(&given, &widened));
    assert_int_equal(widened.size, sizeof widened);
    assert_ok(cb_problem_check(&widened));
    assert_int_equal(cb_problem_compare(&widened, &expected), 0);

    given.size = sizeof given + 8;
    assert_refused(cb_problem_from_caller(&given, &widened), CB_INVALID, "struct size");
    given.size = 0;
    assert_refused(cb_problem_from_caller(&given, &widened), CB_INVALID, "struct size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_phases_hold_each_product_once),
        cmocka_unit_test(a_transposed_layer_counts_the_products_of_its_inputs),
        cmocka_unit_test(depth_goes_before_height_in_every_shape),
        cmocka_unit_test(sizes_pass_two_to_the_31),
        cmocka_unit_test(an_impossible_layer_names_its_field),
        cmocka_unit_test(a_released_struct_is_widened_with_defaults_and_its_padding_is_never_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
