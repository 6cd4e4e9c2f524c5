/* The new src of each timed run. */
#include "bench/check/data.h"
#include "bench/check/scramble.h"
#include "tests/support/unit.h"
#include <math.h>
#include <stdlib.h>

static void check_layout(const cb_problem *p, cb_format format, int parts)
{
    cb_data data;
    assert_ok(cb_data_create(&data, p, &(cb_check_options){.seed = 1}));
    const cb_tensor layout = cb_src_tensor(p, format), plain = cb_tensor_as(&layout, CB_NCHW);
    const size_t bytes = cb_tensor_bytes(&layout);
    char *scrambled = cb_alloc(bytes), *logical = cb_alloc(bytes), *repacked = cb_alloc(bytes);
    memcpy(scrambled, cb_data_input(&data, CB_SRC, &layout), bytes);
    for (int part = 0; part < parts; part++)
        cb_scramble(&layout, scrambled, 0x9e3779b97f4a7c15U, part, parts);

    cb_reorder(&layout, scrambled, &plain, logical);
    cb_reorder(&plain, logical, &layout, repacked);
    assert_memory_equal(scrambled, repacked, bytes); /* so the padding is still zero */
    int64_t unchanged = 0;
    for (int64_t i = 0; i < cb_src_elems(p); i++) {
        const double value = cb_load(p->dtype, logical, i);
        unchanged += value == cb_load(p->dtype, data.src, i);
        assert_true(cb_dtype_is_integer(p->dtype) || (fabs(value) >= 0.5 && fabs(value) < 2));
    }
    assert_in_range(unchanged, 0, cb_src_elems(p) / 50);
    free(scrambled);
    free(logical);
    free(repacked);
    cb_data_release(&data);
}

TEST(every_value_changes_and_no_padding_does)
{
    cb_problem p = square_problem(27, 7, 27, 3);
    p.n = 3;
    for (p.groups = 1; p.groups <= 27; p.groups *= 3)
        for (p.dtype = CB_F32; p.dtype <= CB_U8; p.dtype++)
            for (cb_format format = CB_NCHW; format < CB_FORMAT_ANY; format++)
                check_layout(&p, format, 1 + (int)format);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_value_changes_and_no_padding_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
