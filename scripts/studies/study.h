/* What the studies in C share. */
#ifndef CB_SCRIPTS_STUDIES_STUDY_H
#define CB_SCRIPTS_STUDIES_STUDY_H

#include "algos/algo.h"
#include "layouts/support/hash.h"
#include <err.h>
#include <string.h>

static inline void require(bool holds)
{
    if (!holds)
        errx(2, "%s", cb_last_error());
}

static inline void *random_values(cb_dtype dtype, int64_t count, double limit)
{
    static uint64_t drawn;
    enum { PERIOD = 4099 };
    const size_t bytes = cb_dtype_bytes(dtype);
    char *values = cb_alloc(count * bytes + 1);
    require(values);
    for (int64_t i = 0; i < cb_min(count, PERIOD); i++)
        cb_store(dtype, values, i, limit * ((double)(cb_hash(1, drawn++) >> 11) * 0x1p-52 - 1));
    for (int64_t i = PERIOD; i < count; i += PERIOD)
        memcpy(values + i * bytes, values, cb_min(PERIOD, count - i) * bytes);
    return values;
}

#endif
