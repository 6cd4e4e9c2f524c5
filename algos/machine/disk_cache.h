/* A disk cache for what is slow to make, such as compiled GPU programs. It lives in $CONVBIAS_CACHE, or else in
 * $XDG_CACHE_HOME/convbias or ~/.cache/convbias, and may be deleted at any time. Threads and processes may share it. */
#ifndef CB_ALGOS_MACHINE_DISK_CACHE_H
#define CB_ALGOS_MACHINE_DISK_CACHE_H

#include "layouts/support/base.h"

/* `key` is a NULL-terminated list of everything that the contents depend on: device, compiler, flags, source.
 * Returns memory to free(), with a 0 after its last byte, or NULL when there is no whole entry. */
void *cb_cache_load(const char *const *key, size_t *bytes);

/* A cache that cannot be written is only slow, so this does not fail. */
void cb_cache_store(const char *const *key, const void *data, size_t bytes);

#endif
