/* A transposed layer as a sub-pixel convolution: a plain layer with a filter for each phase, whose outputs interleave.
 * Unlike those of layouts/axis.h, these phases are counted from the start of the padding, so that all of them read the
 * same inputs. A plain layer is its own single phase. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_SUBPIXEL_H
#define CB_ALGOS_CPU_DIRECT_LANES_SUBPIXEL_H

#include "layouts/axis.h"

/* Output j of phase r is dst's j * count + r - crop, if dst has that. */
typedef struct {
    cb_axis given;
    int64_t count, crop, last; /* `last` is the phase of dst's last output */
    int64_t outputs, taps, dilation;
} cb_subpixel_axis;

typedef struct {
    cb_problem plain; /* its padding may be negative */
    cb_subpixel_axis d, h, w;
    int64_t count; /* phases and taps are numbered by d, h and w */
} cb_subpixel;

cb_subpixel cb_subpixel_of(const cb_problem *problem);

/* NULL, unless most of the phases' weights would be zeros. */
const char *cb_subpixel_declines(const cb_subpixel *phases);

/* The caller's tap for a tap of a phase, or -1 for a zero weight. */
int64_t cb_subpixel_tap(const cb_subpixel *phases, int64_t phase, int64_t tap);

/* The taps before this one are zero weights. */
static inline int64_t cb_subpixel_first_tap(const cb_subpixel_axis *a, int64_t phase)
{
    return a->given.transposed && (a->taps - 1) * a->dilation * a->count + phase >= cb_axis_span(&a->given);
}

static inline int64_t cb_subpixel_place(const cb_subpixel_axis *a, int64_t phase, int64_t output)
{
    return output * a->count + phase - a->crop;
}

/* Those of a phase's `outputs` that dst has. The end may lie before the beginning. */
static inline cb_range cb_subpixel_kept(const cb_subpixel_axis *a, int64_t phase, cb_range outputs)
{
    return (cb_range){cb_max(outputs.begin, phase < a->crop), cb_min(outputs.end, a->outputs - (phase > a->last))};
}

/* Where `outputs` of all phases lie in dst. */
static inline cb_range cb_subpixel_places(const cb_subpixel_axis *a, cb_range outputs)
{
    return (cb_range){cb_max(0, cb_subpixel_place(a, 0, outputs.begin)),
                      cb_min(a->given.outputs, cb_subpixel_place(a, 0, outputs.end))};
}

/* The taps along an axis that are not in the padding, when the first lies at `first`. */
static inline cb_range cb_taps_in_src(int64_t first, int64_t inputs, int64_t taps, int64_t dilation)
{
    return (cb_range){cb_min(taps, cb_div_up(cb_max(0, -first), dilation)),
                      cb_min(taps, cb_div_up(cb_max(0, inputs - first), dilation))};
}

/* The depth taps of a plain layer's slice `z` that are not in the padding. */
static inline cb_range cb_slices_in_src(const cb_problem *p, int64_t z)
{
    return cb_taps_in_src(z * p->stride_d - p->pad_front, p->id, p->kd, p->dilation_d);
}

#endif
