#include "tests/support/unit.h"

#include "layouts/shape.h"

typedef struct {
    cb_format format;
    bool grouped;
    const char *src, *filter;
    const char *expected; /* dst, or part of the refusal */
    const char *bias, *z;
} example;

static cb_shape shape_of(const char *text)
{
    cb_shape shape = {0};
    if (text)
        assert_ok(cb_shape_parse("shape", text, 0, &shape));
    return shape;
}

static cb_status deduce(const example *e, cb_shape *dst)
{
    const cb_problem window = CB_PROBLEM_INIT;
    const cb_shapes given = {e->format,           e->grouped,        shape_of(e->src),
                             shape_of(e->filter), shape_of(e->bias), shape_of(e->z)};
    return cb_deduce(&given, 2, &window, dst);
}

TEST(each_form_gives_its_dst)
{
    static const example examples[] = {
        {CB_NCHW, false, "2,6,9,11", "10,6,3,2", .expected = "2,10,7,10", .bias = "1,10,1,1"},
        {CB_NCHW, true, "2,6,9,11", "2,5,3,3,2", .expected = "2,10,7,10", .bias = "2,10,7,10", .z = "2,10,7,10"},
        {CB_NHWC, false, "2,9,11,6", "10,3,2,6", .expected = "2,7,10,10", .bias = "1,1,1,10"},
        {CB_NHWC, true, "2,9,11,6", "6,1,3,2,1", .expected = "2,7,10,6"},
        {CB_NCHW44, false, "2,3,9,11,4", "5,3,3,2,4,4", .expected = "2,5,7,10,4", .bias = "1,5,1,1,4"},
        {CB_NCHW88, true, "2,6,9,11,8", "2,5,3,3,2,8,8", .expected = "2,10,7,10,8"},
        {CB_NCHW1616, true, "2,3,9,11,16", "3,1,1,3,2,16", .expected = "2,3,7,10,16"},
        {CB_NCHW88, false, "2,3,9,11", "5,3,2,3,8", .expected = "2,5,7,10,8"},
        {CB_NCHW44, false, "2,4,9,11", "5,3,2,4,4", .expected = "2,5,7,10,4"},
        {CB_NCHW4, false, "2,3,9,11,4", "8,3,3,2,4", .expected = "2,2,7,10,4"},
        {CB_NCHW4, true, "2,6,9,11,4", "2,4,3,3,2,4", .expected = "2,2,7,10,4"},
    };
    for (size_t i = 0; i < CB_COUNT(examples); i++) {
        cb_shape dst;
        assert_ok(deduce(&examples[i], &dst));
        assert_string_equal(cb_shape_to_text(&dst).text, examples[i].expected);
    }
}

TEST(a_refusal_names_the_dimension)
{
    static const example examples[] = {
        {CB_NCHW, false, "6,9,11", "10,6,3,2", .expected = "src has rank 3"},
        {CB_NCHW, true, "2,6,9,11", "10,6,3,2", .expected = "filter has rank 4"},
        {CB_NCHW, false, "2,6,0,11", "10,6,3,2", .expected = "src dimension 2 is 0"},
        {CB_NCHW, false, "2,6,9,11", "10,5,3,2", .expected = "wants 5 input channels, but src has 6"},
        {CB_NCHW, false, "2,6,9,11", "10,6,10,2", .expected = "kh spans 10"},
        {CB_NHWC, false, "2,9,11,6", "10,3,12,6", .expected = "kw spans 12"},
        {CB_NCHW44, false, "2,3,9,11,8", "5,3,3,2,4,4", .expected = "src dimension 4, the pack, is 8"},
        {CB_NCHW44, false, "2,3,9,11,4", "5,3,3,2,4,8", .expected = "filter dimension 5, the pack, is 8"},
        {CB_NCHW88, true, "2,3,9,11,8", "3,2,1,3,2,8", .expected = "filter dimension 1 is 2"},
        {CB_NCHW44, false, "2,5,9,11", "5,3,2,5,4", .expected = "src has 5 channels"},
        {CB_NCHW4, false, "2,3,9,11,4", "6,3,3,2,4", .expected = "6 output channels"},
        {CB_NCHW, false, "2,6,9,11", "10,6,3,2", .expected = "bias dimension 1 is 9, not 10", .bias = "1,9,1,1"},
        {CB_NCHW, false, "2,6,9,11", "10,6,3,2", .expected = "bias dimension 0 is 1, not 2", .bias = "1,10,7,10"},
        {CB_NCHW, false, "2,6,9,11", "10,6,3,2", .expected = "bias has rank 1", .bias = "10"},
        {CB_NCHW, false, "2,6,9,11", "10,6,3,2", .expected = "z dimension 3 is 9, not 10", .z = "2,10,7,9"},
        {CB_NCHW1616, true, "1,1,1,1,16", "2147483647,2147483647,2147483647,1,1,16,16", .expected = "overflow"},
    };
    for (size_t i = 0; i < CB_COUNT(examples); i++) {
        cb_shape dst;
        assert_refused(deduce(&examples[i], &dst), CB_INVALID, examples[i].expected);
    }
}

/* What a report prints for a case must be what `deduce` accepts, with channels padded or not. */
TEST(the_shapes_of_a_case_deduce_its_dst)
{
    static const int64_t channels[][3] = {{1, 3, 7}, {1, 32, 16}, {1, 21, 5}, {2, 32, 64}, {4, 12, 20}, {20, 20, 20}};
    for (cb_format format = 0; format < CB_FORMAT_ANY; format++) {
        for (size_t i = 0; i < CB_COUNT(channels); i++) {
            cb_problem p = square_problem(channels[i][1], 9, channels[i][2], 3);
            p.groups = channels[i][0];
            p.stride_w = p.pad_top = 2;
            const cb_tensor src = cb_src_tensor(&p, format), dst = cb_dst_tensor(&p, format);
            const cb_shapes given = {.format = format,
                                     .grouped = p.groups > 1,
                                     .src = cb_tensor_shape(&src),
                                     .filter = cb_filter_shape(&p, format),
                                     .bias = cb_bias_shape(CB_BIAS_CHANNEL, &dst),
                                     .z = cb_tensor_shape(&dst)};
            cb_shape deduced;
            assert_ok(cb_deduce(&given, 2, &p, &deduced));
            assert_string_equal(cb_shape_to_text(&deduced).text, cb_shape_to_text(&given.z).text);
        }
    }
}

TEST(a_malformed_shape_is_refused)
{
    cb_shape shape;
    assert_refused(cb_shape_parse("--src-shape", "1,,3", 1, &shape), CB_INVALID, "--src-shape 1,,3");
    assert_refused(cb_shape_parse("--src-shape", "1,-2", 1, &shape), CB_INVALID, "at least 1");
    assert_refused(cb_shape_parse("--src-shape", "1,2,3,4,5,6,7,8,9", 1, &shape), CB_INVALID, "more than 8");
    assert_refused(cb_shape_parse("--src-shape", "4294967297", 1, &shape), CB_INVALID, "too large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_dst),
        cmocka_unit_test(a_refusal_names_the_dimension),
        cmocka_unit_test(the_shapes_of_a_case_deduce_its_dst),
        cmocka_unit_test(a_malformed_shape_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
