/* oneDNN's primitive attributes, as its verbose log and benchdnn spell them. What the operator lacks is a caveat. */
#ifndef CB_BENCH_CASES_ONEDNN_ATTRIBUTES_H
#define CB_BENCH_CASES_ONEDNN_ATTRIBUTES_H

#include "bench/cases/import.h"

/* `name` has no "attr-" in front. The problem has its types, and starts with no z or activation. */
void cb_onednn_attribute(const char *name, const char *value, cb_problem *problem, cb_caveat *caveat);

#endif
