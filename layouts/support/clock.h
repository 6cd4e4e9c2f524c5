/* The clocks. */
#ifndef CB_LAYOUTS_SUPPORT_CLOCK_H
#define CB_LAYOUTS_SUPPORT_CLOCK_H

#include <time.h>

static inline double cb_clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double cb_now_s(void)
{
    return cb_clock_s(CLOCK_MONOTONIC);
}

#endif
