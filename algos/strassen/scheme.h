/* How `strassen` cuts a problem. A block's pixels, the input channels and a run of output channels are each halved. */
#ifndef CB_ALGOS_STRASSEN_SCHEME_H
#define CB_ALGOS_STRASSEN_SCHEME_H

#include "algos/direct/window.h"
#include "algos/simd/panels.h"

enum { CB_STRASSEN_PRODUCTS = 7 };

typedef struct {
    const cb_strip_kernel *kernel;
    cb_window window;
    /* Of a quarter. Of an odd count of pixels or words, the middle one is in both halves. Channels are padded. */
    int64_t pixels, words, channels;
    int64_t parts, block_panels;
    int vectors;
    double cycles; /* an estimate, for the slowest thread */
} cb_strassen_scheme;

const char *cb_strassen_declines(const cb_request *request);
cb_strassen_scheme cb_strassen_cut(const cb_request *request);

#endif
