/* Two described machines, so that what a cost model says does not follow the one that runs the test. */
#ifndef CB_TESTS_ALGOS_CPU_TARGETS_H
#define CB_TESTS_ALGOS_CPU_TARGETS_H

#include "tests/support/unit.h"

#include "algos/algo.h"
#include "algos/machine/model.h"

static cb_target desktop = {
    .isa = CB_ISA_AVX2, .threads = 1, .l1_bytes = 32 << 10, .l2_bytes = 512 << 10, .l3_bytes = 32 << 20};
static cb_target server = {
    .isa = CB_ISA_AVX512, .threads = 16, .l1_bytes = 48 << 10, .l2_bytes = 2 << 20, .l3_bytes = 105 << 20};

static inline cb_problem padded(int64_t ic, int64_t size, int64_t oc, int64_t kernel)
{
    cb_problem p = square_problem(ic, size, oc, kernel);
    p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = kernel / 2;
    return p;
}

/* The models need no kernel to run, so any x86 answers for every x86. */
static inline cb_request request_for(cb_target target, cb_problem problem)
{
#if !defined(__x86_64__)
    skip();
#endif
    return (cb_request){.problem = problem, .target = target, .format = CB_FORMAT_ANY};
}

static inline int set_models(void **state __attribute__((unused)))
{
    desktop.model = cb_model_for("unknown");
    server.model = cb_model_for("GenuineIntel-6-143-avx512");
    return 0;
}

#endif
