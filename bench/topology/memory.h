/* How much memory a case may take. */
#ifndef CB_BENCH_TOPOLOGY_MEMORY_H
#define CB_BENCH_TOPOLOGY_MEMORY_H

#include <stdint.h>

/* The least of what the system has available, what this process's control groups leave, and its ulimit -v. */
int64_t cb_available_memory_bytes(void);

#endif
