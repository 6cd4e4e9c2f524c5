/* From a kernel's sums to dst: full bias, z, activation, requantisation and dst's type. */
#ifndef CB_ALGOS_CPU_EPILOGUE_EPILOGUE_H
#define CB_ALGOS_CPU_EPILOGUE_EPILOGUE_H

#include "algos/algo.h"
#include "algos/cpu/simd/integer.h"

/* The claim of every kernel that ends in this epilogue. */
#define CB_TAKES_CPU_EPILOGUE CB_TAKES_FULL_EPILOGUE

/* Arrays by channel have this many spare elements at their end, so a kernel may load whole vectors. */
enum { CB_CHANNEL_SLACK = 128 };

/* The activations that kernels apply to floats in their registers. hswish is a value times its clamp, and leaky ReLU
 * raises a value to `slope` times itself. */
typedef struct {
    enum { CB_CLAMP_NONE, CB_CLAMP_RELU, CB_CLAMP_RELU6, CB_CLAMP_HSWISH, CB_CLAMP_LEAKY } kind;
    float slope;
} cb_clamping;

#define CB_NO_CLAMP ((cb_clamping){.kind = CB_CLAMP_NONE})

typedef struct cb_epilogue cb_epilogue;

/* A block of sums, f32 or for integer problems s32, that already hold the channel bias. Whole vectors are read.
 * Whole vectors of an f32 dst may be finished where they lie. */
typedef struct {
    const void *sums;
    int64_t pixels, channels, sums_stride_elems;
    int64_t first_channel;
    int64_t dst_at, dst_stride_elems; /* the first element's place in dst, and the step to the next pixel */
} cb_sums;

typedef void cb_finish_fn(const cb_epilogue *epilogue, const cb_buffers *buffers, const cb_sums *block);

typedef struct {
    cb_finish_fn *any;
    /* By dst's type, for when all that is left is to scale, clamp and narrow. It narrows several vectors at once. */
    cb_finish_fn *narrowing[CB_U8 + 1];
} cb_finishers;

CB_FOR_EACH_BF16(const cb_finishers, cb_finish);

struct cb_epilogue {
    /* What a kernel starts its sums from: f32 or s32 by output channel, zero unless the bias is by channel. A kernel
     * that offsets src may add its correction here. */
    void *channel_bias;

    /* When plain, dst is f32 and all that is left is `clamp`, so a kernel may store to dst itself. Otherwise `clamp` is
     * none, and the kernel hands its sums to `finish` while they are in the cache. `finish` activates in either case,
     * so what it gets is never clamped. */
    bool is_plain;
    cb_clamping clamp;
    cb_finish_fn *finish;
    bool is_plain_but_for_z; /* it is plain, or would be: a kernel may add z and apply cb_clamp_of `act` itself */
    bool only_narrows;       /* so a kernel may use narrowing.h itself */
    bool only_leaks;         /* likewise, also for f32, if it sets `leaks` and the slope there */

    cb_dtype dst_dtype;
    cb_act act;
    float act_alpha;
    bool adds_z_before, adds_z_after;
    void *full_bias;          /* f32 or s32 in dst's layout, or NULL */
    float *steps_per_unit;    /* by channel, when requantised: dst's steps for one unit of the sum */
    float step, inverse_step; /* the real value of one step of dst */
    int32_t zero_point;
    float low, high;      /* the type's bounds, in dst's steps from its zero point */
    bool bounds_activate; /* they have been narrowed to be the activation too */
};

static inline cb_clamping cb_clamp_of(cb_act act, float alpha)
{
    return (cb_clamping){.kind = act == CB_ACT_RELU                       ? CB_CLAMP_RELU
                                 : act == CB_ACT_RELU6                    ? CB_CLAMP_RELU6
                                 : act == CB_ACT_HSWISH                   ? CB_CLAMP_HSWISH
                                 : act == CB_ACT_LEAKY_RELU && alpha <= 1 ? CB_CLAMP_LEAKY
                                                                          : CB_CLAMP_NONE,
                         .slope = alpha};
}

/* Two bounds can stand for it. */
static inline bool cb_act_only_clamps(cb_act act)
{
    return act == CB_ACT_IDENTITY || act == CB_ACT_RELU || act == CB_ACT_RELU6;
}

static inline bool cb_epilogue_only_clamps(const cb_problem *p)
{
    return !p->z && p->bias != CB_BIAS_FULL && cb_act_only_clamps(p->act);
}

/* Floats need no more than cb_clamp_of their activation. */
static inline bool cb_epilogue_fits_registers(const cb_problem *p)
{
    return !p->z && p->bias != CB_BIAS_FULL &&
           (p->act == CB_ACT_IDENTITY || cb_clamp_of(p->act, p->act_alpha).kind != CB_CLAMP_NONE);
}

static inline bool cb_epilogue_is_plain(const cb_problem *p)
{
    return p->dtype == CB_F32 && cb_epilogue_fits_registers(p);
}

/* The plan's dst must be set. Release follows even when this fails. */
cb_status cb_epilogue_prepare(cb_epilogue *epilogue, const cb_plan *plan, const cb_weights *weights);
void cb_epilogue_release(cb_epilogue *epilogue);

#endif
