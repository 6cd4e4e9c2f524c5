/* cmocka with the headers that it needs first, and what most unit tests use. */
#ifndef CB_TESTS_SUPPORT_UNIT_H
#define CB_TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "layouts/problem.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        if (!strstr(text, part))                                                                                       \
            fail_msg("'%s' lacks '%s'", text, part);                                                                   \
    } while (0)

#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        if ((call) != CB_OK)                                                                                           \
            fail_msg("%s: %s", #call, cb_last_error());                                                                \
    } while (0)

/* The call returns `status`, with a message that has `part` in it. */
#define assert_refused(call, status, part)                                                                             \
    do {                                                                                                               \
        cb_set_error("no message");                                                                                    \
        assert_int_equal(call, status);                                                                                \
        assert_contains(cb_last_error(), part);                                                                        \
    } while (0)

/* One square image and kernel, with the operator's defaults. */
static inline cb_problem square_problem(int64_t ic, int64_t size, int64_t oc, int64_t kernel)
{
    cb_problem p = CB_PROBLEM_INIT;
    p.ic = ic;
    p.ih = p.iw = size;
    p.oc = oc;
    p.kh = p.kw = kernel;
    return p;
}

#endif
