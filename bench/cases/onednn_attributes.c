#include "bench/cases/onednn_attributes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { POST_OP_BYTES = 64, POST_OP_ARGUMENTS = 3 };

/* As "eltwise_clip:0:6" or "add:f32:per_tensor". An argument that is left out is empty. */
typedef struct {
    char buffer[POST_OP_BYTES];
    const char *name, *arguments[POST_OP_ARGUMENTS];
} post_op;

static const struct {
    const char *name;
    double alpha, beta; /* NAN for one that the function does not use */
    cb_act act;
} activations[] = {
    {"relu", 0, NAN, CB_ACT_RELU},
    {"clip", 0, 6, CB_ACT_RELU6},
    {"clip_v2", 0, 6, CB_ACT_RELU6},
    {"bounded_relu", 6, NAN, CB_ACT_RELU6},
    {"brelu", 6, NAN, CB_ACT_RELU6},
    {"logistic", NAN, NAN, CB_ACT_SIGMOID},
    {"hardswish", 0, 0, CB_ACT_HSWISH}, /* it has no parameters before version 3 */
    {"hardswish", 1. / 6, 0.5, CB_ACT_HSWISH},
    {"swish", 1, NAN, CB_ACT_SILU},
    {"gelu_erf", NAN, NAN, CB_ACT_GELU},
    {"gelu_tanh", NAN, NAN, CB_ACT_GELU_TANH},
    {"gelu", NAN, NAN, CB_ACT_GELU_TANH}, /* the only kind in its first versions */
    {"tanh", NAN, NAN, CB_ACT_TANH},
    {"relu", NAN, NAN, CB_ACT_LEAKY_RELU},
};

static void split_post_op(const char *text, int length, post_op *op)
{
    snprintf(op->buffer, sizeof op->buffer, "%.*s", length, text);
    char *rest = op->buffer, *name = strsep(&rest, ":");
    for (int i = 0; i < POST_OP_ARGUMENTS; i++)
        op->arguments[i] = rest ? strsep(&rest, ":") : "";
    char *for_training = strstr(name, "_use_dst");
    if (for_training || (for_training = strstr(name, "_dst")))
        *for_training = '\0';
    const bool has_kind = strncasecmp(name, "eltwise_", 8) == 0 || strncasecmp(name, "binary_", 7) == 0;
    op->name = has_kind ? strchr(name, '_') + 1 : name;
}

/* People round 1/6 to three digits. */
static bool is_near(const char *argument, double fallback, double wanted)
{
    char *end = "";
    const double value = *argument ? strtod(argument, &end) : fallback;
    return !*end && (isnan(wanted) || fabs(value - wanted) <= 5e-3 * wanted);
}

/* A mask has a bit for each of N, C and the spatial axes along which the tensor varies. */
static bool adds_whole_tensor(const post_op *op)
{
    enum { CHANNEL_BIT = 2, PIXEL_BITS = 4 | 8 | 16 };
    const long mask = strtol(op->arguments[1], NULL, 10);
    return strcasecmp(op->name, "add") == 0 &&
           (strcasecmp(op->arguments[1], "per_tensor") == 0 || ((mask & CHANNEL_BIT) && (mask & PIXEL_BITS)));
}

static bool fuse_addition(const post_op *op, cb_problem *problem, cb_caveat *caveat)
{
    const bool is_sum = strcasecmp(op->name, "sum") == 0;
    if (problem->z || !(is_sum || adds_whole_tensor(op)))
        return false;
    if (is_sum && !(is_near(op->arguments[0], 1, 1) && is_near(op->arguments[1], 0, 0)))
        cb_caveat_add(caveat, "without the scale or zero point of the post-op sum");
    problem->z_after = problem->act != CB_ACT_IDENTITY;
    return problem->z = true;
}

static bool fuse_activation(const post_op *op, cb_problem *problem)
{
    const float alpha = strtof(op->arguments[0], NULL);
    for (size_t i = 0; problem->act == CB_ACT_IDENTITY && isfinite(alpha) && i < CB_COUNT(activations); i++) {
        if (strcasecmp(op->name, activations[i].name) == 0 && is_near(op->arguments[0], 0, activations[i].alpha) &&
            is_near(op->arguments[1], 0, activations[i].beta) && is_near(op->arguments[2], 1, 1) &&
            (!problem->dst_s32 || activations[i].act == CB_ACT_RELU)) {
            problem->act = activations[i].act;
            if (problem->act == CB_ACT_LEAKY_RELU)
                problem->act_alpha = alpha;
            return true;
        }
    }
    return false;
}

/* A plus sign also stands in exponents. */
static int post_op_length(const char *text)
{
    size_t length = strcspn(text, "+;'\"");
    while (text[length] == '+' && text[length + 1] >= '0' && text[length + 1] <= '9')
        length += 1 + strcspn(text + length + 1, "+;'\"");
    return (int)length;
}

/* "sum+relu" or, before version 2.3, "'sum;relu;'". Those after a fused depthwise layer are that layer's. */
static void read_post_ops(const char *list, cb_problem *problem, cb_caveat *caveat)
{
    bool is_other_layer = false;
    for (int length; (length = post_op_length(list += strspn(list, "+;'\""))); list += length) {
        post_op op;
        split_post_op(list, length, &op);
        is_other_layer |= strncasecmp(op.name, "dw", 2) == 0;
        if (is_other_layer || !(fuse_addition(&op, problem, caveat) || fuse_activation(&op, problem)))
            cb_caveat_add(caveat, "without the post-op %.*s", (int)cb_min(length, POST_OP_BYTES), list);
    }
}

static bool changes_nothing(const char *name, const char *value, const cb_problem *problem)
{
    static const char *const defaults[] = {"", "strict", "strict:false", "none", "none:1"};
    for (size_t i = 0; i < CB_COUNT(defaults); i++)
        if (strcasecmp(value, defaults[i]) == 0)
            return true;
    if (strcmp(name, "scales") == 0 || strcmp(name, "oscale") == 0)
        return cb_dtype_is_integer(problem->dtype) && !problem->dst_s32;
    if (strcmp(name, "zero-points") == 0 || strcmp(name, "zero_points") == 0)
        return problem->dtype == CB_U8 && !problem->dst_s32 && !strstr(value, "wei");
    return strncmp(name, "scratchpad", 10) == 0 || strcmp(name, "deterministic") == 0;
}

void cb_onednn_attribute(const char *name, const char *value, cb_problem *problem, cb_caveat *caveat)
{
    if (strcmp(name, "post-ops") == 0 || strcmp(name, "post_ops") == 0)
        read_post_ops(value, problem, caveat);
    else if (!changes_nothing(name, value, problem))
        cb_caveat_add(caveat, "without attr-%.24s:%.40s", name, value);
}
