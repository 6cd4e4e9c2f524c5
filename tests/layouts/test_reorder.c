#include "tests/support/unit.h"

#include "layouts/tensor.h"
#include <stdlib.h>

enum { POISON = 0xee };

static const int64_t packs[] = {
    [CB_NCHW] = 1, [CB_NHWC] = 1, [CB_NCHW44] = 4, [CB_NCHW88] = 8, [CB_NCHW1616] = 16, [CB_NCHW4] = 4};

/* Walks memory in order and works out what belongs at each place: the inverse of what tensor.c computes. */
static unsigned char *expected_image(const cb_tensor *t, size_t *bytes)
{
    const int64_t inner = t->format == CB_NHWC ? t->c : packs[t->format], size = cb_dtype_bytes(t->dtype);
    int64_t group_places = t->group_channels;
    while (group_places % packs[t->format])
        group_places++;
    const int64_t places = t->c / t->group_channels * group_places, pixels = t->h * t->w;
    *bytes = t->n * places * pixels * size;
    unsigned char *image = calloc(*bytes, 1);
    for (int64_t at = 0; at < t->n * places * pixels; at++) {
        const int64_t n = at / (places * pixels), pixel = at / inner % pixels;
        const int64_t place = at % (places * pixels) / (inner * pixels) * inner + at % inner;
        const int64_t c = place / group_places * t->group_channels + place % group_places;
        const uint32_t value = (uint32_t)((n * t->c + c) * pixels + pixel + 1) * 2654435761U;
        if (place % group_places < t->group_channels)
            memcpy(image + at * size, &value, size);
    }
    return image;
}

static void assert_reorders(const cb_tensor *from, const cb_tensor *to, int parts)
{
    size_t source_bytes, target_bytes;
    unsigned char *source = expected_image(from, &source_bytes), *expected = expected_image(to, &target_bytes);
    assert_int_equal(cb_tensor_bytes(to), target_bytes);
    unsigned char *target = memset(malloc(target_bytes + 1), POISON, target_bytes + 1);
    for (int part = 0; part < parts; part++)
        cb_reorder_part(from, source, to, target, part, parts);
    const bool is_right = !memcmp(target, expected, target_bytes) && target[target_bytes] == POISON;
    const bool is_same = source_bytes == target_bytes && !memcmp(source, expected, source_bytes);
    free(source);
    free(expected);
    free(target);
    if (!is_right || cb_tensor_same_layout(from, to) != is_same)
        fail_msg("%s from %s to %s, c %d in groups of %d, %d pixels, %d parts", cb_dtype_names[to->dtype],
                 cb_format_names[from->format], cb_format_names[to->format], (int)to->c, (int)from->group_channels,
                 (int)(to->h * to->w), parts);
}

static void assert_all_formats_reorder(cb_tensor shape, int parts)
{
    static const cb_dtype sizes[] = {CB_F32, CB_F16, CB_U8};
    for (size_t i = 0; i < CB_COUNT(sizes); i++) {
        shape.dtype = sizes[i];
        for (shape.format = 0; shape.format < CB_FORMAT_ANY; shape.format++) {
            for (cb_format format = 0; format < CB_FORMAT_ANY; format++) {
                const cb_tensor other = cb_tensor_as(&shape, format);
                assert_reorders(&shape, &other, parts);
                assert_reorders(&other, &shape, parts);
            }
        }
    }
}

TEST(channels_on_either_side_of_each_pack)
{
    static const int64_t channels[] = {1, 3, 4, 5, 8, 15, 16, 17, 36};
    for (size_t i = 0; i < CB_COUNT(channels); i++)
        assert_all_formats_reorder((cb_tensor){.n = 2, .c = channels[i], .h = 3, .w = 3, .group_channels = channels[i]},
                                   1);
}

TEST(pixels_on_either_side_of_each_block)
{
    static const int64_t pixels[] = {1, 3, 4, 63, 64, 65, 513};
    for (size_t i = 0; i < CB_COUNT(pixels); i++)
        assert_all_formats_reorder((cb_tensor){.n = 2, .c = 20, .h = 1, .w = pixels[i], .group_channels = 20}, 1);
}

TEST(each_group_is_padded_apart)
{
    for (int64_t channels = 1; channels <= 18; channels++)
        assert_all_formats_reorder((cb_tensor){.n = 2, .c = 5 * channels, .h = 2, .w = 3, .group_channels = channels},
                                   1);
}

TEST(shares_cover_the_whole)
{
    assert_all_formats_reorder((cb_tensor){.n = 2, .c = 18, .h = 5, .w = 7, .group_channels = 6}, 3);
    assert_all_formats_reorder((cb_tensor){.n = 1, .c = 5, .h = 1, .w = 2, .group_channels = 5}, 7);
}

TEST(offsets_beyond_32_bits_are_exact)
{
    const cb_tensor t = {.format = CB_NCHW88, .n = 4, .c = 16, .h = 1 << 16, .w = 1 << 16, .group_channels = 16};
    assert_int_equal(cb_tensor_offset(&t, 3, 9, 1, 2), (7LL << 35) + (1 << 19) + 17);
    assert_int_equal(cb_tensor_bytes(&t), 1LL << 40);
}

TEST(only_a_first_layer_has_a_plain_src)
{
    cb_problem p = square_problem(3, 8, 6, 3);
    assert_int_equal(cb_src_tensor(&p, CB_NCHW44).format, CB_NCHW);
    assert_int_equal(cb_dst_tensor(&p, CB_NCHW44).format, CB_NCHW44);
    assert_int_equal(cb_src_tensor(&p, CB_NCHW4).format, CB_NCHW4);
    p.groups = 3;
    assert_int_equal(cb_src_tensor(&p, CB_NCHW44).format, CB_NCHW44);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_on_either_side_of_each_pack), cmocka_unit_test(pixels_on_either_side_of_each_block),
        cmocka_unit_test(each_group_is_padded_apart),           cmocka_unit_test(shares_cover_the_whole),
        cmocka_unit_test(offsets_beyond_32_bits_are_exact),     cmocka_unit_test(only_a_first_layer_has_a_plain_src),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
