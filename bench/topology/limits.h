/* How much memory and CPU time this process may take. */
#ifndef CB_BENCH_TOPOLOGY_LIMITS_H
#define CB_BENCH_TOPOLOGY_LIMITS_H

#include <stdint.h>

/* The least of what the system has available, what this process's control groups leave, and its ulimit -v. */
int64_t cb_available_memory_bytes(void);

/* The CPUs' worth of time that its control groups allow. Infinite with no quota. */
double cb_cpu_quota(void);

#endif
