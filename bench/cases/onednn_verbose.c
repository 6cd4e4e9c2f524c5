/* The lines that oneDNN prints under ONEDNN_VERBOSE=1, and MKL-DNN under MKLDNN_VERBOSE=1. */
#include "bench/cases/descriptor.h"
#include "bench/cases/formats.h"
#include "bench/cases/onednn_attributes.h"
#include "bench/cases/shell.h"

#include <ctype.h>
#include <string.h>

/* The fields from the primitive on. Those before it vary by version, and the oldest have no attributes. */
enum { PRIMITIVE, IMPLEMENTATION, DIRECTION, TENSORS, ATTRIBUTES, AUXILIARY, DESCRIPTOR, TIME_MS, FIELDS };
enum { WORD_BYTES = 32, RECORD_BYTES = 4096 };

typedef struct {
    char text[RECORD_BYTES];
    char *fields[FIELDS];
} verbose_record;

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
    if (strncmp(type, "undef", 5) == 0)
        *type = '\0';
}

/* MKL-DNN 0.x gives formats alone. Integer and bf16 kernels say so in their names, or interleave the weights. */
static cb_status read_formats(char *const *fields, cb_problem *problem, cb_caveat *caveat)
{
    static const char *const signs[] = {"int8", "s8", "s16", "bf16", "o4i", "o2i"};
    for (size_t i = 0; i < CB_COUNT(signs); i++)
        if (strstr(fields[IMPLEMENTATION], signs[i]) || strstr(fields[TENSORS], signs[i]))
            return cb_fail(CB_DECLINED, "that are not f32, in an MKL-DNN 0.x log, which gives no types");
    problem->bias = strstr(fields[TENSORS], "fbia:undef") ? CB_BIAS_NONE : CB_BIAS_CHANNEL;
    cb_caveat_add(caveat, "as f32 with no post-ops, since an MKL-DNN 0.x log gives neither");
    return CB_OK;
}

static cb_status read_tensors(char *const *fields, cb_problem *problem, cb_caveat *caveat)
{
    if (strncmp(fields[TENSORS], "fsrc:", 5) == 0)
        return read_formats(fields, problem, caveat);
    char src[WORD_BYTES], weights[WORD_BYTES], bias[WORD_BYTES], dst[WORD_BYTES];
    tensor_type(fields[TENSORS], "src", src);
    tensor_type(fields[TENSORS], "wei", weights);
    tensor_type(fields[TENSORS], "bia", bias);
    tensor_type(fields[TENSORS], "dst", dst);
    if (!*src)
        return cb_fail(CB_INVALID, "the record does not give src's type");
    problem->bias = *bias ? CB_BIAS_CHANNEL : CB_BIAS_NONE;
    return cb_import_types(src, weights, dst, problem, caveat);
}

/* A line that was wrapped at a space may have lost it. */
static size_t attribute_length(const char *text)
{
    size_t length = 0;
    for (bool is_quoted = false; text[length]; length++) {
        is_quoted ^= text[length] == '\'';
        if (!is_quoted && (strchr(" ;", text[length]) || (length && strncmp(text + length, "attr-", 5) == 0)))
            break;
    }
    return length;
}

/* "attr-fpmath:bf16 attr-post-ops:sum+eltwise_relu" or, before version 2.3, "oscale:2;post_ops:'sum;';". */
static void read_attributes(const char *text, cb_problem *problem, cb_caveat *caveat)
{
    for (size_t length; (length = attribute_length(text += strspn(text, " ;"))); text += length) {
        char attribute[RECORD_BYTES], *value = attribute;
        snprintf(attribute, sizeof attribute, "%.*s", (int)length, text);
        const char *name = strsep(&value, ":");
        cb_onednn_attribute(name + (strncmp(name, "attr-", 5) == 0 ? 5 : 0), value ? value : "on", problem, caveat);
    }
}

static cb_status read_convolution(cb_import *import, char *const *fields, bool is_run)
{
    if (strncmp(fields[DIRECTION], "backward", 8) == 0)
        return cb_fail(CB_DECLINED, "backward");
    if (strncmp(fields[DIRECTION], "forward", 7) != 0)
        return cb_fail(CB_INVALID, "'%.40s' is not a direction", fields[DIRECTION]);
    cb_descriptor parsed;
    cb_caveat caveat = {""};
    const bool transposed = strcmp(fields[PRIMITIVE], "deconvolution") == 0;
    cb_status status;
    if ((status = cb_descriptor_parse(fields[DESCRIPTOR], transposed, &parsed)) != CB_OK ||
        (status = read_tensors(fields, &parsed.problem, &caveat)) != CB_OK)
        return status;
    if (parsed.is_cropped)
        cb_caveat_add(&caveat, "%s", cb_cropped_caveat);
    parsed.problem.act = CB_ACT_IDENTITY;
    read_attributes(fields[ATTRIBUTES], &parsed.problem, &caveat);
    return cb_import_count(import, &parsed.problem, &caveat, is_run);
}

/* The last key that oneDNN prints. */
static bool ends_with_left_padding(const char *descriptor)
{
    const char *key = strstr(descriptor, "pw");
    return key && isdigit((unsigned char)key[2]) && !key[2 + strspn(key + 2, "0123456789 `")];
}

/* Returns whether the record is whole, as far as its descriptor. */
static bool split_record(const char *text, verbose_record *record)
{
    snprintf(record->text, sizeof record->text, "%s", text);
    char *rest = record->text, **fields = record->fields;
    for (int i = 0; i < FIELDS; i++) {
        const bool is_absent = i == ATTRIBUTES && rest && strncmp(rest, "alg:", 4) == 0;
        fields[i] = is_absent ? "" : strsep(&rest, ",");
        if (i < TIME_MS && (!fields[i] || cb_is_elided(fields[i])))
            return false;
    }
    if (!fields[TIME_MS] && !ends_with_left_padding(fields[DESCRIPTOR]))
        return false;
    fields[DESCRIPTOR][strcspn(fields[DESCRIPTOR], " `")] = '\0';
    return cb_descriptor_keys(fields[DESCRIPTOR]) > 0;
}

/* Joins the lines into which a terminal has wrapped the record. */
static cb_status gather_record(cb_input *input, const char *start, verbose_record *record)
{
    enum { MOST_LINES = 16 }; /* of 40 columns */
    char text[RECORD_BYTES];
    snprintf(text, sizeof text, "%s", start);
    for (int lines = 1; !split_record(text, record); lines++) {
        if (input->is_unended && lines == 1)
            return CB_FAILED;
        bool goes_on = lines < MOST_LINES && !cb_is_elided(text);
        if (goes_on && cb_input_next_line(input) != CB_OK)
            return CB_INVALID;
        if (goes_on && (!input->line || !*input->line || find_record(input->line, true))) {
            cb_input_unread_line(input);
            goes_on = false;
        }
        if (!goes_on)
            return cb_fail(CB_DECLINED, "elided, cut short or wrapped");
        const size_t length = strlen(text);
        snprintf(text + length, sizeof text - length, "%s", input->line);
    }
    return CB_OK;
}

/* What follows "exec," or "create:cache_miss,", less the engine. NULL for other lines. */
static const char *find_primitive(const char *record, bool is_run)
{
    const char *found = strstr(record, is_run ? ",exec," : ",create");
    if (!found || !(found = strchr(found + 1, ',')))
        return NULL;
    const bool has_engine = strncmp(found, ",cpu", 4) == 0 || strncmp(found, ",gpu", 4) == 0;
    const char *comma = has_engine ? strchr(found + 1, ',') : found;
    return comma ? comma + 1 : "";
}

/* The name ends at a comma, or with the text. */
static bool is_convolution(const char *primitive)
{
    primitive += strncmp(primitive, "de", 2) == 0 ? 2 : 0;
    return strcmp(primitive, "convolution") == 0 || strncmp(primitive, "convolution,", 12) == 0;
}

static cb_status read_record(cb_import *import, cb_input *input, char *text)
{
    const char *primitive = find_primitive(text, true);
    const bool is_run = primitive != NULL;
    if (!is_run && import->takes_unrun && (strstr(text, ",create,") || strstr(text, ",create:cache_")))
        primitive = find_primitive(text, false);
    if (!primitive) /* a header, or a primitive being created */
        return input->is_unended ? CB_FAILED : CB_OK;
    if (strchr(primitive, ',') && !is_convolution(primitive))
        return cb_fail(CB_DECLINED, "of other primitives");
    verbose_record record;
    const cb_status status = gather_record(input, primitive, &record);
    if (status == CB_OK && !is_convolution(record.fields[PRIMITIVE]))
        return cb_fail(CB_DECLINED, "of other primitives");
    return status != CB_OK ? status : read_convolution(import, record.fields, is_run);
}

const cb_log_format cb_onednn_verbose_format = {.find = find_record, .read = read_record};
