#include "layouts/problem.h"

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

static cb_status check_axis(const char *axis, const char *kernel, int64_t span, int64_t padded)
{
    if (padded > CB_MAX_DIMENSION)
        return cb_fail(CB_INVALID, "the padded input's %s, %" PRId64 ", overflows the limit of %d", axis, padded,
                       CB_MAX_DIMENSION);
    if (span > padded)
        return cb_fail(CB_INVALID,
                       "the kernel is larger than the padded input: %s spans %" PRId64
                       ", and the padded %s is %" PRId64,
                       kernel, span, axis, padded);
    return CB_OK;
}

static cb_status check_sizes(const cb_problem *p)
{
    const int64_t ic = cb_group_ic(p) + WIDEST_PADDING, oc = cb_group_oc(p) + WIDEST_PADDING;
    if (!PRODUCT_WITHIN(MAX_ELEMS, p->n, p->groups, ic, p->ih, p->iw))
        return cb_fail(CB_INVALID, "src is too large: n x ic x ih x iw overflows");
    if (!PRODUCT_WITHIN(MAX_ELEMS, p->n, p->groups, oc, cb_oh(p), cb_ow(p)))
        return cb_fail(CB_INVALID, "dst is too large: n x oc x oh x ow overflows");
    if (!PRODUCT_WITHIN(MAX_ELEMS, p->groups, oc, ic, p->kh, p->kw))
        return cb_fail(CB_INVALID, "the filter is too large: oc x ic x kh x kw overflows");
    if (!PRODUCT_WITHIN(INT64_MAX, 2, cb_dst_elems(p), cb_products(p)))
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
    if (check_axis("height", "kh", cb_span_h(p), p->ih + p->pad_top + p->pad_bottom) != CB_OK ||
        check_axis("width", "kw", cb_span_w(p), p->iw + p->pad_left + p->pad_right) != CB_OK)
        return CB_INVALID;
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
    return 2 * cb_dst_elems(p) * cb_products(p);
}

int64_t cb_least_bytes(const cb_problem *p)
{
    const int64_t rows = cb_min(p->ih, cb_oh(p) * p->kh), columns = cb_min(p->iw, cb_ow(p) * p->kw); /* strides skip */
    return p->n * p->ic * rows * columns * (int64_t)cb_dtype_bytes(p->dtype) +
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
    return p->n * p->ic * p->ih * p->iw;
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
    return p->n * p->oc * cb_oh(p) * cb_ow(p);
}
