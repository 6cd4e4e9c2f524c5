/* bench_convbias run: one contestant on tensors from raw files. */
#include "algos/plan.h"
#include "algos/plugin.h"
#include "bench/check/random.h"
#include "bench/cli/case_options.h"
#include "bench/cli/command.h"
#include "bench/cli/contestant_options.h"
#include "bench/cli/flags.h"
#include "bench/contrast/single.h"
#include "reports/store/file.h"
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SRC, FILTER, BIAS, Z, SCALES, DST, FILES };
enum { FIRST_FILE = 0x100, SRC_SCALE = FIRST_FILE + FILES, FILTER_SCALE, DST_SCALE, SRC_ZERO_POINT, DST_ZERO_POINT };

/* The files come first, in their order. */
static const struct argp_option run_flags[] = {
    {.name = "src-file", .key = FIRST_FILE + SRC, .arg = "FILE", .doc = "N,IC,[D,]H,W", .group = 1},
    {.name = "filter-file",
     .key = FIRST_FILE + FILTER,
     .arg = "FILE",
     .doc = "OC,IC/G,[KD,]KH,KW, or IC,OC/G,... if transposed; s8 for the integer types"},
    {.name = "bias-file",
     .key = FIRST_FILE + BIAS,
     .arg = "FILE",
     .doc = "OC, or dst's shape; s32 for the integer types. Without it, no bias"},
    {.name = "z-file", .key = FIRST_FILE + Z, .arg = "FILE", .doc = "Of dst's shape and type; it implies --z"},
    {.name = "filter-scale-file",
     .key = FIRST_FILE + SCALES,
     .arg = "FILE",
     .doc = "OC f32 scales, in place of --filter-scale"},
    {.name = "dst-file",
     .key = FIRST_FILE + DST,
     .arg = "FILE",
     .doc = "Written as N,OC,[OD,]OH,OW; - is standard output"},
    {.doc = "Integer types, where real value = (stored value - zero point) * scale:"},
    {.name = "src-scale", .key = SRC_SCALE, .arg = "SCALE", .doc = "1 by default"},
    {.name = "filter-scale",
     .key = FILTER_SCALE,
     .arg = "SCALE[,...]",
     .doc = "One for all output channels, or one for each; 1 by default"},
    {.name = "dst-scale", .key = DST_SCALE, .arg = "SCALE", .doc = "Of z too; 1 by default"},
    {.name = "src-zero-point", .key = SRC_ZERO_POINT, .arg = "N", .doc = "For u8; 0 by default"},
    {.name = "dst-zero-point", .key = DST_ZERO_POINT, .arg = "N", .doc = "For u8, of z too; 0 by default"},
    {0},
};

typedef struct {
    cb_contestants_config config;
    cb_case_options cases;
    const char *paths[FILES], *filter_scales;
    bool is_quantised;
    cb_contestants contestants;
    void *arrays[FILES];
    size_t dst_bytes;
    cb_single_run run;
} invocation;

static error_t parse_run_flag(int key, char *value, struct argp_state *state)
{
    invocation *in = state->input;
    cb_weights *weights = &in->run.weights;
    in->is_quantised |= key == FIRST_FILE + SCALES || (key >= SRC_SCALE && key <= DST_ZERO_POINT);
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &in->cases;
        state->child_inputs[1] = &in->config;
    } else if (key >= FIRST_FILE && key < FIRST_FILE + FILES) {
        in->paths[key - FIRST_FILE] = value;
    } else if (key == SRC_SCALE) {
        weights->src_scale = (float)cb_flag_positive(state, "--src-scale", value);
    } else if (key == FILTER_SCALE) {
        in->filter_scales = value;
    } else if (key == DST_SCALE) {
        weights->dst_scale = (float)cb_flag_positive(state, "--dst-scale", value);
    } else if (key == SRC_ZERO_POINT) {
        weights->src_zero_point = (int32_t)cb_flag_int(state, "--src-zero-point", value, 0, UINT8_MAX);
    } else if (key == DST_ZERO_POINT) {
        weights->dst_zero_point = (int32_t)cb_flag_int(state, "--dst-zero-point", value, 0, UINT8_MAX);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static cb_status spare_input(const invocation *in, const char *path)
{
    if (cb_file_is_same(path, in->paths[DST]))
        return cb_fail(CB_INVALID, "--dst-file would overwrite %s, which this command reads", path);
    return CB_OK;
}

static cb_status spare_inputs(const invocation *in)
{
    const char *source = in->cases.cases.items[0].source;
    cb_status status = spare_input(in, strcmp(source, "standard input") == 0 ? "/dev/stdin" : source);
    if (status == CB_OK)
        status = spare_input(in, in->config.tuning_path);
    for (int i = 0; status == CB_OK && i < in->config.plugin_count; i++)
        status = spare_input(in, cb_plugin_path(in->config.plugins[i]));
    for (int file = 0; status == CB_OK && file < DST; file++)
        status = spare_input(in, in->paths[file]);
    return status;
}

static cb_status check_usage(const invocation *in)
{
    if (in->config.contestant_count != 1 || in->config.point_count != 1)
        return cb_fail(CB_INVALID, "run takes one contestant, on one number of threads");
    if (in->cases.cases.count != 1)
        return cb_fail(CB_INVALID, "run takes one case, such as --case mb1ic8ih16oc8kh3, and has %d",
                       in->cases.cases.count);
    if (!in->paths[SRC] || !in->paths[FILTER] || !in->paths[DST])
        return cb_fail(CB_INVALID, "run needs --src-file, --filter-file and --dst-file");
    if (in->paths[SCALES] && in->filter_scales)
        return cb_fail(CB_INVALID, "give --filter-scale or --filter-scale-file, not both");
    return spare_inputs(in) == CB_OK ? cb_file_check_writable(in->paths[DST]) : CB_INVALID;
}

/* Which files are given decides on bias and z, unless a flag says otherwise. */
static cb_status settle_problem(invocation *in)
{
    cb_problem *problem = &in->run.problem;
    const int dtype = in->contestants.items[0].dtype;
    *problem = in->cases.cases.items[0].problem;
    if (dtype != CB_CASES_DTYPE)
        *problem = cb_problem_in_dtype(problem, (cb_dtype)dtype);
    if (!in->cases.overrides[CB_FIELD_BIAS] && problem->bias != CB_BIAS_FULL)
        problem->bias = in->paths[BIAS] ? CB_BIAS_CHANNEL : CB_BIAS_NONE;
    if (!in->cases.overrides[CB_FIELD_Z])
        problem->z |= in->paths[Z] != NULL;

    if (!in->paths[BIAS] != (problem->bias == CB_BIAS_NONE))
        return cb_fail(CB_INVALID, "the case has %s --bias-file",
                       in->paths[BIAS] ? "no bias, so drop" : "a bias: give");
    if (!in->paths[Z] == problem->z)
        return cb_fail(CB_INVALID, "the case has %s --z-file", in->paths[Z] ? "no z, so drop" : "a z: give");
    if (in->is_quantised && !cb_dtype_is_integer(problem->dtype))
        return cb_fail(CB_INVALID, "scales and zero points need --dtype s8 or u8");
    return cb_problem_check(problem);
}

static cb_status read_array(invocation *in, int file, cb_dtype dtype, int64_t elems)
{
    const char *path = in->paths[file];
    if (!path)
        return CB_OK;
    FILE *stream = fopen(path, "rbe");
    struct stat info;
    if (!stream || fstat(fileno(stream), &info) != 0 || (S_ISDIR(info.st_mode) && (errno = EISDIR))) {
        cb_set_error("--%s %s: %s", run_flags[file].name, path, strerror(errno));
        if (stream)
            fclose(stream);
        return CB_INVALID;
    }
    const size_t bytes = elems * cb_dtype_bytes(dtype);
    size_t found = S_ISREG(info.st_mode) ? (size_t)info.st_size : bytes; /* a pipe's size shows only on reading */
    if (found == bytes && (in->arrays[file] = cb_alloc(bytes)))
        found = fread(in->arrays[file], 1, bytes, stream);
    const bool has_more = in->arrays[file] && fgetc(stream) != EOF;
    fclose(stream);
    if (found != bytes || has_more)
        return cb_fail(CB_INVALID, "--%s %s has %s%zu bytes, and the case needs %zu: %" PRId64 " raw values of %s",
                       run_flags[file].name, path, has_more ? "over " : "", found, bytes, elems, cb_dtype_names[dtype]);
    return in->arrays[file] ? CB_OK : CB_NO_MEMORY;
}

static cb_status parse_filter_scales(invocation *in)
{
    const int64_t channels = in->run.problem.oc;
    float *scales = in->arrays[SCALES] = cb_alloc(channels * sizeof *scales);
    if (!scales)
        return CB_NO_MEMORY;
    int64_t count = 0;
    char *end = NULL;
    for (const char *text = in->filter_scales; !end || *end; text = end + 1, count++) {
        scales[cb_min(count, channels - 1)] = strtof(text, &end);
        if (end == text || (*end && *end != ','))
            return cb_fail(CB_INVALID, "--filter-scale must be numbers split by commas, not '%.200s'",
                           in->filter_scales);
    }
    if (count != 1 && count != channels)
        return cb_fail(CB_INVALID, "--filter-scale has %" PRId64 " values, and needs 1 or %" PRId64, count, channels);
    for (int64_t c = count; c < channels; c++)
        scales[c] = scales[0];
    return CB_OK;
}

static cb_status read_inputs(invocation *in)
{
    cb_single_run *run = &in->run;
    const cb_problem *p = &run->problem;
    if (read_array(in, SRC, p->dtype, cb_src_elems(p)) != CB_OK ||
        read_array(in, FILTER, cb_filter_dtype(p), cb_filter_elems(p)) != CB_OK ||
        read_array(in, BIAS, cb_bias_dtype(p), cb_bias_elems(p)) != CB_OK ||
        read_array(in, Z, cb_dst_dtype(p), cb_dst_elems(p)) != CB_OK ||
        read_array(in, SCALES, CB_F32, p->oc) != CB_OK || (in->filter_scales && parse_filter_scales(in) != CB_OK))
        return CB_INVALID;
    run->src = in->arrays[SRC];
    run->z = in->arrays[Z];
    run->weights.filter = in->arrays[FILTER];
    run->weights.bias = in->arrays[BIAS];
    run->weights.filter_scales = in->arrays[SCALES];
    in->dst_bytes = cb_dst_elems(p) * cb_dtype_bytes(cb_dst_dtype(p));
    run->dst = cb_shared_alloc(in->dst_bytes);
    return run->dst ? cb_weights_check(p, &run->weights) : CB_NO_MEMORY;
}

static cb_status write_dst(FILE *stream, const void *context)
{
    const invocation *in = context;
    fwrite(in->run.dst, 1, in->dst_bytes, stream);
    return CB_OK;
}

static int execute(invocation *in)
{
    if (check_usage(in) != CB_OK || cb_contestants_open(&in->contestants, &in->config) != CB_OK ||
        settle_problem(in) != CB_OK || read_inputs(in) != CB_OK || cb_run_single(&in->run) != CB_OK)
        return cb_refuse();
    if (in->run.status == CB_ROW_OK)
        return cb_file_overwrite(in->paths[DST], write_dst, in) == CB_OK ? CB_EXIT_DONE : cb_refuse();
    cb_set_error("%s: %s: %s", in->config.contestants[0], cb_row_status_names[in->run.status], in->run.reason);
    cb_refuse();
    return in->run.status == CB_ROW_DECLINED ? CB_EXIT_USAGE : CB_EXIT_WRONG;
}

static int run_main(int argc, char **argv)
{
    const struct argp parser = {
        .options = run_flags,
        .parser = parse_run_flag,
        .args_doc = "A CASE --src-file X --filter-file W --dst-file Y",
        .doc = "Runs one contestant on your tensors. Files are raw little-endian arrays, as NumPy's tofile writes "
               "them, in logical order whatever format runs.\v"
               "Example:\n  bench_convbias run direct --case mb1ic8ih16oc4kh3ph1 --src-file x.bin \\\n"
               "      --filter-file w.bin --bias-file b.bin --dst-file y.bin",
        .children = (const struct argp_child[]){{.argp = &cb_case_argp}, {.argp = &cb_contestants_argp}, {0}},
    };
    invocation in = {.config = CB_CONTESTANTS_CONFIG_INIT,
                     .run = {.contestants = &in.contestants, .weights = CB_WEIGHTS_INIT}};
    if (argp_parse(&parser, argc, argv, 0, NULL, &in) != 0)
        return CB_EXIT_USAGE;
    const int status = execute(&in);
    for (int file = 0; file < FILES; file++)
        free(in.arrays[file]);
    cb_shared_free(in.run.dst, in.dst_bytes);
    cb_contestants_close(&in.contestants);
    cb_cases_free(&in.cases.cases);
    return status;
}

const cb_command cb_run_command = {
    .name = "run",
    .summary = "one contestant on your own tensors",
    .main = run_main,
};
