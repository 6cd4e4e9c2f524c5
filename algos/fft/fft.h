/* `fft`: depthwise layers with large kernels, as products of spectra. */
#ifndef CB_ALGOS_FFT_FFT_H
#define CB_ALGOS_FFT_FFT_H

#include "algos/algo.h"

extern const cb_algo cb_fft;

/* A rough cost on one core, for a request that it takes. */
double cb_fft_cycles(const cb_request *request);

#endif
