#include "layouts/support/base.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static _Thread_local char last_error[CB_MESSAGE_BYTES];
static void (*warning_handler)(const char *message);

const char *cb_last_error(void)
{
    return last_error;
}

void cb_set_error(const char *format, ...)
{
    char message[CB_MESSAGE_BYTES]; /* last_error may be among the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

void cb_set_warning_handler(void (*handler)(const char *message))
{
    warning_handler = handler;
}

void cb_warn(const char *format, ...)
{
    if (!warning_handler)
        return;
    char message[CB_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    warning_handler(message);
}

cb_status cb_parse_name(const char *what, const char *const *names, const char *text, int *index)
{
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(names[i], text) == 0) {
            *index = i;
            return CB_OK;
        }
    }
    cb_set_error("unknown %s '%.200s'; choose from:", what, text);
    for (int i = 0; names[i]; i++)
        cb_set_error("%s%s %s", cb_last_error(), i ? "," : "", names[i]);
    return CB_INVALID;
}

cb_status cb_parse_int(const char *what, const char *text, int64_t least, int64_t most, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    const int64_t parsed = strtoll(text, &end, 10);
    if (end == text || *end)
        return cb_fail(CB_INVALID, "%s must be a whole number, not '%.200s'", what, text);
    if (parsed < least)
        return cb_fail(CB_INVALID, "%s must be at least %" PRId64 ", not %.200s", what, least, text);
    if (parsed > most || errno)
        return cb_fail(CB_INVALID, "%s is too large: it must be at most %" PRId64 ", not %.200s", what, most, text);
    *value = parsed;
    return CB_OK;
}

void *cb_alloc_untouched(size_t bytes)
{
    const size_t alignment = bytes >= HUGE_PAGE_BYTES / 4 ? HUGE_PAGE_BYTES : CB_ALIGNMENT;
    const size_t whole = alignment == CB_ALIGNMENT ? bytes + !bytes : (bytes + alignment - 1) / alignment * alignment;
    void *memory = NULL;
    if (whole < bytes || posix_memalign(&memory, alignment, whole) != 0) {
        cb_set_error("out of memory for %zu bytes", bytes);
        return NULL;
    }
    if (alignment == HUGE_PAGE_BYTES)
        madvise(memory, whole, MADV_HUGEPAGE); /* only a hint */
    return memory;
}

void *cb_alloc(size_t bytes)
{
    void *memory = cb_alloc_untouched(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}
