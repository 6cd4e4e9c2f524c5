/* Copies between formats, in blocks that stay in L1. */
#include "layouts/tensor.h"

#include <string.h>

/* 16 channels fill a cache line of f32, and 64 pixels of them stay in L1 whatever the strides. */
enum { BLOCK_CHANNELS = 16, BLOCK_PIXELS = 64 };

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef uint32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

/* One side of a block: where each channel's first pixel is, and the step to the next pixel, in elements. */
typedef struct {
    int64_t offsets[BLOCK_CHANNELS], pixel_stride;
} side;

static side side_of(const cb_tensor *tensor, int64_t n, int64_t first_channel, int64_t channels)
{
    side result = {.pixel_stride = cb_tensor_pixel_stride(tensor)};
    const int64_t image = cb_tensor_offset(tensor, n, 0, 0, 0);
    for (int64_t c = 0; c < channels; c++)
        result.offsets[c] = image + cb_tensor_channel_offset(tensor, first_channel + c);
    return result;
}

#ifdef __clang__
#define SHUFFLE(type, a, b, ...) (quad) __builtin_shufflevector((type)(a), (type)(b), __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) (quad) __builtin_shuffle((type)(a), (type)(b), (type){__VA_ARGS__})
#endif

/* So many elements from `first` of two vectors of `size`, in turn. */
#define ZIP_2(first, size) (first), (first) + (size), (first) + 1, (first) + 1 + (size)
#define ZIP_4(first, size) ZIP_2(first, size), ZIP_2((first) + 2, size)
#define ZIP_8(first, size) ZIP_4(first, size), ZIP_4((first) + 4, size)

INLINE quad zip(quad a, quad b, bool takes_high_halves, int64_t bytes)
{
    typedef uint16_t halves __attribute__((vector_size(sizeof(quad))));
    typedef uint8_t octets __attribute__((vector_size(sizeof(quad))));
    if (bytes == 4)
        return takes_high_halves ? SHUFFLE(quad, a, b, ZIP_2(2, 4)) : SHUFFLE(quad, a, b, ZIP_2(0, 4));
    if (bytes == 2)
        return takes_high_halves ? SHUFFLE(halves, a, b, ZIP_4(4, 8)) : SHUFFLE(halves, a, b, ZIP_4(0, 8));
    return takes_high_halves ? SHUFFLE(octets, a, b, ZIP_8(8, 16)) : SHUFFLE(octets, a, b, ZIP_8(0, 16));
}

/* Each round moves one bit of an element's row to its column. */
INLINE void transpose(quad *rows, int64_t bytes)
{
    const int size = (int)(sizeof(quad) / bytes);
    UNROLL
    for (int round = 0; round < __builtin_ctz(size); round++) {
        quad zipped[sizeof(quad)];
        UNROLL
        for (int i = 0; i < size; i++)
            zipped[i] = zip(rows[i / 2], rows[(i + size) / 2], i % 2, bytes);
        UNROLL
        for (int i = 0; i < size; i++)
            rows[i] = zipped[i];
    }
}

/* Moves squares whose sides fill a quad, if both layouts allow it. Returns the first pixel that is left. */
INLINE int64_t copy_squares(const side *from, const char *source, const side *to, char *target, int64_t c,
                            int64_t pixel, int64_t end, int64_t bytes)
{
    const int64_t *in = from->offsets + c, *out = to->offsets + c, size = (int64_t)sizeof(quad) / bytes;
    const int64_t in_stride = from->pixel_stride, out_stride = to->pixel_stride;
    const bool in_planar = in_stride == 1, out_planar = out_stride == 1;
    if ((!in_planar && in[size - 1] != in[0] + size - 1) || (!out_planar && out[size - 1] != out[0] + size - 1))
        return pixel;
    const int64_t in_step = (in_planar ? in[1] - in[0] : in_stride) * bytes;
    const int64_t out_step = (out_planar ? out[1] - out[0] : out_stride) * bytes;
    for (; pixel + size <= end; pixel += size) {
        quad rows[sizeof(quad)];
        UNROLL
        for (int i = 0; i < size; i++)
            rows[i] = *(const quad *)(source + (in[0] + pixel * in_stride) * bytes + i * in_step);
        if (in_planar != out_planar)
            transpose(rows, bytes);
        UNROLL
        for (int i = 0; i < size; i++)
            *(quad *)(target + (out[0] + pixel * out_stride) * bytes + i * out_step) = rows[i];
    }
    return pixel;
}

/* Whether each 16 bytes of the block's channels lie together. */
static bool is_in_quads(const side *s, int64_t channels, int64_t bytes)
{
    const int64_t step = (int64_t)sizeof(quad) / bytes;
    bool together = channels == BLOCK_CHANNELS;
    for (int64_t c = 0; together && c < channels; c += step)
        together = s->offsets[c + step - 1] == s->offsets[c] + step - 1;
    return together;
}

/* Pixel by pixel, so that each cache line is met once. */
static inline void copy_quads(side from, const char *source, side to, char *target, int64_t begin, int64_t end,
                              int64_t bytes)
{
    for (int64_t pixel = begin; pixel < end; pixel++)
        for (int64_t c = 0; c < BLOCK_CHANNELS; c += (int64_t)sizeof(quad) / bytes)
            memcpy(target + (to.offsets[c] + pixel * to.pixel_stride) * bytes,
                   source + (from.offsets[c] + pixel * from.pixel_stride) * bytes, sizeof(quad));
}

INLINE void copy_block(const side *from, const void *source, const side *to, void *target, int64_t channels,
                       int64_t begin, int64_t end, int64_t bytes)
{
    if (from->pixel_stride > 1 && to->pixel_stride > 1 && is_in_quads(from, channels, bytes) &&
        is_in_quads(to, channels, bytes)) {
        copy_quads(*from, source, *to, target, begin, end, bytes);
        return;
    }
    const int64_t size = (int64_t)sizeof(quad) / bytes;
    for (int64_t first = 0; first < channels; first += size) {
        const int64_t rest =
            first + size <= channels ? copy_squares(from, source, to, target, first, begin, end, bytes) : begin;
        for (int64_t c = first; c < cb_min(first + size, channels); c++) {
            const int64_t in_step = from->pixel_stride * bytes, out_step = to->pixel_stride * bytes;
            const char *in = (const char *)source + from->offsets[c] * bytes;
            char *out = (char *)target + to->offsets[c] * bytes;
#pragma GCC unroll 4
            for (int64_t pixel = rest; pixel < end; pixel++)
                memcpy(out + pixel * out_step, in + pixel * in_step, bytes);
        }
    }
}

static void zero_padding(const cb_tensor *tensor, void *data, int64_t n, int64_t begin, int64_t end)
{
    const int64_t pack = cb_format_pack(tensor->format), bytes = (int64_t)cb_dtype_bytes(tensor->dtype);
    const int64_t spare = cb_round_up(tensor->group_channels, pack) - tensor->group_channels;
    for (int64_t last = tensor->group_channels - 1; spare && last < tensor->c; last += tensor->group_channels) {
        char *padding = (char *)data + (cb_tensor_offset(tensor, n, last, 0, 0) + 1) * bytes;
        for (int64_t pixel = begin; pixel < end; pixel++)
            memset(padding + pixel * pack * bytes, 0, spare * bytes);
    }
}

static void reorder_pixels(const cb_tensor *from, const void *source, const cb_tensor *to, void *target, int64_t n,
                           int64_t begin, int64_t end)
{
    const size_t bytes = cb_dtype_bytes(from->dtype);
    for (int64_t c = 0; c < from->c; c += BLOCK_CHANNELS) {
        const int64_t channels = cb_min(BLOCK_CHANNELS, from->c - c);
        const side in = side_of(from, n, c, channels), out = side_of(to, n, c, channels);
        for (int64_t first = begin; first < end; first += BLOCK_PIXELS) {
            const int64_t last = cb_min(first + BLOCK_PIXELS, end);
            if (bytes == 4) /* a constant size turns each memcpy into a move */
                copy_block(&in, source, &out, target, channels, first, last, 4);
            else if (bytes == 2)
                copy_block(&in, source, &out, target, channels, first, last, 2);
            else
                copy_block(&in, source, &out, target, channels, first, last, 1);
        }
    }
    zero_padding(to, target, n, begin, end);
}

/* Between nhwc and a blocked format whose packs follow each other without gaps. */
static bool trades_whole_packs(const cb_tensor *nhwc, const cb_tensor *blocked)
{
    const int64_t pack = cb_format_pack(blocked->format);
    return nhwc->format == CB_NHWC && pack > 1 && pack * cb_dtype_bytes(blocked->dtype) % sizeof(quad) == 0 &&
           (blocked->group_channels == blocked->c || blocked->group_channels % pack == 0);
}

/* All channels of a few pixels at a time: in nhwc, more pixels would often lie in the same set of L1. */
static void move_packs(const cb_tensor *from, const char *source, const cb_tensor *to, char *target, int64_t n,
                       int64_t begin, int64_t end)
{
    enum { PIXELS = 8 };
    const int64_t bytes = (int64_t)cb_dtype_bytes(from->dtype), channel_bytes = from->c * bytes;
    const int64_t pack_bytes = cb_format_pack(from->format == CB_NHWC ? to->format : from->format) * bytes;
    const int64_t in_step = cb_tensor_pixel_stride(from) * bytes, out_step = cb_tensor_pixel_stride(to) * bytes;
    const int64_t in_pack_step = pack_bytes * (from->format == CB_NHWC ? 1 : from->h * from->w);
    const int64_t out_pack_step = pack_bytes * (to->format == CB_NHWC ? 1 : to->h * to->w);
    for (int64_t first = begin; first < end; first += PIXELS) {
        const int64_t pixels = cb_min(PIXELS, end - first);
        const char *in = source + cb_tensor_offset(from, n, 0, 0, 0) * bytes + first * in_step;
        char *out = target + cb_tensor_offset(to, n, 0, 0, 0) * bytes + first * out_step;
        int64_t left = channel_bytes;
        for (; left >= pack_bytes; left -= pack_bytes, in += in_pack_step, out += out_pack_step)
            for (int64_t pixel = 0; pixel < pixels; pixel++)
                for (int64_t at = 0; at < pack_bytes; at += sizeof(quad))
                    *(quad *)(out + pixel * out_step + at) = *(const quad *)(in + pixel * in_step + at);
        for (int64_t pixel = 0; left && pixel < pixels; pixel++)
            memcpy(out + pixel * out_step, in + pixel * in_step, left);
    }
    zero_padding(to, target, n, begin, end);
}

void cb_reorder_part(const cb_tensor *from, const void *source, const cb_tensor *to, void *target, int part, int parts)
{
    enum { STRIP_PIXELS = 512 }; /* all channels of a strip are moved before the next, so nhwc is walked once */
    const int64_t pixels = from->h * from->w;
    const cb_range share = cb_share(from->n * pixels, part, parts);
    for (int64_t at = share.begin; at < share.end;) {
        const int64_t begin = at % pixels, count = cb_min(cb_min(STRIP_PIXELS, pixels - begin), share.end - at);
        if (trades_whole_packs(from, to) || trades_whole_packs(to, from))
            move_packs(from, source, to, target, at / pixels, begin, begin + count);
        else
            reorder_pixels(from, source, to, target, at / pixels, begin, begin + count);
        at += count;
    }
}

void cb_reorder(const cb_tensor *from, const void *source, const cb_tensor *to, void *target)
{
    cb_reorder_part(from, source, to, target, 0, 1);
}
