#include "tests/support/unit.h"

#include <math.h>

static uint16_t bits_of(cb_dtype dtype, double value)
{
    uint16_t bits = 0;
    cb_store(dtype, &bits, 0, value);
    return bits;
}

static double stored(cb_dtype dtype, double value)
{
    int32_t cell = 0;
    cb_store(dtype, &cell, 0, value);
    return cb_load(dtype, &cell, 0);
}

TEST(halves_have_their_standard_bits)
{
    static const struct {
        double value;
        cb_dtype dtype;
        uint16_t bits;
    } known[] = {
        {1, CB_F16, 0x3c00},         {-2, CB_F16, 0xc000},         {65504, CB_F16, 0x7bff},
        {0x1p-14, CB_F16, 0x0400},   {0x1p-24, CB_F16, 0x0001},    {-0.0, CB_F16, 0x8000},
        {INFINITY, CB_F16, 0x7c00},  {1, CB_BF16, 0x3f80},         {-3.140625, CB_BF16, 0xc049},
        {0x1p-133, CB_BF16, 0x0001}, {-INFINITY, CB_BF16, 0xff80},
    };
    for (size_t i = 0; i < CB_COUNT(known); i++) {
        assert_int_equal(bits_of(known[i].dtype, known[i].value), known[i].bits);
        assert_true(cb_load(known[i].dtype, &known[i].bits, 0) == known[i].value);
    }
}

TEST(bf16_is_the_top_half_of_a_float)
{
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        const union {
            uint32_t bits;
            float value;
        } whole = {.bits = bits << 16};
        const double loaded = cb_load(CB_BF16, &(uint16_t){bits}, 0);
        assert_true(isnan(whole.value) ? isnan(loaded) : loaded == whole.value);
    }
}

/* Between every two neighbours, subnormal ones too. */
static void assert_rounds_to_nearest_even(cb_dtype dtype, uint16_t infinity_bits)
{
    for (uint16_t low = 0, high = 1; high < infinity_bits; low++, high++) {
        const double below = cb_load(dtype, &low, 0), middle = (below + cb_load(dtype, &high, 0)) / 2;
        assert_int_equal(bits_of(dtype, below), low);
        assert_int_equal(bits_of(dtype, nextafter(middle, 0)), low);
        assert_int_equal(bits_of(dtype, middle), low % 2 ? high : low);
        assert_int_equal(bits_of(dtype, nextafter(middle, INFINITY)), high);
        assert_int_equal(bits_of(dtype, -middle), 0x8000 | (low % 2 ? high : low));
    }
}

TEST(halves_round_to_nearest_even)
{
    assert_rounds_to_nearest_even(CB_F16, 0x7c00);
    assert_rounds_to_nearest_even(CB_BF16, 0x7f80);
}

TEST(halves_overflow_to_infinity_and_keep_nan)
{
    assert_true(stored(CB_F16, 65519.9) == 65504);
    assert_true(stored(CB_F16, 65520) == INFINITY);
    assert_true(stored(CB_BF16, -1e39) == -INFINITY);
    assert_true(stored(CB_F16, 1e-300) == 0);
    assert_true(isnan(stored(CB_F16, NAN)));
    assert_true(isnan(stored(CB_BF16, NAN)));
}

TEST(integers_round_to_even_and_saturate)
{
    static const struct {
        cb_dtype dtype;
        double value, expected;
    } known[] = {
        {CB_S8, 0.5, 0},     {CB_S8, 1.5, 2},           {CB_S8, -2.5, -2},          {CB_S8, 127.5, 127},
        {CB_S8, -1e9, -128}, {CB_U8, -0.6, 0},          {CB_U8, 254.5, 254},        {CB_U8, 256, 255},
        {CB_S32, 2.5, 2},    {CB_S32, 1e10, INT32_MAX}, {CB_S32, -1e10, INT32_MIN}, {CB_S32, 16777217, 16777217},
    };
    for (size_t i = 0; i < CB_COUNT(known); i++)
        assert_int_equal((int64_t)stored(known[i].dtype, known[i].value), (int64_t)known[i].expected);
}

TEST(a_store_touches_one_element)
{
    for (cb_dtype dtype = CB_F32; dtype <= CB_S32; dtype++) {
        int32_t array[3] = {0};
        cb_store(dtype, array, 1, 100);
        assert_true(cb_load(dtype, array, 0) == 0 && cb_load(dtype, array, 2) == 0);
        assert_true(cb_load(dtype, (char *)array + cb_dtype_bytes(dtype), 0) == 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_have_their_standard_bits),
        cmocka_unit_test(bf16_is_the_top_half_of_a_float),
        cmocka_unit_test(halves_round_to_nearest_even),
        cmocka_unit_test(halves_overflow_to_infinity_and_keep_nan),
        cmocka_unit_test(integers_round_to_even_and_saturate),
        cmocka_unit_test(a_store_touches_one_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
