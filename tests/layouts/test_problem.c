#include "tests/support/unit.h"

#include "layouts/fields.h"

TEST(dst_follows_stride_dilation_and_each_padding)
{
    cb_problem p = square_problem(3, 224, 64, 7);
    p.stride_h = 2;
    p.pad_top = p.pad_bottom = 3;
    p.stride_w = 3;
    p.dilation_w = 2;
    p.pad_right = 2;
    assert_ok(cb_problem_check(&p));
    assert_int_equal(cb_oh(&p), 112);
    assert_int_equal(cb_ow(&p), 72);
}

TEST(flops_count_each_group_once)
{
    cb_problem p = square_problem(64, 58, 128, 3);
    assert_int_equal(cb_flops(&p), 462422016);
    p.groups = 32;
    p.n = 3;
    assert_int_equal(cb_flops(&p), 43352064);
}

TEST(bytes_follow_each_operands_type)
{
    cb_problem p = square_problem(2, 4, 5, 3); /* src 32, filter 90 and dst 20 elements */
    assert_int_equal(cb_least_bytes(&p), 4 * (32 + 90 + 5 + 20));
    p.dtype = CB_BF16;
    p.bias = CB_BIAS_FULL;
    p.z = true;
    assert_int_equal(cb_least_bytes(&p), 2 * (32 + 90 + 3 * 20));
    p.dtype = CB_U8;
    p.bias = CB_BIAS_CHANNEL;
    assert_int_equal(cb_least_bytes(&p), 32 + 90 + 4 * 5 + 2 * 20);
    p.dst_s32 = true;
    p.bias = CB_BIAS_NONE;
    assert_int_equal(cb_least_bytes(&p), 32 + 90 + 2 * 4 * 20);
}

TEST(bytes_leave_out_what_a_stride_skips)
{
    cb_problem p = square_problem(1, 8, 1, 1);
    p.stride_h = p.stride_w = 2;
    assert_int_equal(cb_least_bytes(&p), 4 * (16 + 1 + 1 + 16));
}

TEST(each_field_out_of_range_is_named)
{
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        if (!cb_field_is_size(field))
            continue;
        const size_t offset =
            field < CB_FIELD_ID ? offsetof(cb_problem, n) + field * sizeof(int64_t)
            : field < CB_FIELD_TRANSPOSED
                ? offsetof(cb_problem, id) + (field - CB_FIELD_ID) * sizeof(int64_t)
                : offsetof(cb_problem, output_pad_d) + (field - CB_FIELD_OUTPUT_PAD_D) * sizeof(int64_t);
        const bool is_padding = strstr(cb_field_name(field), "pad_");
        const int64_t wrong[] = {is_padding ? -1 : 0, INT64_MIN, INT32_MAX + 1LL, INT64_MAX};
        for (size_t i = 0; i < CB_COUNT(wrong); i++) {
            cb_problem p = square_problem(4, 8, 4, 3);
            memcpy((char *)&p + offset, &wrong[i], sizeof p.n);
            assert_refused(cb_problem_check(&p), CB_INVALID, cb_field_name(field));
        }
    }
    cb_problem p = square_problem(4, 8, 4, 3);
    p.act = (cb_act)99;
    assert_refused(cb_problem_check(&p), CB_INVALID, "act");
    p = square_problem(4, 8, 4, 3);
    p.dtype = CB_S32;
    assert_refused(cb_problem_check(&p), CB_INVALID, "dtype");
}

TEST(groups_must_divide_both_channel_counts)
{
    cb_problem p = square_problem(6, 8, 4, 3);
    p.groups = 4;
    assert_refused(cb_problem_check(&p), CB_INVALID, "divide ic");
    p.groups = 3;
    assert_refused(cb_problem_check(&p), CB_INVALID, "divide oc");
}

TEST(the_kernel_must_fit_the_padded_input)
{
    cb_problem p = square_problem(1, 4, 1, 5);
    assert_refused(cb_problem_check(&p), CB_INVALID, "kh");
    p.pad_bottom = 1;
    assert_refused(cb_problem_check(&p), CB_INVALID, "kw");
    p.pad_left = 1;
    assert_ok(cb_problem_check(&p));
    p.dilation_w = 2;
    assert_refused(cb_problem_check(&p), CB_INVALID, "kw spans 9");
}

TEST(an_s32_dst_needs_integers_and_a_linear_activation)
{
    cb_problem p = square_problem(1, 4, 1, 1);
    p.dst_s32 = true;
    assert_refused(cb_problem_check(&p), CB_INVALID, "s8 or u8");
    p.dtype = CB_S8;
    assert_ok(cb_problem_check(&p));
    p.act = CB_ACT_RELU6;
    assert_refused(cb_problem_check(&p), CB_INVALID, "identity or relu");
}

TEST(sizes_that_overflow_name_the_tensor)
{
    cb_problem p = square_problem(INT32_MAX, INT32_MAX, 1, 1);
    assert_refused(cb_problem_check(&p), CB_INVALID, "src is too large");
    p = square_problem(1 << 16, 1 << 24, 1, 1); /* exactly 2^64, which wraps to 0 */
    assert_refused(cb_problem_check(&p), CB_INVALID, "src is too large");
    p = square_problem(1, 1 << 20, 1 << 30, 1);
    assert_refused(cb_problem_check(&p), CB_INVALID, "dst is too large");
    p = square_problem(1 << 30, 1, 1 << 30, 1);
    assert_refused(cb_problem_check(&p), CB_INVALID, "filter is too large");
    p = square_problem(1 << 20, 1 << 12, 1 << 20, 1);
    assert_refused(cb_problem_check(&p), CB_INVALID, "FLOP");
    p = square_problem(1, 1, 1, 1);
    p.pad_left = p.pad_right = INT32_MAX;
    assert_refused(cb_problem_check(&p), CB_INVALID, "width");
}

TEST(sizes_beyond_32_bits_are_exact)
{
    const cb_problem p = square_problem(1024, 1 << 16, 2048, 1);
    assert_ok(cb_problem_check(&p));
    assert_int_equal(cb_src_elems(&p), 1LL << 42);
    assert_int_equal(cb_flops(&p), 1LL << 54);
}

TEST(a_gemm_is_a_grouped_pointwise_case)
{
    cb_problem p, expected = square_problem(7 * 5, 1, 7 * 3, 1);
    expected.iw = 2;
    expected.groups = 7;
    expected.bias = CB_BIAS_NONE;
    expected.act = CB_ACT_IDENTITY;
    assert_ok(cb_problem_from_gemm(2, 3, 5, 7, &p));
    assert_int_equal(cb_problem_compare(&p, &expected), 0);
    assert_int_equal(cb_flops(&p), 2 * 2 * 3 * 5 * 7);
    assert_refused(cb_problem_from_gemm(2, 0, 5, 1, &p), CB_INVALID, "at least 1");
    assert_refused(cb_problem_from_gemm(2, INT64_MAX, 5, 4, &p), CB_INVALID, "too large");
}

TEST(every_field_reads_back_and_tells_problems_apart)
{
    static const char *const words[CB_FIELD_COUNT] = {
        [CB_FIELD_DTYPE] = "s8", "s32", "full", "yes", "leaky_relu", "conv", "0.2", [CB_FIELD_TRANSPOSED] = "yes"};
    cb_problem p = square_problem(1, 1, 1, 1);
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        const cb_problem before = p;
        const char *text = cb_field_is_size(field) ? "7" : words[field];
        assert_int_equal(cb_field_find(cb_field_name(field)), field);
        assert_ok(cb_field_set(&p, field, text));
        assert_string_equal(cb_field_get(&p, field).text, text);
        assert_true(cb_problem_compare(&before, &p) < 0 && cb_problem_compare(&p, &before) > 0);
    }
    assert_int_equal(cb_field_find("Stride_H"), cb_field_find("stride_h"));
    assert_int_equal(cb_field_find("stride"), -1);
}

TEST(a_bad_value_says_what_would_do)
{
    cb_problem p = square_problem(1, 1, 1, 1);
    assert_refused(cb_field_set(&p, cb_field_find("act"), "mish"), CB_INVALID, "relu, identity, relu6");
    assert_refused(cb_field_set(&p, cb_field_find("ic"), "3.5"), CB_INVALID, "whole number");
    assert_refused(cb_field_set(&p, cb_field_find("ic"), ""), CB_INVALID, "whole number");
    assert_refused(cb_field_set(&p, cb_field_find("ic"), "99999999999999999999"), CB_INVALID, "too large");
    assert_refused(cb_field_set(&p, cb_field_find("dst_dtype"), "f16"), CB_INVALID, "s32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dst_follows_stride_dilation_and_each_padding),
        cmocka_unit_test(flops_count_each_group_once),
        cmocka_unit_test(bytes_follow_each_operands_type),
        cmocka_unit_test(bytes_leave_out_what_a_stride_skips),
        cmocka_unit_test(each_field_out_of_range_is_named),
        cmocka_unit_test(groups_must_divide_both_channel_counts),
        cmocka_unit_test(the_kernel_must_fit_the_padded_input),
        cmocka_unit_test(an_s32_dst_needs_integers_and_a_linear_activation),
        cmocka_unit_test(sizes_that_overflow_name_the_tensor),
        cmocka_unit_test(sizes_beyond_32_bits_are_exact),
        cmocka_unit_test(a_gemm_is_a_grouped_pointwise_case),
        cmocka_unit_test(every_field_reads_back_and_tells_problems_apart),
        cmocka_unit_test(a_bad_value_says_what_would_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
