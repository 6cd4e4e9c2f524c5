#include "algos/algo.h"

const cb_algo *const cb_module_algos[] = {NULL};
