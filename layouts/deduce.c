/* From the shapes of src and filter to the shape of dst. */
#include "layouts/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A form spells a shape with a letter for each dimension: n, d, h and w; g for groups; i and o for channels in and out.
 * G, I and O are the packs of those three, and 1 must be 1. */
typedef struct {
    char letters[CB_MAX_RANK + 1], legend[48];
} form;

typedef struct {
    int64_t n, groups, in, out, d, h, w;
} extents;

/* Forms are written for two axes. */
static form with_axes(form flat, int axes)
{
    static const char *const sizes[] = {"W", "H,W", "D,H,W"}, *const taps[] = {"KW", "KH,KW", "KD,KH,KW"};
    const char *const *words = strstr(flat.legend, taps[1]) ? taps : sizes;
    const char *letter = strstr(flat.letters, "hw"), *word = strstr(flat.legend, words[1]);
    form out;
    snprintf(out.letters, sizeof out.letters, "%.*s%s%s", (int)(letter - flat.letters), flat.letters, &"dhw"[3 - axes],
             letter + 2);
    snprintf(out.legend, sizeof out.legend, "%.*s%s%s", (int)(word - flat.legend), flat.legend, words[axes - 1],
             word + strlen(words[1]));
    return out;
}

static void swap_letters(char *text, const char *pairs)
{
    for (; *text; text++) {
        const char *found = strchr(pairs, *text);
        if (found)
            *text = pairs[(found - pairs) ^ 1];
    }
}

static form src_form(cb_format format, bool hybrid)
{
    if (format == CB_NCHW || hybrid)
        return (form){"nihw", "N,IC,H,W"};
    return format == CB_NHWC ? (form){"nhwi", "N,H,W,IC"} : (form){"nihwI", "N,IC/P,H,W,P"};
}

static form filter_form(const cb_shapes *given, int axes, bool hybrid)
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
    if (grouped && given->filter.rank == 4 + axes)
        return (form){"g11hwG", "G/P,1,1,KH,KW,P"};
    return grouped ? (form){"goihwIO", "G,oc/P,ic/P,KH,KW,P,P"} : (form){"oihwIO", "OC/P,IC/P,KH,KW,P,P"};
}

static cb_status read_shape(const char *tensor, const cb_shape *shape, form as, cb_format format, extents *e)
{
    static const char letters[] = "ngGiIoOdhw1";
    int64_t unused = 1;
    int64_t *const targets[] = {&e->n,   &e->groups, &e->groups, &e->in, &e->in, &e->out,
                                &e->out, &e->d,      &e->h,      &e->w,  &unused};
    *e = (extents){.n = 1, .groups = 1, .in = 1, .out = 1, .d = 1, .h = 1, .w = 1};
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

static cb_status read_problem(const cb_shapes *given, int axes, cb_problem *p)
{
    const cb_format format = given->format;
    const bool hybrid = cb_format_packs_twice(format) && given->src.rank == 2 + axes && !given->grouped;
    form filter_as = with_axes(filter_form(given, axes, hybrid), axes);
    if (p->transposed && !hybrid) {
        swap_letters(filter_as.letters, "ioIO");
        swap_letters(filter_as.legend, "ioIO");
    }
    const int pack = cb_format_pack(format);
    extents src, filter;
    if (read_shape("src", &given->src, with_axes(src_form(format, hybrid), axes), format, &src) != CB_OK ||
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
    p->id = src.d;
    p->ih = src.h;
    p->iw = src.w;
    p->groups = filter.groups;
    p->kd = filter.d;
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

/* A 1-D tensor has no height. */
static cb_shape as_written(cb_shape shape, cb_format format, int axes)
{
    const int height = format == CB_NHWC ? 1 : 2;
    if (axes == 1)
        memmove(shape.dims + height, shape.dims + height + 1, (--shape.rank - height) * sizeof *shape.dims);
    return shape;
}

static cb_status check_bias(const cb_shape *bias, const cb_tensor *dst, int axes)
{
    const cb_shape channel = as_written(cb_bias_shape(CB_BIAS_CHANNEL, dst), dst->format, axes);
    const cb_shape full = as_written(cb_bias_shape(CB_BIAS_FULL, dst), dst->format, axes);
    bool looks_like_channel = bias->dims[0] == 1;
    for (int axis = 0; axis < axes; axis++)
        looks_like_channel &= bias->dims[(dst->format == CB_NHWC ? 1 : 2) + axis] == 1;
    if (match("bias", bias, looks_like_channel ? &channel : &full) == CB_OK)
        return CB_OK;
    return cb_fail(CB_INVALID, "%s: bias must be %s, one for each channel, or dst's shape, %s", cb_last_error(),
                   cb_shape_to_text(&channel).text, cb_shape_to_text(&full).text);
}

int cb_shapes_axes(const cb_shapes *given)
{
    const bool is_packed = cb_format_pack(given->format) > 1;
    const int axes = given->src.rank - 2 - is_packed;
    return axes == 3 || (axes == 1 && !is_packed) ? axes : 2;
}

cb_status cb_deduce(const cb_shapes *given, int axes, const cb_problem *window, cb_shape *dst)
{
    cb_problem problem = *window;
    if (read_problem(given, axes, &problem) != CB_OK)
        return CB_INVALID;
    cb_tensor tensor = cb_dst_tensor(&problem, given->format);
    tensor.d = axes == 3 ? cb_od(&problem) : 0;
    *dst = as_written(cb_tensor_shape(&tensor), given->format, axes);
    if (given->bias.rank && check_bias(&given->bias, &tensor, axes) != CB_OK)
        return CB_INVALID;
    if (given->z.rank && match("z", &given->z, dst) != CB_OK)
        return cb_fail(CB_INVALID, "%s: z must have dst's shape, %s", cb_last_error(), cb_shape_to_text(dst).text);
    return CB_OK;
}
