#include "algos/cpu/direct/lanes/tables.h"

#include <stdlib.h>
#include <string.h>

/* Where the sum of a vector's output `oc` lies after so many turns. Lane l always holds word l % depth of its group. */
static int64_t lane_of(const cb_lanes_scheme *s, const cb_problem *p, int64_t oc, int64_t turns)
{
    const int64_t home = oc / cb_group_oc(p) * s->group_lanes + oc % cb_group_oc(p);
    return home / s->depth * s->depth + (home + turns) % s->depth;
}

static void pack_phase(cb_lanes_tables *t, const cb_lanes_scheme *s, const cb_problem *given, const void *filter,
                       int64_t channel, int64_t phase, int32_t bias)
{
    const cb_problem *p = &s->phases.plain;
    const int64_t oc = channel % s->vector_oc, home = lane_of(s, p, oc, 0), taps = cb_kernel_taps(p);
    int32_t *vector = t->weights + channel / s->vector_oc * t->vector_weights + phase * t->phase_weights;
    vector[home] = bias;
    for (int64_t i = 0; i < cb_products(p); i++) {
        const int64_t ic = i / taps, tap = cb_subpixel_tap(&s->phases, phase, i % taps);
        if (tap < 0)
            continue;
        const int64_t from = cb_filter_offset(given, channel, ic) + tap;
        const int64_t z = i % taps / (p->kh * p->kw), y = i / p->kw % p->kh, x = i % p->kw;
        const int64_t turns = (ic / s->word_elems + s->depth - home % s->depth) % s->depth;
        for (int64_t lower = 0; lower < s->rows_sharing; lower++) {
            const int64_t line_row = lower * s->line_rows + (y + lower) / s->rows_a_word;
            const int64_t line = (z * s->depth + turns) * cb_lanes_lines(s) + line_row * s->chunks;
            const int64_t elem = ic % s->word_elems + (y + lower) % s->rows_a_word + x % s->columns_a_word;
            int32_t *word =
                vector + (1 + line * s->kernel->taps + x / s->columns_a_word) * s->lanes + lane_of(s, p, oc, turns);
            uint32_t counted_before = 0;
            if (cb_dtype_is_integer(p->dtype))
                cb_word_put_weight(&t->word_format, word, elem, ((const int8_t *)filter)[from],
                                   lower ? &counted_before : (uint32_t *)vector + home);
            else
                cb_store(s->word_elems > 1 ? p->dtype : CB_F32, word, elem, cb_load(p->dtype, filter, from));
        }
    }
}

static void fill_moves(cb_lanes_tables *t, const cb_lanes_scheme *s, const cb_problem *p)
{
    for (int64_t oc = 0; oc < s->vector_oc; oc++) {
        for (int64_t turns = 0; turns < s->depth; turns++)
            t->moves[lane_of(s, p, oc, turns + 1)] = (int32_t)lane_of(s, p, oc, turns);
        t->moves[s->lanes + oc] = (int32_t)lane_of(s, p, oc, s->depth - 1);
    }
}

static void fill_picks(int32_t *picks, const cb_lanes_scheme *s, const cb_problem *p, int64_t first_channel)
{
    const int64_t ic = cb_group_ic(p), element_bytes = CB_WORD_BYTES / s->word_elems;
    const bool integer = cb_dtype_is_integer(p->dtype);
    memset(picks, integer ? 0xff : 0, s->rows_a_word * s->lanes * CB_WORD_BYTES);
    for (int64_t lane = 0; lane < s->vector_ic / ic * s->group_lanes; lane++) {
        const int64_t group = first_channel + lane / s->group_lanes * ic, first = lane % s->depth * s->word_elems;
        if (!integer)
            picks[lane] = (int32_t)((group + first) / s->word_elems);
        else if (ic == 1)
            for (int64_t row = 0; row < s->rows_a_word; row++)
                ((uint8_t *)&picks[row * s->lanes + lane])[row * element_bytes] = (uint8_t)group;
        else
            for (int64_t e = 0; e < cb_min(s->word_elems, ic - first); e++)
                ((uint8_t *)&picks[lane])[e * element_bytes] = (uint8_t)(group + first + e);
    }
}

static void fill_lines(cb_lanes_tables *t, const cb_lanes_scheme *s, const cb_problem *p)
{
    for (int64_t line = 0; line < cb_lanes_lines(s); line++) {
        const int64_t y = line / s->chunks % s->line_rows * s->rows_a_word * p->dilation_h;
        t->line_offsets[line] = line % s->chunks * s->kernel->taps * s->word_gap +
                                (s->reads_in_place ? y * p->iw : y / s->y_step * s->pitch);
        if (line / s->chunks >= s->line_rows) /* takes back the step from the row above */
            t->line_offsets[line] -= s->pitch / s->rows_sharing;
        t->line_offsets[line] *= s->lanes * (int64_t)cb_dtype_bytes(s->kernel->dtype);
    }
    for (int64_t i = 0; i < s->phases.h.count * cb_oh(p); i++) {
        cb_range rows = {i % s->rows_sharing * s->line_rows, (i % s->rows_sharing + 1) * s->line_rows};
        if (!cb_dtype_is_integer(p->dtype)) {
            rows = cb_taps_in_src(i % cb_oh(p) * p->stride_h - p->pad_top, p->ih, p->kh, p->dilation_h);
            rows.begin = cb_clamp(cb_subpixel_first_tap(&s->phases.h, i / cb_oh(p)), rows.begin, rows.end);
        }
        t->lines[i] = (cb_range){rows.begin * s->chunks, rows.end * s->chunks};
    }
}

cb_status cb_lanes_tables_fill(cb_lanes_tables *t, const cb_lanes_scheme *s, const cb_request *request,
                               const cb_weights *weights, const int32_t *channel_bias)
{
    const cb_problem *p = &s->phases.plain;
    const int64_t places = s->lanes / s->vector_ic;
    t->word_format = cb_word_format_for(request->target.isa, p->dtype, weights->src_zero_point);
    t->word_format.elems = (int)s->word_elems;
    t->phase_weights = (1 + p->kd * s->depth * cb_lanes_lines(s) * s->kernel->taps) * s->lanes;
    t->vector_weights = s->phases.count * t->phase_weights;
    t->place_picks = s->rows_a_word * s->lanes;
    t->weights = cb_alloc(s->vectors * t->vector_weights * CB_WORD_BYTES);
    t->picks = cb_alloc(places * t->place_picks * CB_WORD_BYTES);
    t->moves = cb_alloc(2 * s->lanes * CB_WORD_BYTES);
    t->line_offsets = cb_alloc(cb_lanes_lines(s) * sizeof *t->line_offsets);
    t->lines = cb_alloc(2 * s->phases.h.count * cb_oh(p) * sizeof *t->lines);
    if (!t->weights || !t->picks || !t->moves || !t->line_offsets || !t->lines)
        return CB_NO_MEMORY;
    for (int64_t channel = 0; channel < p->oc; channel++)
        for (int64_t phase = 0; phase < s->phases.count; phase++)
            pack_phase(t, s, &request->problem, weights->filter, channel, phase, channel_bias[channel]);
    for (int64_t place = 0; place < places; place++)
        fill_picks(t->picks + place * t->place_picks, s, p, place * s->vector_ic);
    fill_moves(t, s, p);
    fill_lines(t, s, p);
    return CB_OK;
}

void cb_lanes_tables_release(cb_lanes_tables *t)
{
    free(t->weights);
    free(t->picks);
    free(t->moves);
    free(t->line_offsets);
    free(t->lines);
}
