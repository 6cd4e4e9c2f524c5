#include "bench/cli/flags.h"

#include "bench/cli/command.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

error_t cb_flag_accept(const struct argp_state *state, cb_status status)
{
    if (status != CB_OK)
        argp_failure(state, CB_EXIT_USAGE, 0, "%s", cb_last_error());
    return 0;
}

int cb_flag_name(const struct argp_state *state, const char *what, const char *const *names, const char *text)
{
    int index = 0;
    cb_flag_accept(state, cb_parse_name(what, names, text, &index));
    return index;
}

int64_t cb_flag_int(const struct argp_state *state, const char *what, const char *text, int64_t least, int64_t most)
{
    int64_t value = 0;
    cb_flag_accept(state, cb_parse_int(what, text, least, most, &value));
    return value;
}

double cb_flag_number(const struct argp_state *state, const char *what, const char *text)
{
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        argp_failure(state, CB_EXIT_USAGE, 0, "%s must be a number such as 0.5, and not negative, not '%.200s'", what,
                     text);
    return value;
}

double cb_flag_positive(const struct argp_state *state, const char *what, const char *text)
{
    const double value = cb_flag_number(state, what, text);
    if (value == 0)
        argp_failure(state, CB_EXIT_USAGE, 0, "%s must be above 0", what);
    return value;
}

double cb_flag_percent(const struct argp_state *state, const char *flag, const char *text)
{
    char *end = NULL;
    const double percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && isfinite(percent)))
        argp_failure(state, CB_EXIT_USAGE, 0, "%s takes a percentage of 0 or more, such as 5, not '%s'", flag, text);
    return percent / 100;
}
