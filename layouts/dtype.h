/* Element types. */
#ifndef CB_LAYOUTS_DTYPE_H
#define CB_LAYOUTS_DTYPE_H

#include <convbias/problem.h>

extern const char *const cb_dtype_names[];

size_t cb_dtype_bytes(cb_dtype dtype);
bool cb_dtype_is_integer(cb_dtype dtype);

/* Element `index` of an array of `dtype`. Storing rounds to nearest, ties to even, and integers saturate. */
double cb_load(cb_dtype dtype, const void *array, int64_t index);
void cb_store(cb_dtype dtype, void *array, int64_t index, double value);

#endif
