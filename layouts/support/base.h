/* Small things that every layer uses: failure messages, name tables, integer helpers and aligned memory. */
#ifndef CB_LAYOUTS_SUPPORT_BASE_H
#define CB_LAYOUTS_SUPPORT_BASE_H

#include <convbias/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { CB_ALIGNMENT = 64, CB_MESSAGE_BYTES = 2048 };

/* Sets cb_last_error(), which may itself be an argument: cb_fail(status, "%s:%d: %s", path, line, cb_last_error()). */
void cb_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define cb_fail(status, ...) (cb_set_error(__VA_ARGS__), (status))

/* Something the user should hear once, though the call goes on. The library prints nothing itself. */
void cb_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Finds `text` in the NULL-terminated `names`, in any letter case. The failure names `what` and lists the names. */
cb_status cb_parse_name(const char *what, const char *const *names, const char *text, int *index);
/* A whole decimal number within [least, most], with nothing after it. */
cb_status cb_parse_int(const char *what, const char *text, int64_t least, int64_t most, int64_t *value);

/* Zeroed, aligned to CB_ALIGNMENT, on huge pages when large, and released with free(). NULL comes with a message. */
void *cb_alloc(size_t bytes);
/* The same but not zeroed, so that the threads that fill it share its page faults. */
void *cb_alloc_untouched(size_t bytes);

static inline int64_t cb_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t cb_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t cb_clamp(int64_t value, int64_t least, int64_t most)
{
    return cb_max(least, cb_min(value, most));
}

static inline int64_t cb_div_up(int64_t value, int64_t step)
{
    return (value + step - 1) / step;
}

static inline int64_t cb_round_up(int64_t value, int64_t step)
{
    return cb_div_up(value, step) * step;
}

typedef struct {
    int64_t begin, end;
} cb_range;

/* Share `part` of [0, count), in `parts` that differ by at most one. */
static inline cb_range cb_share(int64_t count, int64_t part, int64_t parts)
{
    const int64_t size = count / parts, extra = count % parts, begin = part * size + cb_min(part, extra);
    return (cb_range){begin, begin + size + (part < extra)};
}

#endif
