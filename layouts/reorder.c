/* Copies between formats, in blocks that stay in L1. */
#include "layouts/tensor.h"

#include <string.h>

/* 16 channels fill a cache line of f32, and 64 pixels of them stay in L1 whatever the strides. */
enum { BLOCK_CHANNELS = 16, BLOCK_PIXELS = 64, QUAD = 4 };

typedef uint32_t quad __attribute__((vector_size(16), aligned(4), may_alias));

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

static inline void transpose(quad rows[QUAD])
{
    const quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    const quad ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    const quad cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    rows[0] = (quad){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    rows[1] = (quad){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    rows[2] = (quad){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    rows[3] = (quad){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

/* Moves 4 x 4 squares of 32-bit elements if both sides allow it. Returns the first pixel that is left. */
static int64_t copy_squares(const side *from, const uint32_t *source, const side *to, uint32_t *target, int64_t c,
                            int64_t pixel, int64_t end)
{
    const int64_t *in = from->offsets + c, *out = to->offsets + c;
    const int64_t in_stride = from->pixel_stride, out_stride = to->pixel_stride;
    const bool in_planar = in_stride == 1, out_planar = out_stride == 1;
    if ((!in_planar && in[3] != in[0] + 3) || (!out_planar && out[3] != out[0] + 3))
        return pixel;
    for (; pixel + QUAD <= end; pixel += QUAD) {
        quad rows[QUAD];
        for (int i = 0; i < QUAD; i++)
            rows[i] = *(const quad *)(source + (in_planar ? in[i] + pixel : in[0] + (pixel + i) * in_stride));
        if (in_planar != out_planar)
            transpose(rows);
        for (int i = 0; i < QUAD; i++)
            *(quad *)(target + (out_planar ? out[i] + pixel : out[0] + (pixel + i) * out_stride)) = rows[i];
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

static inline void copy_block(const side *from, const void *source, const side *to, void *target, int64_t channels,
                              int64_t begin, int64_t end, int64_t bytes)
{
    if (from->pixel_stride > 1 && to->pixel_stride > 1 && is_in_quads(from, channels, bytes) &&
        is_in_quads(to, channels, bytes)) {
        copy_quads(*from, source, *to, target, begin, end, bytes);
        return;
    }
    for (int64_t first = 0; first < channels; first += QUAD) {
        const bool square = bytes == sizeof(uint32_t) && first + QUAD <= channels;
        const int64_t rest = square ? copy_squares(from, source, to, target, first, begin, end) : begin;
        for (int64_t c = first; c < cb_min(first + QUAD, channels); c++) {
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

void cb_reorder_part(const cb_tensor *from, const void *source, const cb_tensor *to, void *target, int part, int parts)
{
    enum { STRIP_PIXELS = 512 }; /* all channels of a strip are moved before the next, so nhwc is walked once */
    const int64_t pixels = from->h * from->w;
    const cb_range share = cb_share(from->n * pixels, part, parts);
    for (int64_t at = share.begin; at < share.end;) {
        const int64_t begin = at % pixels, count = cb_min(cb_min(STRIP_PIXELS, pixels - begin), share.end - at);
        reorder_pixels(from, source, to, target, at / pixels, begin, begin + count);
        at += count;
    }
}

void cb_reorder(const cb_tensor *from, const void *source, const cb_tensor *to, void *target)
{
    cb_reorder_part(from, source, to, target, 0, 1);
}
