#include "layouts/problem.h"

#include "layouts/axis.h"
#include "layouts/fields.h"
#include <inttypes.h>

#define MAX_ELEMS ((int64_t)1 << 56)
enum { WIDEST_PADDING = 64 }; /* channels that a format or a kernel may add to a group */

static bool product_within(int64_t limit, const int64_t *factors, size_t count)
{
    int64_t product = 1;
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(product, factors[i], &product))
            return false;
    return product <= limit;
}

#define PRODUCT_WITHIN(limit, ...)                                                                                     \
    product_within(limit, (const int64_t[]){__VA_ARGS__}, CB_COUNT(((const int64_t[]){__VA_ARGS__})))

static const struct {
    const char *size, *pad_before, *pad_after;
    char letter;
} axis_words[CB_SPATIAL_AXES] = {
    {"depth", "pad_front", "pad_back", 'd'},
    {"height", "pad_top", "pad_bottom", 'h'},
    {"width", "pad_left", "pad_right", 'w'},
};

static cb_status check_plain_axis(const cb_axis *a, int axis)
{
    const char *size = axis_words[axis].size, letter = axis_words[axis].letter;
    const int64_t padded = a->inputs + a->pad_before + a->pad_after;
    if (a->output_pad)
        return cb_fail(CB_INVALID, "output_pad_%c is %" PRId64 ", but only a transposed layer has one", letter,
                       a->output_pad);
    if (padded > CB_MAX_DIMENSION)
        return cb_fail(CB_INVALID, "the padded input's %s, %" PRId64 ", overflows the limit of %d", size, padded,
                       CB_MAX_DIMENSION);
    if (cb_axis_span(a) > padded)
        return cb_fail(CB_INVALID,
                       "the kernel is larger than the padded input: k%c spans %" PRId64
                       ", and the padded %s is %" PRId64,
                       letter, cb_axis_span(a), size, padded);
    return CB_OK;
}

static cb_status check_transposed_axis(const cb_axis *a, int axis)
{
    const char *size = axis_words[axis].size, letter = axis_words[axis].letter;
    const int64_t whole = a->outputs + a->pad_before + a->pad_after;
    if (a->output_pad >= cb_max(a->stride, a->dilation))
        return cb_fail(CB_INVALID,
                       "output_pad_%c, %" PRId64 ", must be less than stride_%c, %" PRId64
                       ", or than dilation_%c, %" PRId64,
                       letter, a->output_pad, letter, a->stride, letter, a->dilation);
    if (whole > CB_MAX_DIMENSION)
        return cb_fail(CB_INVALID, "the output's %s from i%c and stride_%c, %" PRId64 ", overflows the limit of %d",
                       size, letter, letter, whole, CB_MAX_DIMENSION);
    if (a->outputs < 1)
        return cb_fail(CB_INVALID, "%s and %s, %" PRId64 " and %" PRId64 ", leave nothing of the output's %s, %" PRId64,
                       axis_words[axis].pad_before, axis_words[axis].pad_after, a->pad_before, a->pad_after, size,
                       whole);
    return CB_OK;
}

/* How often an image meets each weight. */
static int64_t filter_uses(const cb_problem *p)
{
    return p->transposed ? cb_src_pixels(p) : cb_dst_pixels(p);
}

static cb_status check_sizes(const cb_problem *p)
{
    const int64_t ic = cb_group_ic(p) + WIDEST_PADDING, oc = cb_group_oc(p) + WIDEST_PADDING;
    const bool deep = cb_is_3d(p);
    if (!PRODUCT_WITHIN(MAX_ELEMS, p->n, p->groups, ic, p->id, p->ih, p->iw))
        return cb_fail(CB_INVALID, "src is too large: n x ic x %sih x iw overflows", deep ? "id x " : "");
    if (!PRODUCT_WITHIN(MAX_ELEMS, p->n, p->groups, oc, cb_od(p), cb_oh(p), cb_ow(p)))
        return cb_fail(CB_INVALID, "dst is too large: n x oc x %soh x ow overflows", deep ? "od x " : "");
    if (!PRODUCT_WITHIN(MAX_ELEMS, p->groups, oc, ic, p->kd, p->kh, p->kw))
        return cb_fail(CB_INVALID, "the filter is too large: oc x ic x %skh x kw overflows", deep ? "kd x " : "");
    if (!PRODUCT_WITHIN(INT64_MAX, 2, p->n, p->oc, filter_uses(p), cb_products(p)))
        return cb_fail(CB_INVALID, "the case is too large: its FLOP count overflows 64 bits");
    return CB_OK;
}

cb_status cb_problem_check(const cb_problem *p)
{
    for (int field = 0; field < CB_FIELD_COUNT; field++)
        if (cb_field_check(p, field) != CB_OK)
            return CB_INVALID;
    if (p->ic % p->groups)
        return cb_fail(CB_INVALID, "groups, %" PRId64 ", does not divide ic, %" PRId64, p->groups, p->ic);
    if (p->oc % p->groups)
        return cb_fail(CB_INVALID, "groups, %" PRId64 ", does not divide oc, %" PRId64, p->groups, p->oc);
    if (p->dst_s32 && !cb_dtype_is_integer(p->dtype))
        return cb_fail(CB_INVALID, "dst_dtype s32 needs dtype s8 or u8, not %s", cb_dtype_names[p->dtype]);
    if (p->dst_s32 && p->act != CB_ACT_IDENTITY && p->act != CB_ACT_RELU)
        return cb_fail(CB_INVALID, "dst_dtype s32 needs act identity or relu");
    if (p->z_after && !p->z)
        return cb_fail(CB_INVALID, "z_after needs z");
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++) {
        const cb_axis along = cb_axis_of(p, axis);
        if ((p->transposed ? check_transposed_axis(&along, axis) : check_plain_axis(&along, axis)) != CB_OK)
            return CB_INVALID;
    }
    return check_sizes(p);
}

cb_status cb_problem_from_gemm(int64_t m, int64_t n, int64_t k, int64_t batch, cb_problem *problem)
{
    if (m < 1 || n < 1 || k < 1 || batch < 1)
        return cb_fail(CB_INVALID, "a GEMM's M, N, K and B must each be at least 1");
    if (m > CB_MAX_DIMENSION || !PRODUCT_WITHIN(CB_MAX_DIMENSION, batch, cb_max(n, k)))
        return cb_fail(CB_INVALID, "the GEMM is too large: M, B x N or B x K overflows the limit of %d",
                       CB_MAX_DIMENSION);
    *problem = (cb_problem)CB_PROBLEM_INIT;
    problem->ih = problem->kh = problem->kw = 1;
    problem->iw = m;
    problem->groups = batch;
    problem->ic = batch * k;
    problem->oc = batch * n;
    problem->bias = CB_BIAS_NONE;
    problem->act = CB_ACT_IDENTITY;
    return cb_problem_check(problem);
}

int64_t cb_flops(const cb_problem *p)
{
    return 2 * p->n * p->oc * filter_uses(p) * cb_products(p);
}

int64_t cb_least_bytes(const cb_problem *p)
{
    int64_t pixels = 1;
    for (int axis = 0; axis < CB_SPATIAL_AXES; axis++) {
        const cb_axis along = cb_axis_of(p, axis);
        pixels *= cb_min(along.inputs, along.outputs * along.taps); /* strides skip */
    }
    return p->n * p->ic * pixels * (int64_t)cb_dtype_bytes(p->dtype) +
           cb_filter_elems(p) * (int64_t)cb_dtype_bytes(cb_filter_dtype(p)) +
           cb_bias_elems(p) * (int64_t)cb_dtype_bytes(cb_bias_dtype(p)) +
           cb_dst_elems(p) * (1 + p->z) * (int64_t)cb_dtype_bytes(cb_dst_dtype(p));
}

cb_dtype cb_filter_dtype(const cb_problem *p)
{
    return cb_dtype_is_integer(p->dtype) ? CB_S8 : p->dtype;
}

cb_dtype cb_bias_dtype(const cb_problem *p)
{
    return cb_dtype_is_integer(p->dtype) ? CB_S32 : p->dtype;
}

cb_dtype cb_dst_dtype(const cb_problem *p)
{
    return p->dst_s32 ? CB_S32 : p->dtype;
}

int64_t cb_src_elems(const cb_problem *p)
{
    return p->n * p->ic * cb_src_pixels(p);
}

int64_t cb_filter_elems(const cb_problem *p)
{
    return p->oc * cb_products(p);
}

int64_t cb_bias_elems(const cb_problem *p)
{
    return p->bias == CB_BIAS_FULL ? cb_dst_elems(p) : p->bias == CB_BIAS_CHANNEL ? p->oc : 0;
}

int64_t cb_dst_elems(const cb_problem *p)
{
    return p->n * p->oc * cb_dst_pixels(p);
}
