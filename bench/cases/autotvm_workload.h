/* The problem that an AutoTVM task's name and arguments describe. */
#ifndef CB_BENCH_CASES_AUTOTVM_WORKLOAD_H
#define CB_BENCH_CASES_AUTOTVM_WORKLOAD_H

#include "bench/cases/import.h"
#include <jansson.h>

/* The data tensor is argument number `first`. CB_DECLINED, with the reason, for any other kind of task. */
cb_status cb_autotvm_problem(const char *task, const json_t *arguments, size_t first, cb_problem *problem,
                             cb_caveat *caveat);

#endif
