#include "algos/im2col/finish.h"

#include <math.h>

static void finish(const cb_finish_block *b)
{
    for (int64_t row = 0; row < b->rows; row++) {
        const int64_t at = row * b->stride_elems;
        for (int64_t i = 0; i < b->columns; i++) {
            float x = b->dst[at + i] + (b->row_bias ? b->row_bias[row] : 0) + (b->column_bias ? b->column_bias[i] : 0);
            x += (b->full_bias ? b->full_bias[at + i] : 0) + (b->z ? b->z[at + i] : 0);
            const float positive = x > 0 ? x : 0;
            b->dst[at + i] = b->act == CB_ACT_RELU       ? positive
                             : b->act == CB_ACT_IDENTITY ? x
                             : b->act == CB_ACT_RELU6    ? fminf(positive, 6)
                             : b->act == CB_ACT_SIGMOID  ? 1 / (1 + expf(-x))
                                                         : x * fminf(fmaxf(x + 3, 0), 6) / 6;
        }
    }
}

cb_finish_fn *cb_finish_for(cb_isa isa)
{
    (void)isa;
    return finish;
}
