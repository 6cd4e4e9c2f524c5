#include "algos/cpu/direct/merged_phases.h"

#include <string.h>

static int64_t phase_count(const cb_problem *p)
{
    return p->stride_d * p->stride_h * p->stride_w;
}

bool cb_may_merge_phases(const cb_problem *p)
{
    return p->transposed && cb_is_strided(p) && !cb_is_dilated(p) && p->stride_d <= p->kd && p->stride_h <= p->kh &&
           p->stride_w <= p->kw;
}

/* Phase r of the merged layer's output j is dst's j * stride + r - pad_before % stride, where dst has that one. */
static int64_t merged_outputs(const cb_axis *a)
{
    return cb_div_up(a->pad_before % a->stride + a->outputs, a->stride);
}

cb_problem cb_merged_layer(const cb_problem *p)
{
    cb_problem merged = *p;
    merged.transposed = false;
    merged.oc *= phase_count(p);
    for (int i = 0; i < CB_SPATIAL_AXES; i++) {
        const cb_axis a = cb_axis_of(p, i);
        cb_axis plain = {.inputs = a.inputs, .taps = cb_div_up(a.taps, a.stride), .stride = 1, .dilation = 1};
        plain.pad_before = plain.taps - 1 - a.pad_before / a.stride;
        plain.pad_after = merged_outputs(&a) + plain.taps - 1 - a.inputs - plain.pad_before;
        cb_axis_set(&merged, i, &plain);
    }
    return merged;
}

int64_t cb_unmerged_channel(const cb_problem *p, int64_t channel)
{
    const int64_t group_oc = cb_group_oc(p);
    return channel / group_oc / phase_count(p) * group_oc + channel % group_oc;
}

/* The filter's tap `tap` in the merged filter, from that of phase 0 and merged tap 0 of the same two channels. */
static int64_t merged_tap_offset(const cb_problem *p, const cb_problem *merged, int64_t tap)
{
    const int64_t z = tap / p->kw / p->kh, y = tap / p->kw % p->kh, x = tap % p->kw;
    const int64_t phase = (z % p->stride_d * p->stride_h + y % p->stride_h) * p->stride_w + x % p->stride_w;
    const int64_t from_last = (z / p->stride_d * merged->kh + y / p->stride_h) * merged->kw + x / p->stride_w;
    return phase * cb_group_oc(p) * cb_products(merged) + cb_kernel_taps(merged) - 1 - from_last;
}

void *cb_merged_filter(const cb_problem *p, const void *filter)
{
    const cb_problem merged = cb_merged_layer(p);
    const int64_t bytes = (int64_t)cb_dtype_bytes(cb_filter_dtype(p)), group_oc = cb_group_oc(p);
    const int64_t from_step = cb_filter_offset(p, 0, 1) * bytes, to_step = cb_kernel_taps(&merged) * bytes;
    char *result = cb_alloc(cb_filter_elems(&merged) * bytes);
    for (int64_t oc = 0; result && oc < p->oc; oc++) {
        const int64_t first = cb_filter_offset(&merged, oc / group_oc * cb_group_oc(&merged) + oc % group_oc, 0);
        for (int64_t tap = 0; tap < cb_kernel_taps(p); tap++) {
            const char *from = (const char *)filter + (cb_filter_offset(p, oc, 0) + tap) * bytes;
            char *to = result + (first + merged_tap_offset(p, &merged, tap)) * bytes;
            for (int64_t ic = cb_group_ic(p); ic; ic--, from += from_step, to += to_step)
                memcpy(to, from, bytes);
        }
    }
    return result;
}

/* Sums in one row of the merged layer. */
typedef struct {
    cb_axis z, y, x;
    int64_t image, dst_z, dst_y, dst_x; /* of the first pixel's phase 0, which may lie before dst */
    cb_sums sums;
} merged_row;

/* `own` is the phase's part of the row's sums. */
static void finish_phase(const cb_epilogue *e, const cb_call *call, const merged_row *row, int64_t phase, cb_sums own)
{
    const int64_t z = row->dst_z + phase / row->x.stride / row->y.stride;
    const int64_t y = row->dst_y + phase / row->x.stride % row->y.stride;
    const bool starts_before = row->dst_x + phase % row->x.stride < 0;
    const int64_t x = row->dst_x + phase % row->x.stride + starts_before * row->x.stride;
    own.pixels -= starts_before;
    own.pixels -= x + (own.pixels - 1) * row->x.stride >= row->x.outputs;
    if (z < 0 || z >= row->z.outputs || y < 0 || y >= row->y.outputs || own.pixels <= 0)
        return;
    const int64_t oc = call->plan->request.problem.oc;
    own.sums = (const float *)own.sums + starts_before * own.sums_stride_elems;
    own.dst_at =
        (((row->image * row->z.outputs + z) * row->y.outputs + y) * row->x.outputs + x) * oc + own.first_channel;
    own.dst_stride_elems = row->x.stride * oc;
    e->finish(e, call->buffers, &own);
}

static void finish_row(const cb_epilogue *e, const cb_call *call, const merged_row *row)
{
    const cb_problem *p = &call->plan->request.problem;
    const int64_t group_oc = cb_group_oc(p), first = row->sums.first_channel;
    const int64_t group_start = cb_unmerged_channel(p, first) - first % group_oc;
    int64_t phase = first / group_oc % phase_count(p), channel = first % group_oc;
    for (int64_t done = 0; done < row->sums.channels; done += group_oc - channel, channel = 0, phase++) {
        cb_sums own = row->sums;
        own.sums = (const float *)own.sums + done;
        own.channels = cb_min(group_oc - channel, row->sums.channels - done);
        own.first_channel = group_start + channel;
        finish_phase(e, call, row, phase, own);
    }
}

/* Takes the axis's part out of a pixel's number. */
static int64_t dst_place(const cb_axis *a, int64_t *pixel)
{
    const int64_t outputs = merged_outputs(a), output = *pixel % outputs;
    *pixel /= outputs;
    return output * a->stride - a->pad_before % a->stride;
}

void cb_finish_merged(const cb_epilogue *e, const cb_call *call, const cb_sums *sums, int64_t first_pixel)
{
    const cb_problem *p = &call->plan->request.problem;
    merged_row row = {
        .z = cb_axis_of(p, CB_AXIS_D), .y = cb_axis_of(p, CB_AXIS_H), .x = cb_axis_of(p, CB_AXIS_W), .sums = *sums};
    for (int64_t done = 0; done < sums->pixels; done += row.sums.pixels) {
        int64_t rest = first_pixel + done;
        row.dst_x = dst_place(&row.x, &rest);
        row.dst_y = dst_place(&row.y, &rest);
        row.dst_z = dst_place(&row.z, &rest);
        row.image = rest;
        row.sums.sums = (const float *)sums->sums + done * sums->sums_stride_elems;
        row.sums.pixels = cb_min(sums->pixels - done, cb_div_up(row.x.outputs - row.dst_x, row.x.stride));
        finish_row(e, call, &row);
    }
}
