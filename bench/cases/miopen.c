/* MIOpenDriver command lines, typed or as MIOPEN_ENABLE_LOGGING_CMD=1 prints them. */
#include "bench/cases/formats.h"
#include "bench/cases/shell.h"
#include "layouts/axis.h"
#include "layouts/fields.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    cb_problem problem;
    int64_t directions, dimensions, has_bias;
    int mode, pad_mode;
    bool is_fused; /* CBAInfer, which alone has the next four */
    int64_t fusion, activation;
    double alpha, beta;
    cb_caveat caveat;
} driver_command;

enum { FORWARD_BIT = 1 };
enum { MODE_CONVOLUTION, MODE_TRANSPOSED };
enum { PAD_AS_GIVEN, PAD_SAME, PAD_VALID };
/* Which of convolution, bias, normalisation and activation are fused. */
enum { FUSION_CBNA, FUSION_CNA, FUSION_NA, FUSION_CN, FUSION_CBA, FUSION_CA, FUSION_CB };
enum { PASS_THROUGH = 0, LOGISTIC = 1, TANH = 2, RELU = 3, CLIPPED_RELU = 7, LEAKY_RELU = 8, CLAMP = 10 };
enum { FUSED_BATCH = 32 };

static const driver_command driver_defaults = {
    .problem = {.size = sizeof(cb_problem),
                .n = 100,
                .ic = 3,
                .ih = 32,
                .iw = 32,
                .oc = 32,
                .kh = 3,
                .kw = 3,
                .groups = 1,
                .stride_h = 1,
                .stride_w = 1,
                .dilation_h = 1,
                .dilation_w = 1,
                .id = 32,
                .kd = 3,
                .stride_d = 1,
                .dilation_d = 1,
                .act_alpha = 0.01F,
                .act = CB_ACT_IDENTITY},
    .dimensions = 2,
    .activation = RELU,
    .alpha = 1,
};

static const struct {
    const char *letter, *name;
    size_t offset;
} number_flags[] = {
    {"-n", "--batchsize", offsetof(driver_command, problem.n)},
    {"-c", "--in_channels", offsetof(driver_command, problem.ic)},
    {"-H", "--in_h", offsetof(driver_command, problem.ih)},
    {"-W", "--in_w", offsetof(driver_command, problem.iw)},
    {"-k", "--out_channels", offsetof(driver_command, problem.oc)},
    {"-y", "--fil_h", offsetof(driver_command, problem.kh)},
    {"-x", "--fil_w", offsetof(driver_command, problem.kw)},
    {"-p", "--pad_h", offsetof(driver_command, problem.pad_top)},
    {"-q", "--pad_w", offsetof(driver_command, problem.pad_left)},
    {"-u", "--conv_stride_h", offsetof(driver_command, problem.stride_h)},
    {"-v", "--conv_stride_w", offsetof(driver_command, problem.stride_w)},
    {"-u", "--conv_stride_0", offsetof(driver_command, problem.stride_h)},
    {"-v", "--conv_stride_1", offsetof(driver_command, problem.stride_w)},
    {"-l", "--dilation_h", offsetof(driver_command, problem.dilation_h)},
    {"-j", "--dilation_w", offsetof(driver_command, problem.dilation_w)},
    {"-!", "--in_d", offsetof(driver_command, problem.id)},
    {"-@", "--fil_d", offsetof(driver_command, problem.kd)},
    {"-$", "--pad_d", offsetof(driver_command, problem.pad_front)},
    {"-#", "--conv_stride_d", offsetof(driver_command, problem.stride_d)},
    {"-^", "--dilation_d", offsetof(driver_command, problem.dilation_d)},
    {"-%", "--trans_output_pad_d", offsetof(driver_command, problem.output_pad_d)},
    {"-Y", "--trans_output_pad_h", offsetof(driver_command, problem.output_pad_h)},
    {"-X", "--trans_output_pad_w", offsetof(driver_command, problem.output_pad_w)},
    {"-g", "--group_count", offsetof(driver_command, problem.groups)},
    {"-F", "--forw", offsetof(driver_command, directions)},
    {"-_", "--spatial_dim", offsetof(driver_command, dimensions)},
    {"-b", "--bias", offsetof(driver_command, has_bias)},
};

/* Flags that say nothing about a forward problem: in both drivers, in conv, and in CBAInfer. */
static const char irrelevant_flags[] =
    " -t --time -i --iter -V --verify -s --search -w --wall -S --solution -P --printconv -I --in_layout -O --out_layout"
    " -f --fil_layout --use_hip_graph ";
static const char irrelevant_plain_flags[] =
    " -C --verification_cache -o --dump_output"
    " -d --in_data -e --weights -a --in_bias -D --dout_data -G --gpualloc -N --init_output_nan -Z --tensor_vect"
    " -L --vector_length --tuning_policy --gpubuffer_check ";
static const char irrelevant_fused_flags[] = " -M --bnMode -G --gamma -D --dot_graph ";

/* Flags that change the arithmetic, unless their value is 0 or -1. */
static const char lacking_flags[] =
    " -r --pad_val -U --in_cast_type -R --wei_cast_type -T --out_cast_type -M --math_type ";

static const struct {
    const char *suffix;
    cb_dtype dtype;
} command_types[] = {{"", CB_F32}, {"fp16", CB_F16}, {"bfp16", CB_BF16}, {"int8", CB_S8}};

/* "-W 9 -k 8", "W 9 -k 8" or "9 -k 8": without them the command before would take the defaults. */
static bool is_wrapped_end(const char *line)
{
    static const char letters[] = "ncHWkyxpquvljgF";
    line += strspn(line, " \t");
    if (*line && strchr(letters, *line) && line[1] == ' ')
        line++;
    line += strspn(line, "0123456789 ");
    return *line == '-' && line[1] && strchr(letters, line[1]) && line[2] == ' ' && isdigit((unsigned char)line[3]);
}

/* A command has a word and then flags, or at least numbers; prose about MIOpenDriver does not. */
static char *find_record(char *line, bool follows_record)
{
    if (follows_record && is_wrapped_end(line))
        return line;
    for (char *rest = line; (rest = strstr(rest, "MIOpenDriver"));) {
        rest += strlen("MIOpenDriver");
        rest += strncmp(rest, ".exe", 4) == 0 ? 4 : 0;
        rest += *rest == '"';
        if (!isblank((unsigned char)*rest))
            continue;
        const char *word = rest + strspn(rest, " \t"), *after = word + strcspn(word, " \t");
        after += strspn(after, " \t");
        const bool has_flags = isalpha((unsigned char)*word) && *after && strchr("-\\", *after);
        if (strncmp(after, "--help", 6) == 0 || strcmp(after, "-h") == 0)
            continue;
        if (has_flags || (strncmp(word, "conv", 4) == 0 && (!*after || strpbrk(after, "0123456789"))))
            return rest;
    }
    return NULL;
}

static bool is_flag(const char *flag, const char *letter, const char *name)
{
    return strcmp(flag, letter) == 0 || strcmp(flag, name) == 0;
}

/* Too large a size is judged once it is known that the command gives a case. */
static cb_status read_number(const char *flag, const char *value, int64_t *number)
{
    const cb_status status = cb_parse_int(flag, value, 0, INT64_MAX, number);
    *number = cb_min(*number, (int64_t)CB_MAX_DIMENSION + 1);
    return status;
}

static cb_status read_real(const char *flag, const char *value, double *real)
{
    char *end;
    *real = strtod(value, &end);
    return *end ? cb_fail(CB_INVALID, "%s must be a number, not '%.40s'", flag, value) : CB_OK;
}

/* CB_DECLINED for a flag that CBAInfer does not have to itself. */
static cb_status read_fused_flag(const char *flag, const char *value, driver_command *command)
{
    if (is_flag(flag, "-F", "--fusion_mode") || strcmp(flag, "-J") == 0)
        return cb_parse_int(flag, value, FUSION_CBNA, FUSION_CB, &command->fusion);
    if (is_flag(flag, "-m", "--activMode"))
        return read_number(flag, value, &command->activation);
    if (is_flag(flag, "-A", "--alpha"))
        return read_real(flag, value, &command->alpha);
    if (is_flag(flag, "-B", "--beta"))
        return read_real(flag, value, &command->beta);
    return cb_is_listed(irrelevant_fused_flags, flag) ? CB_OK : CB_DECLINED;
}

static cb_status read_flag(const char *flag, const char *value, driver_command *command)
{
    static const char *const modes[] = {"conv", "trans", "group", NULL};
    static const char *const pad_modes[] = {"default", "same", "valid", NULL};
    const cb_status status = command->is_fused ? read_fused_flag(flag, value, command) : CB_DECLINED;
    if (status != CB_DECLINED)
        return status;
    for (size_t i = 0; i < CB_COUNT(number_flags); i++)
        if (is_flag(flag, number_flags[i].letter, number_flags[i].name))
            return read_number(flag, value, (int64_t *)((char *)command + number_flags[i].offset));
    if (is_flag(flag, "-m", "--mode"))
        return cb_parse_name(flag, modes, value, &command->mode);
    if (is_flag(flag, "-z", "--pad_mode"))
        return cb_parse_name(flag, pad_modes, strcmp(value, "conv") == 0 ? "default" : value, &command->pad_mode);
    if (cb_is_listed(irrelevant_flags, flag) || (!command->is_fused && cb_is_listed(irrelevant_plain_flags, flag)))
        return CB_OK;
    if (!cb_is_listed(lacking_flags, flag))
        return cb_fail(CB_DECLINED, "with the unknown flag %s", flag);
    if (strcmp(value, "0") != 0 && strcmp(value, "-1") != 0)
        cb_caveat_add(&command->caveat, "without %s %.20s", flag, value);
    return CB_OK;
}

/* Words after the last flag, as in "-t 1 fails on gfx90a". */
static bool is_remark(const char *word, const char *rest)
{
    return (*word == '(' || (isalpha((unsigned char)word[0]) && isalpha((unsigned char)word[1]))) &&
           !(rest && strstr(rest, " -"));
}

static cb_status read_flags(cb_shell_command *words, driver_command *command)
{
    for (char *word; (word = cb_shell_next_word(words)) && !is_remark(word, words->rest);) {
        char flag[64];
        snprintf(flag, sizeof flag, "%s", strsep(&word, "="));
        if (cb_is_elided(flag))
            return cb_fail(CB_DECLINED, "elided");
        if (*flag != '-' || !flag[1])
            return cb_fail(*flag == '-' ? CB_FAILED : CB_INVALID, "expected a flag, not '%s'", flag);
        const char *value = word ? word : cb_shell_next_word(words);
        if (!value)
            return words->status != CB_OK ? words->status : cb_fail(CB_FAILED, "%s has no value", flag);
        const cb_status status = cb_is_elided(value) ? cb_fail(CB_DECLINED, "elided") : read_flag(flag, value, command);
        if (status != CB_OK)
            return status;
    }
    return words->status;
}

/* The driver halves TensorFlow's "same" padding, rounding down, and uses it on both sides. */
static int64_t same_padding(int64_t size, int64_t kernel, int64_t stride)
{
    const int64_t last_step = stride && size % stride ? size % stride : stride;
    return cb_max(0, kernel - last_step) / 2;
}

/* The driver ignores the flags of an axis or a mode that is not in use. */
static void set_axes(const driver_command *command, cb_problem *p)
{
    p->transposed = command->mode == MODE_TRANSPOSED;
    if (command->dimensions == 2)
        cb_axis_set(p, CB_AXIS_D, &(cb_axis){.inputs = 1, .taps = 1, .stride = 1, .dilation = 1});
    if (!p->transposed)
        p->output_pad_d = p->output_pad_h = p->output_pad_w = 0;
    if (command->pad_mode != PAD_AS_GIVEN && !p->transposed && !cb_is_dilated(p)) {
        p->pad_front = command->pad_mode == PAD_SAME ? same_padding(p->id, p->kd, p->stride_d) : 0;
        p->pad_top = command->pad_mode == PAD_SAME ? same_padding(p->ih, p->kh, p->stride_h) : 0;
        p->pad_left = command->pad_mode == PAD_SAME ? same_padding(p->iw, p->kw, p->stride_w) : 0;
    }
    p->pad_back = p->pad_front;
    p->pad_bottom = p->pad_top;
    p->pad_right = p->pad_left;
}

/* MIOpen logs a transposed layer's -k from its filter, which has one group's channels there. */
static void amend_logged_transposed(driver_command *command)
{
    command->problem.oc *= command->problem.groups;
    if (cb_is_strided(&command->problem))
        cb_caveat_add(&command->caveat, "with no output padding, since MIOpen does not log it");
}

static cb_status read_command_word(const char *word, driver_command *command)
{
    cb_problem *problem = &command->problem;
    command->is_fused = word && strncmp(word, "CBAInfer", 8) == 0;
    if (!word || (!command->is_fused && strncmp(word, "conv", 4) != 0))
        return cb_fail(CB_DECLINED, "of other operators");
    problem->n = command->is_fused ? FUSED_BATCH : problem->n;
    const char *suffix = word + strlen(command->is_fused ? "CBAInfer" : "conv");
    for (size_t i = 0; i < CB_COUNT(command_types); i++) {
        if (strcmp(suffix, command_types[i].suffix) == 0) {
            problem->dtype = command_types[i].dtype;
            problem->dst_s32 = cb_dtype_is_integer(problem->dtype);
            return CB_OK;
        }
    }
    return cb_fail(CB_DECLINED, "of unsupported type %.20s", suffix);
}

static void set_activation(driver_command *command)
{
    static const char *const names[] = {"",           "",    "",     "", "soft ReLU", "abs", "power", "clipped ReLU",
                                        "leaky ReLU", "ELU", "clamp"};
    cb_problem *p = &command->problem;
    const int64_t mode = command->activation;
    if (mode == RELU || mode == LOGISTIC) {
        p->act = mode == RELU ? CB_ACT_RELU : CB_ACT_SIGMOID;
    } else if ((mode == CLIPPED_RELU && command->alpha == 6) ||
               (mode == CLAMP && command->alpha == 0 && command->beta == 6)) {
        p->act = CB_ACT_RELU6;
    } else if (mode == LEAKY_RELU && isfinite((float)command->alpha)) {
        p->act = CB_ACT_LEAKY_RELU;
        p->act_alpha = (float)command->alpha;
    } else if (mode == TANH) {
        p->act = CB_ACT_TANH;
        if (command->alpha != 1 || command->beta != 1)
            cb_caveat_add(&command->caveat, "without the factors alpha and beta of tanh");
    } else if (mode != PASS_THROUGH) {
        cb_caveat_add(&command->caveat, "without the %s activation", mode <= CLAMP ? names[mode] : "unknown");
    }
}

static cb_status set_fusion(driver_command *command, bool is_logged)
{
    const int64_t fusion = command->fusion;
    if (fusion == FUSION_NA)
        return cb_fail(CB_DECLINED, "of other operators");
    command->has_bias = fusion == FUSION_CBNA || fusion == FUSION_CBA || fusion == FUSION_CB;
    if (fusion < FUSION_CBA)
        cb_caveat_add(&command->caveat, "without the batch normalisation");
    if (fusion == FUSION_CN || fusion == FUSION_CB)
        return CB_OK;
    set_activation(command);
    if (is_logged && command->activation == RELU)
        cb_caveat_add(&command->caveat, "with ReLU, since MIOpen does not log which activation ran");
    return CB_OK;
}

static cb_status read_command(cb_shell_command *words, bool is_logged, driver_command *command)
{
    *command = driver_defaults;
    cb_status status;
    if ((status = read_command_word(cb_shell_next_word(words), command)) != CB_OK ||
        (status = read_flags(words, command)) != CB_OK ||
        (command->is_fused && (status = set_fusion(command, is_logged)) != CB_OK))
        return status;
    if (command->dimensions != 2 && command->dimensions != 3)
        return cb_fail(CB_DECLINED, "%d-D", (int)command->dimensions);
    if (command->directions && !(command->directions & FORWARD_BIT))
        return cb_fail(CB_DECLINED, "backward");
    command->problem.bias = command->has_bias ? CB_BIAS_CHANNEL : CB_BIAS_NONE;
    set_axes(command, &command->problem);
    if (is_logged && command->problem.transposed)
        amend_logged_transposed(command);
    return CB_OK;
}

/* The driver's first line of output is its command again, with no prompt or folder in front. */
static bool is_echo(cb_import *import, const cb_problem *problem, bool is_bare)
{
    const bool repeats = is_bare && import->last_typed.n && cb_problem_compare(&import->last_typed, problem) == 0;
    import->last_typed = is_bare ? (cb_problem){0} : *problem;
    return repeats;
}

/* A shell line may hold several commands. */
static cb_status read_record(cb_import *import, cb_input *input, char *record)
{
    if (record == input->line)
        return cb_fail(CB_INVALID, "these flags end a command that a terminal has wrapped: join the lines");
    const bool is_logged = strstr(input->line, "Command ["), is_search = strstr(input->line, "[LogCmdFind");
    const bool is_bare = record == input->line + strlen("MIOpenDriver");
    /* Flags have defaults, so a command that is cut short still parses. MIOpen ends those it logs with -t 1, or a
     * fusion with -g. */
    if (input->is_unended && is_logged && !strstr(record, strstr(record, "CBAInfer") ? " -g " : " -t "))
        return CB_FAILED;
    if (is_search && !import->takes_unrun)
        return cb_fail(CB_DECLINED, "searches for a kernel");
    cb_status status = CB_OK;
    while (status == CB_OK && record) {
        cb_shell_command words = {.input = input, .rest = record};
        driver_command command;
        status = read_command(&words, is_logged, &command);
        if (status == CB_OK && (is_logged || !is_echo(import, &command.problem, is_bare)))
            status = cb_import_count(import, &command.problem, &command.caveat, !is_search);
        status = cb_import_settle(import, status);
        record = words.rest ? find_record(words.rest, false) : NULL;
    }
    return status;
}

const cb_log_format cb_miopen_format = {.find = find_record, .read = read_record};
