/* bench_convbias deduce: dst's shape from the other tensors'. */
#include "bench/cli/command.h"
#include "layouts/shape.h"
#include <argp.h>

enum { FORMAT = 0x100, SRC, FILTER, BIAS, Z, GROUPED, STRIDE, PAD, DILATION };

typedef struct {
    cb_shapes shapes;
    cb_problem window;
} deduce_options;

static const struct argp_option deduce_flags[] = {
    {.name = "format",
     .key = FORMAT,
     .arg = "FORMAT",
     .doc = "nchw (the default), nhwc, nchw44, nchw88, nchw1616 or nchw4"},
    {.name = "src-shape", .key = SRC, .arg = "SHAPE", .doc = "Sizes in the format's order, such as 1,16,56,56,4"},
    {.name = "filter-shape", .key = FILTER, .arg = "SHAPE", .doc = "Dense, unless --grouped is given"},
    {.name = "bias-shape", .key = BIAS, .arg = "SHAPE", .doc = "dst's shape, or that with batch, height and width 1"},
    {.name = "z-shape", .key = Z, .arg = "SHAPE", .doc = "dst's shape"},
    {.name = "grouped", .key = GROUPED, .doc = "The filter is grouped or channel-wise"},
    {.name = "stride", .key = STRIDE, .arg = "H,W", .doc = "1 by default; one number sets both"},
    {.name = "pad", .key = PAD, .arg = "H,W|T,L,B,R", .doc = "0 by default; one number sets all"},
    {.name = "dilation", .key = DILATION, .arg = "H,W", .doc = "1, the default, means none"},
    {0},
};

/* A shorter list repeats. */
static cb_status parse_sides(const char *flag, const char *text, int64_t least, int64_t *const *sides, int count)
{
    cb_shape given;
    if (cb_shape_parse(flag, text, least, &given) != CB_OK)
        return CB_INVALID;
    if (count % given.rank)
        return cb_fail(CB_INVALID, "%s takes %s numbers, not %d", flag, count == 2 ? "1 or 2" : "1, 2 or 4",
                       given.rank);
    for (int i = 0; i < count; i++)
        *sides[i] = given.dims[i % given.rank];
    return CB_OK;
}

static cb_status parse_format(const char *text, cb_format *format)
{
    int index = 0;
    const cb_status status = cb_parse_name("format", cb_format_names, text, &index);
    *format = (cb_format)index;
    return status;
}

static error_t parse_deduce_flag(int key, char *value, struct argp_state *state)
{
    cb_shapes *shapes = &((deduce_options *)state->input)->shapes;
    cb_problem *p = &((deduce_options *)state->input)->window;
    cb_status status = CB_OK;
    if (key == FORMAT)
        status = parse_format(value, &shapes->format);
    else if (key == SRC)
        status = cb_shape_parse("--src-shape", value, 1, &shapes->src);
    else if (key == FILTER)
        status = cb_shape_parse("--filter-shape", value, 1, &shapes->filter);
    else if (key == BIAS)
        status = cb_shape_parse("--bias-shape", value, 1, &shapes->bias);
    else if (key == Z)
        status = cb_shape_parse("--z-shape", value, 1, &shapes->z);
    else if (key == GROUPED)
        shapes->grouped = true;
    else if (key == STRIDE)
        status = parse_sides("--stride", value, 1, (int64_t *[]){&p->stride_h, &p->stride_w}, 2);
    else if (key == PAD)
        status =
            parse_sides("--pad", value, 0, (int64_t *[]){&p->pad_top, &p->pad_left, &p->pad_bottom, &p->pad_right}, 4);
    else if (key == DILATION)
        status = parse_sides("--dilation", value, 1, (int64_t *[]){&p->dilation_h, &p->dilation_w}, 2);
    else if (key == ARGP_KEY_END && (!shapes->src.rank || !shapes->filter.rank))
        status = cb_fail(CB_INVALID, "needs --src-shape and --filter-shape");
    else
        return ARGP_ERR_UNKNOWN;
    if (status != CB_OK)
        argp_failure(state, CB_EXIT_USAGE, 0, "%s", cb_last_error());
    return 0;
}

static int deduce_main(int argc, char **argv)
{
    static const struct argp parser = {
        .options = deduce_flags,
        .parser = parse_deduce_flag,
        .doc = "Prints dst's shape, or the dimension that does not fit.\v"
               "Example:\n  bench_convbias deduce --format nchw44 --src-shape 1,16,56,56,4 \\\n"
               "      --filter-shape 32,16,3,3,4,4 --pad 1,1",
    };
    deduce_options options = {.shapes = {.format = CB_NCHW}, .window = CB_PROBLEM_INIT};
    cb_shape dst;
    if (argp_parse(&parser, argc, argv, 0, NULL, &options) != 0 ||
        cb_deduce(&options.shapes, &options.window, &dst) != CB_OK)
        return cb_refuse();
    puts(cb_shape_to_text(&dst).text);
    return CB_EXIT_DONE;
}

const cb_command cb_deduce_command = {
    .name = "deduce",
    .summary = "dst's shape, from those of src, filter and bias",
    .main = deduce_main,
};
