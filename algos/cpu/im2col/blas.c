#include "algos/cpu/im2col/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static struct {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_sgemv) *sgemv;
    const char *core, *config;
    void *library;
} blas;

/* The first of each instruction set is the one to ask for. Core types not listed have no AVX2 kernels. */
static const struct {
    const char *name;
    cb_isa isa;
} x86_cores[] = {
    {"Prescott", CB_ISA_GENERIC}, {"Haswell", CB_ISA_AVX2},      {"Zen", CB_ISA_AVX2},
    {"SkylakeX", CB_ISA_AVX512},  {"Cooperlake", CB_ISA_AVX512}, {"SapphireRapids", CB_ISA_AVX512},
};

/* AMX has no f32. */
static cb_isa f32_isa(cb_isa isa)
{
    return isa == CB_ISA_AMX ? CB_ISA_AVX512 : isa;
}

static const char *core_for(cb_isa isa)
{
    size_t i = 0;
    while (x86_cores[i].isa != isa)
        i++;
    return x86_cores[i].name;
}

static cb_isa isa_of_core(void)
{
    for (size_t i = 0; i < CB_COUNT(x86_cores); i++)
        if (!strcasecmp(x86_cores[i].name, blas.core))
            return x86_cores[i].isa;
    return CB_ISA_GENERIC;
}

/* OpenBLAS reads its environment as it loads. `core` is NULL to leave the choice to it. */
static cb_status load(const char *core)
{
    if (core)
        setenv("OPENBLAS_CORETYPE", core, false);
    void *library = blas.library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return cb_fail(CB_DECLINED, "%s", dlerror());
    __typeof__(openblas_set_num_threads) *set_threads = dlsym(library, "openblas_set_num_threads");
    __typeof__(openblas_get_corename) *get_core = dlsym(library, "openblas_get_corename");
    __typeof__(openblas_get_config) *get_config = dlsym(library, "openblas_get_config");
    blas.sgemm = dlsym(library, "cblas_sgemm");
    blas.sgemv = dlsym(library, "cblas_sgemv");
    if (!set_threads || !get_core || !get_config || !blas.sgemm || !blas.sgemv)
        return cb_fail(CB_DECLINED, "needs an OpenBLAS that was built with CBLAS");
    set_threads(1);
    blas.config = get_config();
    blas.core = get_core();
    return CB_OK;
}

/* On a CPU newer than itself, OpenBLAS takes its oldest kernels, which would make im2col a straw man. */
static cb_status load_for(cb_isa wanted, cb_isa best)
{
    const cb_status status = load(wanted < best ? core_for(wanted) : NULL);
    if (status || isa_of_core() >= wanted || getenv("OPENBLAS_CORETYPE"))
        return status;
    dlclose(blas.library);
    blas.core = blas.config = NULL;
    return load(core_for(wanted));
}

cb_status cb_blas_start(cb_isa isa)
{
    const cb_isa wanted = f32_isa(isa), best = f32_isa(cb_target_here().isa);
    const bool has_levels = best >= CB_ISA_AVX2; /* on Arm, all of OpenBLAS's kernels are NEON or better */
    cb_status status = CB_OK;
#pragma omp critical(cb_blas_load)
    if (!blas.core)
        status = has_levels ? load_for(wanted, best) : load(NULL);
    if (status || !has_levels)
        return status;

    if (isa_of_core() > wanted)
        return cb_fail(CB_DECLINED, "OpenBLAS is fixed at its %s kernels for this process, which are above %s",
                       blas.core, cb_isa_names[isa]);
    if (isa_of_core() < wanted)
        cb_warn("OpenBLAS runs its %s kernels though this CPU has %s, which slows im2col: set OPENBLAS_CORETYPE=%s",
                blas.core, cb_isa_names[wanted], core_for(wanted));
    return CB_OK;
}

const char *cb_blas_core(void)
{
    return blas.core;
}

/* Asking must not load the library and so fix its core type. Until it is loaded, the header's version stands in. */
const char *cb_blas_version(void)
{
    static _Thread_local char text[64];
    char number[32] = "";
    sscanf(blas.config ? blas.config : OPENBLAS_VERSION, " OpenBLAS %31s", number);
    snprintf(text, sizeof text, "OpenBLAS %s", number);
    return text;
}

void cb_blas_multiply(const cb_blas_product *p)
{
    const float beta = p->accumulates;
    /* sgemm would pack both matrices and then fill one row or column of its tile. */
    if (p->m == 1)
        blas.sgemv(CblasRowMajor, CblasTrans, p->k, p->n, 1, p->b, p->b_stride_elems, p->a, 1, beta, p->c, 1);
    else
        blas.sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, p->m, p->n, p->k, 1, p->a, p->a_stride_elems, p->b,
                   p->b_stride_elems, beta, p->c, p->c_stride_elems);
}
