#include "algos/parallel.h"
