#include "algos/cpu/im2col/finish.h"

#include "algos/cpu/epilogue/activation.h"

VEC_INLINE void finish_vector(const cb_finish_block *b, vf row_bias, int64_t at, int64_t column, int64_t count)
{
    vf x = vf_load_part_as(CB_F32, b->dst, at, count) + row_bias;
    if (b->column_bias)
        x += vf_load_part_as(CB_F32, b->column_bias, column, count);
    if (b->full_bias)
        x += vf_load_part_as(CB_F32, b->full_bias, at, count);
    if (b->z && !b->z_after)
        x += vf_load_part_as(CB_F32, b->z, at, count);
    vf_activate_all(b->act, b->act_alpha, false, &x, 1);
    if (b->z && b->z_after)
        x += vf_load_part_as(CB_F32, b->z, at, count);
    vf_store_part_as(CB_F32, b->dst, at, count, x);
}

void VEC_NAME(cb_finish_in_place)(const cb_finish_block *block)
{
    const cb_finish_block b = *block; /* a copy, which stores to dst cannot alias */
    const int64_t whole = b.columns / VEC_LANES * VEC_LANES;
    for (int64_t row = 0, at = 0; row < b.rows; row++, at += b.stride_elems) {
        const vf row_bias = vf_splat(b.row_bias ? b.row_bias[row] : 0);
        for (int64_t column = 0; column < whole; column += VEC_LANES)
            finish_vector(&b, row_bias, at + column, column, VEC_LANES);
        if (whole < b.columns)
            finish_vector(&b, row_bias, at + whole, whole, b.columns % VEC_LANES);
    }
}
