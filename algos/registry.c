#include "algos/registry.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_ALGOS = 128 };

extern const cb_algo cb_naive, cb_direct, cb_winograd, cb_strassen, cb_fft, cb_auto;

typedef struct {
    const char *name;
    const cb_algo *algo;
    const char *module, *remedy; /* optional: how to get a module that was not built */
} entry;

static entry entries[MAX_ALGOS + 1] = {
    {.name = "naive", .algo = &cb_naive},
    {.name = "direct", .algo = &cb_direct},
    {.name = "winograd", .algo = &cb_winograd},
    {.name = "strassen", .algo = &cb_strassen},
    {.name = "fft", .algo = &cb_fft},
    {.name = "auto", .algo = &cb_auto},
    {.name = "im2col", .module = "im2col"},
    {.name = "onednn", .module = "onednn", .remedy = "in a checkout, run scripts/install-peers"},
    {.name = "onednn2", .module = "onednn2", .remedy = "in a checkout on Debian 12, run scripts/install-peers"},
    {.name = "cuda.direct", .module = "cuda"},
    {.name = "cuda.gemm", .module = "cuda"},
    {.name = "cuda.winograd", .module = "cuda"},
    {.name = "cuda.pairs", .module = "cuda"},
    {.name = "cuda.auto", .module = "cuda"},
    {.name = "cudnn", .module = "cudnn"},
    {.name = "opencl.direct", .module = "opencl"},
    {.name = "opencl.gemm", .module = "opencl"},
    {.name = "gles.direct", .module = "gles"},
};

const char *cb_algo_name(int index)
{
    return index >= 0 && index < MAX_ALGOS ? entries[index].name : NULL;
}

/* A module lies beside this library, and stays loaded. */
cb_status cb_module_find(const char *name, const char *remedy, const char *symbol, const void **address)
{
    Dl_info library;
    const char *slash = dladdr(entries, &library) ? strrchr(library.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibconvbias-%s.so", slash ? (int)(slash + 1 - library.dli_fname) : 0,
             slash ? library.dli_fname : "", name);
    if (slash && access(path, F_OK) != 0)
        return cb_fail(CB_DECLINED, "the %s module was not built%s%s", name, remedy ? ": " : "", remedy ? remedy : "");

    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *address = module ? dlsym(module, symbol) : NULL;
    return *address ? CB_OK : cb_fail(CB_DECLINED, "the %s module did not load: %s", name, dlerror());
}

static cb_status load(const entry *wanted, const cb_algo **algo)
{
    const void *list = NULL;
    if (cb_module_find(wanted->module, wanted->remedy, "cb_module_algos", &list) != CB_OK)
        return CB_DECLINED;
    for (const cb_algo *const *algos = list; *algos; algos++) {
        if (strcmp((*algos)->name, wanted->name) == 0) {
            *algo = *algos;
            return CB_OK;
        }
    }
    return cb_fail(CB_DECLINED, "the %s module has no %s", wanted->module, wanted->name);
}

cb_status cb_algo_find(const char *name, const cb_algo **algo)
{
    const char *names[MAX_ALGOS + 1];
    for (int i = 0; i <= MAX_ALGOS; i++)
        names[i] = entries[i].name;
    int index = 0;
    if (cb_parse_name("algorithm", names, name, &index) != CB_OK)
        return CB_INVALID;
    *algo = entries[index].algo;
    return *algo ? CB_OK : load(&entries[index], algo);
}

cb_status cb_algo_register(const cb_algo *algo)
{
    int count = 0;
    for (; entries[count].name; count++)
        if (strcasecmp(entries[count].name, algo->name) == 0)
            return cb_fail(CB_INVALID, "there is already an algorithm named '%s'", algo->name);
    if (count == MAX_ALGOS)
        return cb_fail(CB_INVALID, "more than %d algorithms", MAX_ALGOS);
    entries[count] = (entry){.name = algo->name, .algo = algo};
    return CB_OK;
}
