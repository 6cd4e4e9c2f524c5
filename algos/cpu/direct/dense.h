/* The path of `direct` in which each output pixel is a matrix product over its window of nhwc src. */
#ifndef CB_ALGOS_CPU_DIRECT_DENSE_H
#define CB_ALGOS_CPU_DIRECT_DENSE_H

#include "algos/cpu/epilogue/epilogue.h"
#include "algos/cpu/path.h"

/* Any layer that `direct` takes can go this way. */
#define CB_DENSE_TAKES CB_TAKES_FLOATS CB_TAKES_INTEGERS CB_TAKES_CPU_EPILOGUE "depth transposed "

extern const cb_path cb_dense_path;

#endif
