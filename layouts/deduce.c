/* From the shapes of src and filter to the shape of dst. */
#include "layouts/shape.h"

#include <inttypes.h>
#include <string.h>

/* A form spells a shape with a letter for each dimension: n, h and w; g for groups; i and o for channels in and out.
 * G, I and O are the packs of those three, and 1 must be 1. */
typedef struct {
    const char *letters, *legend;
} form;

typedef struct {
    int64_t n, groups, in, out, h, w;
} extents;

static form src_form(cb_format format, bool hybrid)
{
    if (format == CB_NCHW || hybrid)
        return (form){"nihw", "N,IC,H,W"};
    return format == CB_NHWC ? (form){"nhwi", "N,H,W,IC"} : (form){"nihwI", "N,IC/P,H,W,P"};
}

static form filter_form(const cb_shapes *given, bool hybrid)
{
    const bool grouped = given->grouped;
    switch (given->format) {
    case CB_NCHW:
        return grouped ? (form){"goihw", "G,oc,ic,KH,KW"} : (form){"oihw", "OC,IC,KH,KW"};
    case CB_NHWC:
        return grouped ? (form){"gohwi", "G,oc,KH,KW,ic"} : (form){"ohwi", "OC,KH,KW,IC"};
    case CB_NCHW4:
        return grouped ? (form){"goihwI", "G,oc,ic/4,KH,KW,4"} : (form){"oihwI", "OC,IC/4,KH,KW,4"};
    case CB_NCHW44:
    case CB_NCHW88:
    case CB_NCHW1616:
    case CB_FORMAT_ANY:
        break;
    }
    if (hybrid)
        return (form){"ohwiO", "OC/P,KH,KW,IC,P"};
    if (grouped && given->filter.rank == 6)
        return (form){"g11hwG", "G/P,1,1,KH,KW,P"};
    return grouped ? (form){"goihwIO", "G,oc/P,ic/P,KH,KW,P,P"} : (form){"oihwIO", "OC/P,IC/P,KH,KW,P,P"};
}

static cb_status read_shape(const char *tensor, const cb_shape *shape, form as, cb_format format, extents *e)
{
    static const char letters[] = "ngGiIoOhw1";
    int64_t unused = 1;
    int64_t *const targets[] = {&e->n, &e->groups, &e->groups, &e->in, &e->in, &e->out, &e->out, &e->h, &e->w, &unused};
    *e = (extents){.n = 1, .groups = 1, .in = 1, .out = 1, .h = 1, .w = 1};
    if (shape->rank != (int)strlen(as.letters))
        return cb_fail(CB_INVALID, "%s has rank %d, but %s needs rank %zu: %s", tensor, shape->rank,
                       cb_format_names[format], strlen(as.letters), as.legend);
    for (int d = 0; d < shape->rank; d++) {
        const char letter = as.letters[d];
        const int64_t size = shape->dims[d];
        const int fixed = letter == '1' ? 1 : strchr("GIO", letter) ? cb_format_pack(format) : 0;
        if (size < 1 || size > CB_MAX_DIMENSION)
            return cb_fail(CB_INVALID, "%s dimension %d is %" PRId64 ", but must be from 1 to %d", tensor, d, size,
                           CB_MAX_DIMENSION);
        if (fixed && size != fixed)
            return cb_fail(CB_INVALID, "%s dimension %d%s is %" PRId64 ", but %s needs %d there: %s", tensor, d,
                           fixed > 1 ? ", the pack," : "", size, cb_format_names[format], fixed, as.legend);
        *targets[strchr(letters, letter) - letters] *= size;
    }
    return CB_OK;
}

static cb_status read_problem(const cb_shapes *given, cb_problem *p)
{
    const cb_format format = given->format;
    const bool hybrid = cb_format_packs_twice(format) && given->src.rank == 4 && !given->grouped;
    const form filter_as = filter_form(given, hybrid);
    const int pack = cb_format_pack(format);
    extents src, filter;
    if (read_shape("src", &given->src, src_form(format, hybrid), format, &src) != CB_OK ||
        read_shape("filter", &given->filter, filter_as, format, &filter) != CB_OK)
        return CB_INVALID;
    if (hybrid && src.in > pack)
        return cb_fail(CB_INVALID, "src has %" PRId64 " channels, but a plain src in %s has at most %d", src.in,
                       cb_format_names[format], pack);
    if (__builtin_mul_overflow(filter.groups, filter.in, &p->ic) ||
        __builtin_mul_overflow(filter.groups, filter.out, &p->oc))
        return cb_fail(CB_INVALID, "the filter's channels overflow");
    if (p->ic != src.in)
        return cb_fail(CB_INVALID, "filter, read as %s, wants %" PRId64 " input channels, but src has %" PRId64,
                       filter_as.legend, p->ic, src.in);
    if (p->oc % pack)
        return cb_fail(CB_INVALID, "filter has %" PRId64 " output channels, but %s needs a multiple of %d", p->oc,
                       cb_format_names[format], pack);
    p->n = src.n;
    p->ih = src.h;
    p->iw = src.w;
    p->groups = filter.groups;
    p->kh = filter.h;
    p->kw = filter.w;
    return cb_problem_check(p);
}

static cb_status match(const char *tensor, const cb_shape *shape, const cb_shape *wanted)
{
    if (shape->rank != wanted->rank)
        return cb_fail(CB_INVALID, "%s has rank %d, not %d", tensor, shape->rank, wanted->rank);
    for (int d = 0; d < shape->rank; d++)
        if (shape->dims[d] != wanted->dims[d])
            return cb_fail(CB_INVALID, "%s dimension %d is %" PRId64 ", not %" PRId64, tensor, d, shape->dims[d],
                           wanted->dims[d]);
    return CB_OK;
}

static cb_status check_bias(const cb_shape *bias, const cb_tensor *dst)
{
    const cb_shape channel = cb_bias_shape(CB_BIAS_CHANNEL, dst), full = cb_bias_shape(CB_BIAS_FULL, dst);
    const int height = dst->format == CB_NHWC ? 1 : 2;
    const bool looks_like_channel = bias->dims[0] == 1 && bias->dims[height] == 1 && bias->dims[height + 1] == 1;
    if (match("bias", bias, looks_like_channel ? &channel : &full) == CB_OK)
        return CB_OK;
    return cb_fail(CB_INVALID, "%s: bias must be %s, one for each channel, or dst's shape, %s", cb_last_error(),
                   cb_shape_to_text(&channel).text, cb_shape_to_text(&full).text);
}

cb_status cb_deduce(const cb_shapes *given, const cb_problem *window, cb_shape *dst)
{
    cb_problem problem = *window;
    if (read_problem(given, &problem) != CB_OK)
        return CB_INVALID;
    const cb_tensor tensor = cb_dst_tensor(&problem, given->format);
    *dst = cb_tensor_shape(&tensor);
    if (given->bias.rank && check_bias(&given->bias, &tensor) != CB_OK)
        return CB_INVALID;
    if (given->z.rank && match("z", &given->z, dst) != CB_OK)
        return cb_fail(CB_INVALID, "%s: z must have dst's shape, %s", cb_last_error(), cb_shape_to_text(dst).text);
    return CB_OK;
}
