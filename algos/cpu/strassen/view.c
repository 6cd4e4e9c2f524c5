#include "algos/cpu/strassen/view.h"

#include "layouts/axis.h"

bool cb_has_patches(const cb_problem *p)
{
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++) {
        const cb_axis a = cb_axis_of(p, axis);
        if (a.output_pad || (a.taps != a.stride && (a.taps > 1 || a.inputs > 1)))
            return false;
    }
    return !cb_is_padded(p) && !cb_is_dilated(p);
}

cb_problem cb_view_of(const cb_problem *p)
{
    if (!p->transposed && !cb_gathers_patches(p))
        return *p;
    cb_problem view = *p;
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++)
        cb_axis_set(&view, axis, &(cb_axis){.inputs = 1, .taps = 1, .stride = 1, .dilation = 1});
    view.transposed = false;
    view.iw = p->transposed ? cb_src_pixels(p) : cb_dst_pixels(p);
    *(p->transposed ? &view.oc : &view.ic) *= cb_kernel_taps(p);
    return view;
}

int64_t cb_view_weight(const cb_problem *p, int64_t group, int64_t output, int64_t input)
{
    const int64_t ic = cb_group_ic(p), oc = cb_group_oc(p);
    return cb_filter_offset(p, group * oc + output % oc, input % ic) + output / oc + input / ic;
}

/* Patches along one row of the larger tensor. */
static int64_t row_patches(const cb_problem *p)
{
    return p->transposed ? p->iw : cb_ow(p);
}

int64_t cb_patch_pixel(const cb_problem *p, int64_t pixel, int64_t tap)
{
    int64_t found = 0, step = 1;
    for (int axis = CB_SPATIAL_AXES; axis-- > 0;) {
        const cb_axis a = cb_axis_of(p, axis);
        const int64_t patches = p->transposed ? a.inputs : a.outputs;
        found += (pixel % patches * a.taps + tap % a.taps) * step;
        step *= p->transposed ? a.outputs : a.inputs;
        pixel /= patches;
        tap /= a.taps;
    }
    return found + pixel * step;
}

/* A patch at a time, as a copy may overrun. With one group, the taps of a row adjoin. */
void cb_gather_patches(const cb_problem *p, cb_copy_fn *copy, const void *src, int64_t group, cb_range pixels,
                       float *to)
{
    const int64_t ic = cb_group_ic(p), elem_bytes = (int64_t)cb_dtype_bytes(p->dtype), pixel_bytes = p->ic * elem_bytes;
    const int64_t row_bytes = p->iw * pixel_bytes, in_row = row_patches(p);
    const bool adjoin = p->groups == 1;
    cb_runs runs = {.count = adjoin ? p->kh : p->kw,
                    .elems = adjoin ? p->kw * ic : ic,
                    .from_stride_bytes = adjoin ? row_bytes : pixel_bytes};
    runs.to_stride_bytes = runs.elems * CB_WORD_BYTES;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
        const char *patch = (const char *)src + cb_patch_pixel(p, pixel, 0) * pixel_bytes + group * ic * elem_bytes;
        const int64_t end = cb_min(pixels.end, cb_round_up(pixel + 1, in_row));
        for (; pixel < end; pixel++, patch += p->kw * pixel_bytes) {
            for (int64_t z = 0; z < p->kd; z++) {
                for (int64_t y = 0; y < (adjoin ? 1 : p->kh); y++, to += runs.count * runs.elems) {
                    runs.from = patch + (z * p->ih + y) * row_bytes;
                    runs.to = (char *)to;
                    copy(p->dtype, &runs);
                }
            }
        }
    }
}

void cb_scatter_patches(const cb_problem *p, const cb_epilogue *e, const cb_buffers *buffers, const cb_sums *block)
{
    const int64_t oc = cb_group_oc(p), taps = cb_kernel_taps(p), in_row = row_patches(p);
    const int64_t group = block->first_channel / (oc * taps), first_pixel = block->dst_at / block->dst_stride_elems;
    cb_sums part = {.sums_stride_elems = block->sums_stride_elems, .dst_stride_elems = p->kw * p->oc};
    for (int64_t c = 0; c < block->channels; c += part.channels) {
        const int64_t channel = (block->first_channel + c) % oc, tap = (block->first_channel + c) / oc % taps;
        part.first_channel = group * oc + channel;
        part.channels = cb_min(block->channels - c, oc - channel);
        for (int64_t done = 0; done < block->pixels; done += part.pixels) {
            part.pixels = cb_min(block->pixels - done, in_row - (first_pixel + done) % in_row);
            part.sums = (const float *)block->sums + done * part.sums_stride_elems + c;
            part.dst_at = cb_patch_pixel(p, first_pixel + done, tap) * p->oc + part.first_channel;
            e->finish(e, buffers, &part);
        }
    }
}
