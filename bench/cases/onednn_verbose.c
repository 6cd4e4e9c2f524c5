/* The lines that oneDNN prints under ONEDNN_VERBOSE=1. */
#include "bench/cases/descriptor.h"
#include "bench/cases/formats.h"

#include <stdlib.h>
#include <string.h>

/* The fields after "exec". Those before it vary by version. */
enum { ENGINE, PRIMITIVE, IMPLEMENTATION, DIRECTION, TENSORS, ATTRIBUTES, AUXILIARY, DESCRIPTOR, TIME_MS, FIELDS };
enum { WORD_BYTES = 32 };

static const struct {
    const char *name;
    cb_act act;
} activations[] = {
    {"eltwise_relu", CB_ACT_RELU},
    {"eltwise_clip:0:6", CB_ACT_RELU6},
    {"eltwise_clip_v2:0:6", CB_ACT_RELU6},
    {"eltwise_bounded_relu:6", CB_ACT_RELU6},
    {"eltwise_logistic", CB_ACT_SIGMOID},
    {"eltwise_hardswish", CB_ACT_HSWISH},
    {"eltwise_hardswish:0.166667:0.5", CB_ACT_HSWISH},
};

static char *find_record(char *line, bool follows_record)
{
    (void)follows_record;
    char *record = strstr(line, "dnn_verbose,");
    return record ? record : strstr(line, "dnnl_verbose,");
}

/* The type in "src:f32:..." or, before version 3.6, "src_f32:...". Empty when the tensor is absent. */
static void tensor_type(const char *tensors, const char *tensor, char type[WORD_BYTES])
{
    const char *found = strstr(tensors, tensor);
    const char *start = found && found[strlen(tensor)] ? found + strlen(tensor) + 1 : "";
    snprintf(type, WORD_BYTES, "%.*s", (int)strcspn(start, ": "), start);
    if (strcmp(type, "undef") == 0)
        *type = '\0';
}

static cb_status read_tensors(cb_import *import, const char *tensors, cb_problem *problem)
{
    char src[WORD_BYTES], bias[WORD_BYTES], dst[WORD_BYTES];
    tensor_type(tensors, "src", src);
    tensor_type(tensors, "bia", bias);
    tensor_type(tensors, "dst", dst);
    if (!*src)
        return cb_fail(CB_INVALID, "the record does not give src's type");
    problem->bias = *bias ? CB_BIAS_CHANNEL : CB_BIAS_NONE;
    return cb_import_types(import, src, dst, problem);
}

/* In "binary_add:f32:14", the mask has a bit for each of N, C, H and W along which the tensor varies. */
static bool adds_whole_tensor(const char *post_op)
{
    enum { CHANNEL_BIT = 2, PIXEL_BITS = 4 | 8 };
    static const char binary[] = "binary_add:";
    const char *colon = strncmp(post_op, binary, strlen(binary)) == 0 ? strchr(post_op + strlen(binary), ':') : NULL;
    const long mask = colon ? strtol(colon + 1, NULL, 10) : 0;
    return strncmp(post_op, "sum", 3) == 0 || ((mask & CHANNEL_BIT) && (mask & PIXEL_BITS));
}

/* The operator has one addition, then one activation. Returns whether the post-op fits there. */
static bool fuse(const char *post_op, cb_problem *problem)
{
    if (problem->act != CB_ACT_IDENTITY)
        return false;
    if (!problem->z && adds_whole_tensor(post_op))
        return problem->z = true;
    for (size_t i = 0; i < CB_COUNT(activations); i++) {
        if (strcmp(post_op, activations[i].name) == 0 && (!problem->dst_s32 || activations[i].act == CB_ACT_RELU)) {
            problem->act = activations[i].act;
            return true;
        }
    }
    return false;
}

/* "attr-post-ops:sum+eltwise_relu ..." or, before version 2.3, "post_ops:'sum;eltwise_relu;';". */
static void read_post_ops(cb_import *import, char *attributes, cb_problem *problem)
{
    char *list = strstr(attributes, "post-ops:");
    if (!list && !(list = strstr(attributes, "post_ops:")))
        return;
    list += strlen("post-ops:");
    list += *list == '\'';
    list[strcspn(list, "' ")] = '\0';
    for (const char *post_op; (post_op = strsep(&list, "+;"));) {
        if (*post_op && !fuse(post_op, problem)) {
            char caveat[2 * WORD_BYTES];
            snprintf(caveat, sizeof caveat, "without the post-op %s", post_op);
            cb_import_tally(import, CB_TALLY_CAVEAT, caveat);
            return;
        }
    }
}

static cb_status read_convolution(cb_import *import, char *const *fields)
{
    if (strncmp(fields[DIRECTION], "backward", 8) == 0)
        return cb_fail(CB_DECLINED, "backward");
    if (strncmp(fields[DIRECTION], "forward", 7) != 0)
        return cb_fail(CB_INVALID, "'%.40s' is not a direction", fields[DIRECTION]);
    cb_descriptor parsed;
    cb_status status;
    if ((status = cb_descriptor_parse(fields[DESCRIPTOR], &parsed)) != CB_OK ||
        (status = read_tensors(import, fields[TENSORS], &parsed.problem)) != CB_OK)
        return status;
    if (parsed.is_cropped)
        cb_import_tally(import, CB_TALLY_CAVEAT, cb_cropped_caveat);
    parsed.problem.act = CB_ACT_IDENTITY;
    read_post_ops(import, fields[ATTRIBUTES], &parsed.problem);
    return cb_import_count(import, &parsed.problem);
}

static cb_status read_record(cb_import *import, cb_input *input, char *record)
{
    char *rest = strstr(record, ",exec,");
    if (!rest) /* a header, or a primitive being created */
        return input->is_unended ? CB_FAILED : CB_OK;
    rest += strlen(",exec,");
    char *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        fields[i] = strsep(&rest, ",");

    if (!fields[IMPLEMENTATION])
        return cb_fail(CB_FAILED, "the record stops at its primitive");
    if (strcmp(fields[PRIMITIVE], "deconvolution") == 0)
        return cb_fail(CB_DECLINED, "transposed");
    if (strcmp(fields[PRIMITIVE], "convolution") != 0)
        return cb_fail(CB_DECLINED, "of other primitives");
    char *end = fields[TIME_MS];
    if (end)
        (void)strtod(fields[TIME_MS], &end);
    if (end == fields[TIME_MS])
        return cb_fail(CB_FAILED, "expected a descriptor and a time, 6 and 7 fields after 'convolution'");
    return read_convolution(import, fields);
}

const cb_log_format cb_onednn_verbose_format = {.find = find_record, .read = read_record};
