#include "bench/check/scramble.h"

#include <string.h>

enum { LINE_WORDS = CB_ALIGNMENT / sizeof(uint32_t) };

typedef uint32_t __attribute__((may_alias)) word;

/* The bits that may change, in each word of a cache line. */
typedef struct {
    uint32_t words[LINE_WORDS];
} line_mask;

static uint32_t free_bits(cb_dtype dtype)
{
    return dtype == CB_F32 ? 0x807fffff : dtype == CB_F16 ? 0x83ff83ff : dtype == CB_BF16 ? 0x807f807f : UINT32_MAX;
}

/* For packs of `pack` channels, of which the first `channels` are real. */
static line_mask mask_for(cb_dtype dtype, int64_t channels, int64_t pack)
{
    line_mask mask;
    for (int i = 0; i < LINE_WORDS; i++)
        mask.words[i] = free_bits(dtype);
    const size_t bytes = cb_dtype_bytes(dtype);
    for (size_t at = 0; channels < pack && at < sizeof mask; at += pack * bytes)
        memset((char *)&mask + at + channels * bytes, 0, (pack - channels) * bytes);
    return mask;
}

/* The bits come from an arithmetic sequence, which costs one vector addition and no table in the cache. */
static void scramble_words(word *words, cb_range range, const line_mask *mask, uint64_t key)
{
    const uint32_t step = (uint32_t)(key >> 32) | 1;
    uint32_t bits[LINE_WORDS], allowed[LINE_WORDS];
    for (int i = 0; i < LINE_WORDS; i++) {
        bits[i] = (uint32_t)key + (uint32_t)(range.begin + i) * step;
        allowed[i] = mask->words[(range.begin + i) % LINE_WORDS];
    }
    int64_t at = range.begin;
    for (; at + LINE_WORDS <= range.end; at += LINE_WORDS) {
        for (int i = 0; i < LINE_WORDS; i++) {
            words[at + i] ^= bits[i] & allowed[i];
            bits[i] += LINE_WORDS * step;
        }
    }
    for (int i = 0; at + i < range.end; i++)
        words[at + i] ^= bits[i] & allowed[i];
}

static cb_range overlap(cb_range range, int64_t begin, int64_t end)
{
    return (cb_range){cb_max(range.begin, begin), cb_min(range.end, end)};
}

void cb_scramble(const cb_tensor *layout, void *values, uint64_t key, int part, int parts)
{
    const int64_t bytes = (int64_t)cb_tensor_bytes(layout), words = bytes / (int64_t)sizeof(word);
    const int64_t pack = cb_format_pack(layout->format), last_channels = layout->group_channels % pack;
    const cb_range lines = cb_share(cb_div_up(words, LINE_WORDS), part, parts);
    const cb_range own = {lines.begin * LINE_WORDS, cb_min(lines.end * LINE_WORDS, words)};
    const line_mask whole = mask_for(layout->dtype, pack, pack);
    for (int64_t at = words * (int64_t)sizeof(word); part == 0 && at < bytes; at++)
        ((unsigned char *)values)[at] ^= (key & whole.words[0]) >> 8 * (at % sizeof(word));
    if (last_channels == 0) {
        scramble_words(values, own, &whole, key);
        return;
    }

    const line_mask padded = mask_for(layout->dtype, last_channels, pack);
    const int64_t pack_words =
        pack * layout->h * layout->w * (int64_t)cb_dtype_bytes(layout->dtype) / (int)sizeof(word);
    const int64_t group_words = cb_div_up(layout->group_channels, pack) * pack_words;
    for (int64_t group = own.begin - own.begin % group_words; group < own.end; group += group_words) {
        const int64_t last_pack = group + group_words - pack_words;
        scramble_words(values, overlap(own, group, last_pack), &whole, key);
        scramble_words(values, overlap(own, last_pack, group + group_words), &padded, key);
    }
}

void cb_flip_element(cb_dtype dtype, void *values, int64_t offset)
{
    const size_t bytes = cb_dtype_bytes(dtype);
    ((unsigned char *)values)[(offset + 1) * bytes - 1] ^= 0x80; /* little-endian: the top bit */
}
