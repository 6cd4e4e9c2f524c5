/* The pass from sums to dst, compiled for each instruction set. */
#include "algos/cpu/epilogue/general.h"

typedef void columns_fn(const cb_epilogue *epilogue, const cb_buffers *buffers, const cb_sums *block, cb_range channels,
                        int across);

#define DEFINE_COLUMNS(name, dtype, lanes)                                                                             \
    static void name(const cb_epilogue *epilogue, const cb_buffers *buffers, const cb_sums *block, cb_range channels,  \
                     int across)                                                                                       \
    {                                                                                                                  \
        finish_columns(*epilogue, dtype, *buffers, block, channels, across, lanes);                                    \
    }
#define DEFINE_TYPE(dtype)                                                                                             \
    DEFINE_COLUMNS(whole_##dtype, dtype, VEC_LANES)                                                                    \
    DEFINE_COLUMNS(part_##dtype, dtype, block->channels % VEC_LANES)
#define LIST_TYPE(dtype) [dtype] = {whole_##dtype, part_##dtype},
#define EACH_TYPE(each) each(CB_F32) each(CB_F16) each(CB_BF16) each(CB_S8) each(CB_U8) each(CB_S32)
EACH_TYPE(DEFINE_TYPE)

static void finish_any(const cb_epilogue *e, const cb_buffers *buffers, const cb_sums *block)
{
    static const struct {
        columns_fn *whole, *part;
    } by_type[] = {EACH_TYPE(LIST_TYPE)};
    int64_t done = 0;
    UNROLL
    for (int across = TURN_VECTORS; across; across /= 2) {
        const int64_t end = block->channels & -(across * VEC_LANES);
        if (done < end)
            by_type[e->dst_dtype].whole(e, buffers, block, (cb_range){done, end}, across);
        done = end;
    }
    if (done < block->channels)
        by_type[e->dst_dtype].part(e, buffers, block, (cb_range){done, block->channels}, 1);
}

/* A column of the block, `across` vectors wide. */
VEC_INLINE void narrow_column(narrowing *n, cb_dtype dtype, const cb_epilogue *e, char *dst, cb_sums block, int64_t c,
                              int across)
{
    const int bytes = vec_elem_bytes(dtype), together = 4 / bytes / across, piece = across * VEC_LANES * bytes;
    const int64_t stride = block.sums_stride_elems, step = block.dst_stride_elems * bytes;
    const float *sums = (const float *)block.sums + c;
    take_scales(n, dtype, e, block.first_channel + c, across);
    dst += (block.dst_at + c) * bytes;
    int64_t left = block.pixels;
    for (; left >= together; left -= together, sums += together * stride, dst += together * step) {
        const vf packed = narrow(n, dtype, sums, stride, across, together);
        if (together == 1 || step == piece) {
            vf_store(dst, packed);
            continue;
        }
        UNROLL
        for (int i = 0; i < together; i++)
            vf_store_piece(dst + i * step, packed, i, piece);
    }
    for (; together > 1 && left; left--, sums += stride, dst += step)
        vf_store_piece(dst, narrow(n, dtype, sums, stride, across, 1), 0, piece);
}

VEC_INLINE void narrow_block(cb_dtype dtype, const cb_epilogue *e, const cb_buffers *buffers, cb_sums block)
{
    narrowing n = start_narrowing(dtype, e);
    int64_t c = 0;
    for (; is_requantised(dtype) && c + 4 * VEC_LANES <= block.channels; c += 4 * VEC_LANES)
        narrow_column(&n, dtype, e, buffers->dst, block, c, 4);
    for (; c + 2 * VEC_LANES <= block.channels; c += 2 * VEC_LANES)
        narrow_column(&n, dtype, e, buffers->dst, block, c, 2);
    for (; c + VEC_LANES <= block.channels; c += VEC_LANES)
        narrow_column(&n, dtype, e, buffers->dst, block, c, 1);
    if (c < block.channels) {
        block.sums = (const float *)block.sums + c;
        block.channels -= c;
        block.first_channel += c;
        block.dst_at += c;
        finish_any(e, buffers, &block);
    }
}

#define DEFINE_NARROWING(name, dtype)                                                                                  \
    static void name(const cb_epilogue *epilogue, const cb_buffers *buffers, const cb_sums *block)                     \
    {                                                                                                                  \
        narrow_block(dtype, epilogue, buffers, *block);                                                                \
    }
DEFINE_NARROWING(to_f16, CB_F16)
DEFINE_NARROWING(to_bf16, CB_BF16)
DEFINE_NARROWING(to_s8, CB_S8)
DEFINE_NARROWING(to_u8, CB_U8)

const cb_finishers VEC_NAME(cb_finish) = {
    .any = finish_any, .narrowing = {[CB_F16] = to_f16, [CB_BF16] = to_bf16, [CB_S8] = to_s8, [CB_U8] = to_u8}};
