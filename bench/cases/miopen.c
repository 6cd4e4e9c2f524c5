/* MIOpenDriver command lines, typed or as MIOPEN_ENABLE_LOGGING_CMD=1 prints them. */
#include "bench/cases/formats.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    cb_problem problem;
    int64_t directions, dimensions, has_bias;
    int mode, pad_mode;
} driver_command;

enum { FORWARD_BIT = 1 };
enum { MODE_CONVOLUTION, MODE_TRANSPOSED };
enum { PAD_AS_GIVEN, PAD_SAME, PAD_VALID };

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
                .act = CB_ACT_IDENTITY},
    .dimensions = 2,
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
    {"-l", "--dilation_h", offsetof(driver_command, problem.dilation_h)},
    {"-j", "--dilation_w", offsetof(driver_command, problem.dilation_w)},
    {"-g", "--group_count", offsetof(driver_command, problem.groups)},
    {"-F", "--forw", offsetof(driver_command, directions)},
    {"-_", "--spatial_dim", offsetof(driver_command, dimensions)},
    {"-b", "--bias", offsetof(driver_command, has_bias)},
};

/* Flags that say nothing about a 2-D forward problem. Any other is named in a warning, in case it is a typing slip. */
static const char irrelevant_flags[] =
    " -t --time -i --iter -V --verify -s --search -w --wall -S --solution -P --printconv -I --in_layout -O --out_layout"
    " -f --fil_layout --in_d --fil_d --pad_d --conv_stride_d --dilation_d --trans_output_pad_h --trans_output_pad_w"
    " --trans_output_pad_d ";

static const struct {
    const char *word;
    cb_dtype dtype;
} command_words[] = {{"conv", CB_F32}, {"convfp16", CB_F16}, {"convbfp16", CB_BF16}, {"convint8", CB_S8}};

/* A command has a word and then flags, or at least numbers; prose about MIOpenDriver does not. */
static char *find_record(char *line, bool follows_record)
{
    (void)follows_record;
    for (char *rest = line; (rest = strstr(rest, "MIOpenDriver"));) {
        rest += strlen("MIOpenDriver");
        rest += strncmp(rest, ".exe", 4) == 0 ? 4 : 0;
        rest += *rest == '"';
        if (!isblank((unsigned char)*rest))
            continue;
        const char *word = rest + strspn(rest, " \t"), *after = word + strcspn(word, " \t");
        after += strspn(after, " \t");
        const bool has_flags = isalpha((unsigned char)*word) && *after && strchr("-\\", *after);
        if (has_flags || (strncmp(word, "conv", 4) == 0 && (!*after || strpbrk(after, "0123456789"))))
            return rest;
    }
    return NULL;
}

typedef struct {
    cb_input *input;
    char *rest; /* of the line */
    bool is_over;
    cb_status status;
} word_reader;

/* NULL at the end of the shell command. A word is valid until the next, which may come from a continuation line. */
static char *next_word(word_reader *words)
{
    while (words->rest && !words->is_over) {
        char *word = words->rest + strspn(words->rest, " \t");
        if (*word == '\\' && !word[1 + strspn(word + 1, " \t")]) {
            words->status = cb_input_next_line(words->input);
            words->rest = words->status == CB_OK ? words->input->line : NULL;
            continue;
        }
        const size_t length = strcspn(word, " \t;|&<>\"'`");
        const bool is_redirection = length == 1 && word[length] == '>';
        if (*word == '#')
            words->rest = NULL;
        if (!length || *word == '#' || is_redirection)
            break;
        words->is_over = !isblank((unsigned char)word[length]);
        words->rest = word + length + (word[length] != '\0');
        word[length] = '\0';
        return word;
    }
    return NULL;
}

static bool is_flag(const char *flag, const char *letter, const char *name)
{
    return strcmp(flag, letter) == 0 || strcmp(flag, name) == 0;
}

static cb_status read_flag(cb_import *import, const char *flag, const char *value, driver_command *command)
{
    static const char *const modes[] = {"conv", "trans", NULL}, *const pad_modes[] = {"default", "same", "valid", NULL};
    for (size_t i = 0; i < CB_COUNT(number_flags); i++)
        if (is_flag(flag, number_flags[i].letter, number_flags[i].name))
            return cb_parse_int(flag, value, 0, CB_MAX_DIMENSION,
                                (int64_t *)((char *)command + number_flags[i].offset));
    if (is_flag(flag, "-m", "--mode"))
        return cb_parse_name(flag, modes, value, &command->mode);
    if (is_flag(flag, "-z", "--pad_mode"))
        return cb_parse_name(flag, pad_modes, value, &command->pad_mode);
    const char *listed = strstr(irrelevant_flags, flag);
    while (listed && (listed[-1] != ' ' || listed[strlen(flag)] != ' '))
        listed = strstr(listed + 1, flag);
    if (!listed)
        cb_import_tally(import, CB_TALLY_OPTION, flag);
    return CB_OK;
}

static cb_status read_flags(cb_import *import, word_reader *words, driver_command *command)
{
    for (char *word; (word = next_word(words));) {
        char flag[64];
        snprintf(flag, sizeof flag, "%s", strsep(&word, "="));
        if (*flag != '-' || !flag[1])
            return cb_fail(*flag == '-' ? CB_FAILED : CB_INVALID, "expected a flag, not '%s'", flag);
        const char *value = word ? word : next_word(words);
        if (!value)
            return words->status != CB_OK ? words->status : cb_fail(CB_FAILED, "%s has no value", flag);
        const cb_status status = read_flag(import, flag, value, command);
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

static void set_padding(const driver_command *command, cb_problem *p)
{
    if (command->pad_mode != PAD_AS_GIVEN && !cb_is_dilated(p)) {
        p->pad_top = command->pad_mode == PAD_SAME ? same_padding(p->ih, p->kh, p->stride_h) : 0;
        p->pad_left = command->pad_mode == PAD_SAME ? same_padding(p->iw, p->kw, p->stride_w) : 0;
    }
    p->pad_bottom = p->pad_top;
    p->pad_right = p->pad_left;
}

static cb_status read_command_word(const char *word, cb_problem *problem)
{
    if (!word || strncmp(word, "conv", 4) != 0)
        return cb_fail(CB_DECLINED, "of other operators");
    for (size_t i = 0; i < CB_COUNT(command_words); i++) {
        if (strcmp(word, command_words[i].word) == 0) {
            problem->dtype = command_words[i].dtype;
            problem->dst_s32 = cb_dtype_is_integer(problem->dtype);
            return CB_OK;
        }
    }
    return cb_fail(CB_DECLINED, "of unsupported type %.20s", word + 4);
}

static cb_status read_command(cb_import *import, word_reader *words)
{
    driver_command command = driver_defaults;
    cb_problem *problem = &command.problem;
    cb_status status;
    if ((status = read_command_word(next_word(words), problem)) != CB_OK ||
        (status = read_flags(import, words, &command)) != CB_OK)
        return status;
    if (command.mode == MODE_TRANSPOSED)
        return cb_fail(CB_DECLINED, "transposed");
    if (command.dimensions != 2)
        return cb_fail(CB_DECLINED, "%d-D", (int)command.dimensions);
    if (command.directions && !(command.directions & FORWARD_BIT))
        return cb_fail(CB_DECLINED, "backward");
    problem->bias = command.has_bias ? CB_BIAS_CHANNEL : CB_BIAS_NONE;
    set_padding(&command, problem);
    return cb_import_count(import, problem);
}

/* A shell line may hold several commands. */
static cb_status read_record(cb_import *import, cb_input *input, char *record)
{
    /* Flags have defaults, so a command that is cut short still parses. MIOpen ends those it logs with -t 1. */
    if (input->is_unended && strstr(input->line, "Command [") && !strstr(record, " -t "))
        return CB_FAILED;
    cb_status status = CB_OK;
    while (status == CB_OK && record) {
        word_reader words = {.input = input, .rest = record};
        status = cb_import_settle(import, read_command(import, &words));
        record = words.rest ? find_record(words.rest, true) : NULL;
    }
    return status;
}

const cb_log_format cb_miopen_format = {.find = find_record, .read = read_record};
