/* Google Benchmark, for C. */
#ifndef CB_BENCH_MEASURE_GBENCH_H
#define CB_BENCH_MEASURE_GBENCH_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    int repetitions;
    void *context;
    void (*begin_repetition)(void *context);
    /* Gives the iteration's time. False ends the repetition. */
    bool (*iterate)(void *context, double *seconds);
} cb_gbench;

/* Runs one manual-time benchmark, and prints nothing. */
void cb_gbench_run(const cb_gbench *spec);

/* The "context" object of its JSON, which describes the machine. Free it. NULL when out of memory. */
char *cb_gbench_context(void);

#ifdef __cplusplus
}
#endif

#endif
