/* The path of `direct` in which each output pixel is a matrix product over its window of nhwc src. */
#ifndef CB_ALGOS_CPU_DIRECT_DENSE_H
#define CB_ALGOS_CPU_DIRECT_DENSE_H

#include "algos/algo.h"

extern const cb_algo cb_dense_path;

#endif
