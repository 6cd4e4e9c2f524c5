/* From the AMX kernel's sums to dst. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_DRAIN_H
#define CB_ALGOS_CPU_DIRECT_AMX_DRAIN_H

#include "algos/cpu/direct/amx/tray.h"
#include "algos/cpu/epilogue/narrowing.h"

/* Where each row of a tray goes. Those that are not kept go to `dropped`, which saves a test on each row. */
typedef struct {
    _Alignas(CB_ALIGNMENT) char *rows[2 * CB_AMX_ROWS];
    char dropped[2 * sizeof(vf)];
} destinations;

/* A tray that is being emptied. */
typedef struct {
    narrowing narrowing;
    const float *sums;
    char *const *to, *const *end;
    int64_t ahead_bytes; /* from a row to the part of dst that it prefetches, or 0 */
    __mmask32 channels;
    cb_tray_walk *walk; /* serves instead, for an epilogue that does more than narrow */
} drain;

VEC_INLINE void aim_rows(destinations *to, const cb_amx_args *a, const cb_tray *t, cb_dtype dtype)
{
    const __m512i first = _mm512_set1_epi64(a->pixels.begin), kept = _mm512_set1_epi64(a->pixels.end - a->pixels.begin);
    const char *dst = (char *)a->buffers->dst + (a->dst_at + t->label.channel) * vec_elem_bytes(dtype);
    const __m512i stride = _mm512_set1_epi64(a->dst_stride_elems * vec_elem_bytes(dtype));
    UNROLL
    for (int row = 0; row < 2 * CB_AMX_ROWS; row += 8) {
        const __m512i pixels = _mm512_cvtepi32_epi64(_mm256_loadu_epi32(t->label.pixels + row));
        _mm512_store_si512(to->rows + row,
                           _mm512_mask_add_epi64(_mm512_set1_epi64((intptr_t)to->dropped),
                                                 _mm512_cmplt_epu64_mask(pixels - first, kept),
                                                 _mm512_set1_epi64((intptr_t)dst), _mm512_mul_epu32(pixels, stride)));
    }
}

/* `across` is the vectors in a panel: 1 for narrow groups, or else 2. */
VEC_INLINE void open_drain(drain *d, destinations *to, const cb_amx_args *a, const cb_tray *t, cb_dtype dtype,
                           int across)
{
    aim_rows(to, a, t, dtype);
    d->sums = t->sums[0];
    d->to = to->rows;
    d->end = to->rows + t->label.rows;
    d->channels = (__mmask32)((1ULL << cb_amx_panel_lanes(a, t->label.channel)) - 1);
    take_scales(&d->narrowing, dtype, a->epilogue, t->label.channel, across);
    UNROLL
    for (int i = 0; i < across; i++)
        d->narrowing.bias[i] = vf_load(a->layout->bias + t->label.channel + i * CB_AMX_LANES);
}

VEC_INLINE void store_row(const drain *d, cb_dtype dtype, char *to, vf piece, int bytes)
{
    if (dtype == CB_BF16 && bytes == (int)sizeof(vf))
        _mm512_mask_storeu_epi16(to, d->channels, (__m512i)piece);
    else if (dtype == CB_BF16)
        _mm256_mask_storeu_epi16(to, (__mmask16)d->channels, _mm512_castsi512_si256((__m512i)piece));
    else if (bytes == 32)
        _mm256_mask_storeu_epi8(to, d->channels, _mm512_castsi512_si256((__m512i)piece));
    else
        _mm_mask_storeu_epi8(to, (__mmask16)d->channels, _mm512_castsi512_si128((__m512i)piece));
}

VEC_INLINE void narrow_rows(drain *d, cb_dtype dtype, int across)
{
    const int bytes = across * CB_AMX_LANES * vec_elem_bytes(dtype), together = (int)sizeof(vf) / bytes;
    UNROLL
    for (int i = 0; i < vec_elem_bytes(dtype); i++, d->sums += together * CB_AMX_PANEL) {
        const vf packed = narrow(&d->narrowing, dtype, d->sums, CB_AMX_PANEL, across, together);
        UNROLL
        for (int row = 0; row < together; row++) {
            char *to = *d->to++;
            store_row(d, dtype, to, together > 1 ? vf_piece(packed, row, bytes) : packed, bytes);
            if (d->ahead_bytes)
                __builtin_prefetch(to + d->ahead_bytes, 0, 2);
        }
    }
}

VEC_INLINE void clamp_rows(drain *d, int across)
{
    const narrowing *n = &d->narrowing;
    UNROLL
    for (int row = 0; row < 4 / across; row++, d->sums += CB_AMX_PANEL) {
        char *to = *d->to++;
        UNROLL
        for (int i = 0; i < across; i++, to += sizeof(vf)) {
            const vf sum = vf_load(d->sums + i * CB_AMX_LANES) + n->bias[i];
            const vf value = vf_min(n->high, vf_max(n->low, leaked(n, sum)));
            _mm512_mask_storeu_ps(to, (__mmask16)(d->channels >> i * CB_AMX_LANES), (__m512)value);
            if (d->ahead_bytes)
                __builtin_prefetch(to + d->ahead_bytes, 0, 2);
        }
    }
}

/* Each turn finishes four vectors of sums. */
VEC_INLINE void run_drain(drain *d, int64_t turns, cb_dtype dtype, int across)
{
    for (; turns && d->to < d->end; turns--) {
        if (dtype == CB_F32)
            clamp_rows(d, across);
        else
            narrow_rows(d, dtype, across);
    }
}

VEC_INLINE void start_emptying(const cb_amx_args *a, const cb_tray *t, drain *d, destinations *to, cb_dtype dtype,
                               int across, bool narrows)
{
    if (narrows)
        open_drain(d, to, a, t, dtype, across);
    else
        cb_tray_walk_start(d->walk, a, t);
}

VEC_INLINE bool run_walk(const cb_amx_args *a, cb_tray_walk *walk, int64_t turns)
{
    if (walk->lane >= walk->lanes)
        return false;
    walk->finish(walk, a, turns);
    return true;
}

VEC_INLINE void end_emptying(const cb_amx_args *a, drain *d, cb_dtype dtype, int across, bool narrows)
{
    if (narrows)
        run_drain(d, CB_AMX_ROWS, dtype, across);
    while (!narrows && run_walk(a, d->walk, CB_AMX_ROWS))
        continue;
}

#endif
