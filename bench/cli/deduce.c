/* bench_convbias deduce: dst's shape from the other tensors'. */
#include "bench/cli/command.h"
#include "layouts/axis.h"
#include "layouts/shape.h"
#include <argp.h>

enum { FORMAT = 0x100, SRC, FILTER, BIAS, Z, GROUPED, TRANSPOSED, LIST };
enum { STRIDE, DILATION, OUTPUT_PAD, PAD, LISTS };

static const char *const list_flags[LISTS] = {"--stride", "--dilation", "--output-pad", "--pad"};

typedef struct {
    cb_shapes shapes;
    cb_shape lists[LISTS];
    bool transposed;
} deduce_options;

static const struct argp_option deduce_flags[] = {
    {.name = "format",
     .key = FORMAT,
     .arg = "FORMAT",
     .doc = "nchw (the default), nhwc, nchw44, nchw88, nchw1616 or nchw4"},
    {.name = "src-shape",
     .key = SRC,
     .arg = "SHAPE",
     .doc = "Sizes in the format's order, such as 1,16,56,56,4. Depth goes before height"},
    {.name = "filter-shape", .key = FILTER, .arg = "SHAPE", .doc = "Dense, unless --grouped is given"},
    {.name = "bias-shape", .key = BIAS, .arg = "SHAPE", .doc = "dst's shape, or that with only its channels above 1"},
    {.name = "z-shape", .key = Z, .arg = "SHAPE", .doc = "dst's shape"},
    {.name = "grouped", .key = GROUPED, .doc = "The filter is grouped or channel-wise"},
    {.name = "transposed", .key = TRANSPOSED, .doc = "A transposed layer: its filter has IC and OC swapped"},
    {.name = "deconv", .key = TRANSPOSED, .doc = "The same"},
    {.name = "stride", .key = LIST + STRIDE, .arg = "[D,]H,W", .doc = "1 by default; one number sets all"},
    {.name = "pad",
     .key = LIST + PAD,
     .arg = "[D,]H,W|T,L,B,R",
     .doc = "0 by default; one number sets all. Each side in 3-D: front,T,L,back,B,R"},
    {.name = "dilation", .key = LIST + DILATION, .arg = "[D,]H,W", .doc = "1, the default, means none"},
    {.name = "output-pad", .key = LIST + OUTPUT_PAD, .arg = "[D,]H,W", .doc = "Of a transposed layer; 0 by default"},
    {0},
};

/* A 3-D first layer's plain src has the rank of a packed 2-D one, so there only the lists can tell. */
static int count_axes(const deduce_options *options)
{
    const cb_shapes *shapes = &options->shapes;
    for (int list = 0; list < LISTS; list++)
        if (cb_format_packs_twice(shapes->format) && shapes->src.rank == 5 && !shapes->grouped &&
            (options->lists[list].rank == 3 || options->lists[list].rank == 6))
            return 3;
    return cb_shapes_axes(shapes);
}

/* A shorter list repeats. */
static int64_t item(const deduce_options *options, int list, int index)
{
    const cb_shape *given = &options->lists[list];
    return given->rank ? given->dims[index % given->rank] : list <= DILATION;
}

static cb_status make_window(const deduce_options *options, int axes, cb_problem *window)
{
    static const char *const counts[2][CB_SPATIAL_AXES] = {
        {"1 number", "1 or 2 numbers", "1 or 3 numbers"}, {"1 or 2 numbers", "1, 2 or 4 numbers", "1, 3 or 6 numbers"}};
    for (int list = 0; list < LISTS; list++) {
        const int count = options->lists[list].rank;
        if (count > 1 && count != axes && (list != PAD || count != 2 * axes))
            return cb_fail(CB_INVALID, "%s takes %s, not %d, as src is %d-D", list_flags[list],
                           counts[list == PAD][axes - 1], count, axes);
    }
    *window = (cb_problem)CB_PROBLEM_INIT;
    window->transposed = options->transposed;
    for (int i = 0; i < axes; i++)
        cb_axis_set(window, CB_SPATIAL_AXES - axes + i,
                    &(cb_axis){.stride = item(options, STRIDE, i),
                               .dilation = item(options, DILATION, i),
                               .pad_before = item(options, PAD, i),
                               .pad_after = item(options, PAD, axes + i),
                               .output_pad = item(options, OUTPUT_PAD, i)});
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
    deduce_options *options = state->input;
    cb_shapes *shapes = &options->shapes;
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
    else if (key == TRANSPOSED)
        options->transposed = true;
    else if (key >= LIST && key < LIST + LISTS)
        status = cb_shape_parse(list_flags[key - LIST], value, key - LIST <= DILATION, &options->lists[key - LIST]);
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
    deduce_options options = {.shapes = {.format = CB_NCHW}};
    if (argp_parse(&parser, argc, argv, 0, NULL, &options) != 0)
        return cb_refuse();
    const int axes = count_axes(&options);
    cb_problem window;
    cb_shape dst;
    if (make_window(&options, axes, &window) != CB_OK || cb_deduce(&options.shapes, axes, &window, &dst) != CB_OK)
        return cb_refuse();
    puts(cb_shape_to_text(&dst).text);
    return CB_EXIT_DONE;
}

const cb_command cb_deduce_command = {
    .name = "deduce",
    .summary = "dst's shape, from those of src, filter and bias",
    .main = deduce_main,
};
