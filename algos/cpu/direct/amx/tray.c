#include "algos/cpu/direct/amx/tray.h"

#include "algos/cpu/epilogue/general.h"

VEC_INLINE void prefetch_turn(const void *array, cb_dtype dtype, const turn_walk *w, int64_t at)
{
    UNROLL
    for (int i = 0; i < TURN_VECTORS; i++)
        __builtin_prefetch((const char *)array + (at + w->vectors[i].dst) * vec_elem_bytes(dtype), 0, 2);
}

VEC_INLINE void finish_kept_rows(cb_tray_walk *walk, const cb_amx_args *a, int64_t turns, cb_dtype dtype,
                                 bool are_whole)
{
    const int64_t lane = walk->lane, channel = walk->tray->label.channel + lane, stride = a->dst_stride_elems;
    const int64_t at = a->dst_at + channel, end = cb_min(walk->next + turns * TURN_VECTORS, walk->kept);
    const bool starts_line = lane * vec_elem_bytes(dtype) % CB_ALIGNMENT == 0;
    const int64_t ahead =
        a->layout->prefetches_image && starts_line ? 2 * a->layout->rows * a->layout->pixel_step * stride : 0;
    const vf bias = vf_load(a->layout->bias + channel);
    const cb_epilogue epilogue = *a->epilogue;
    const cb_buffers buffers = *a->buffers;
    const cb_tray *tray = walk->tray;
    turn_walk w = {.lanes = are_whole ? VEC_LANES : (walk->lanes - lane) % VEC_LANES};
    for (int64_t next = walk->next; next < end; next += TURN_VECTORS) {
        vf x[TURN_VECTORS];
        UNROLL
        for (int i = 0; i < TURN_VECTORS; i++) {
            const vf sums = vf_load(tray->sums[walk->rows[next + i]] + lane);
            x[i] = dtype == CB_F32 || dtype == CB_BF16 ? sums + bias : (vf)((vu)sums + (vu)bias);
            w.vectors[i].dst = walk->pixels[next + i] * stride;
        }
        if (ahead)
            prefetch_turn(buffers.dst, dtype, &w, at + ahead);
        if (ahead && buffers.z)
            prefetch_turn(buffers.z, dtype, &w, at + ahead);
        finish_turn(&epilogue, dtype, &buffers, &w, at, channel, x);
    }
    walk->next = end < walk->kept ? end : 0;
    walk->lane += end < walk->kept ? 0 : VEC_LANES;
}

#define DEFINE_WALK(dtype)                                                                                             \
    static void walk_##dtype(cb_tray_walk *walk, const cb_amx_args *args, int64_t turns)                               \
    {                                                                                                                  \
        if (walk->lanes - walk->lane >= VEC_LANES)                                                                     \
            finish_kept_rows(walk, args, turns, dtype, true);                                                          \
        else                                                                                                           \
            finish_kept_rows(walk, args, turns, dtype, false);                                                         \
    }
#define LIST_WALK(dtype) [dtype] = walk_##dtype,
#define EACH_TYPE(each) each(CB_F32) each(CB_BF16) each(CB_S8) each(CB_U8) each(CB_S32)
EACH_TYPE(DEFINE_WALK)

void cb_tray_walk_start(cb_tray_walk *walk, const cb_amx_args *a, const cb_tray *tray)
{
    static void (*const walks[])(cb_tray_walk *, const cb_amx_args *, int64_t) = {EACH_TYPE(LIST_WALK)};
    const vi lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const __m512i first = _mm512_set1_epi32((int32_t)a->pixels.begin), end = _mm512_set1_epi32((int32_t)a->pixels.end);
    int64_t kept = 0;
    for (int row = 0; row < tray->label.rows; row += VEC_LANES) {
        const __m512i pixels = _mm512_loadu_si512(tray->label.pixels + row);
        const __mmask16 keeps = _mm512_mask_cmplt_epi32_mask(_mm512_cmpge_epi32_mask(pixels, first), pixels, end);
        _mm512_storeu_si512(walk->rows + kept, _mm512_maskz_compress_epi32(keeps, (__m512i)(lanes + row)));
        _mm512_storeu_si512(walk->pixels + kept, _mm512_maskz_compress_epi32(keeps, pixels));
        kept += __builtin_popcount(keeps);
    }
    for (int64_t i = kept; i % TURN_VECTORS; i++) {
        walk->rows[i] = walk->rows[i - 1];
        walk->pixels[i] = walk->pixels[i - 1];
    }
    walk->kept = kept;
    walk->next = walk->lane = 0;
    walk->lanes = kept ? cb_amx_panel_lanes(a, tray->label.channel) : 0;
    walk->tray = tray;
    walk->finish = walks[a->epilogue->dst_dtype];
}
