/* The values of flags. A bad one ends the command, as argp does, with the cause named. */
#ifndef CB_BENCH_CLI_FLAGS_H
#define CB_BENCH_CLI_FLAGS_H

#include "layouts/support/base.h"
#include <argp.h>

/* Returns 0, for a parser to return. */
error_t cb_flag_accept(const struct argp_state *state, cb_status status);

int cb_flag_name(const struct argp_state *state, const char *what, const char *const *names, const char *text);
int64_t cb_flag_int(const struct argp_state *state, const char *what, const char *text, int64_t least, int64_t most);

/* Finite, and 0 or more; or above 0. */
double cb_flag_number(const struct argp_state *state, const char *what, const char *text);
double cb_flag_positive(const struct argp_state *state, const char *what, const char *text);

/* "5" or "5%", as a fraction. */
double cb_flag_percent(const struct argp_state *state, const char *flag, const char *text);

#endif
