/* Buffers, and the runs of a plan whose state is a cb_pipeline. */
#ifndef CB_ALGOS_PORTABLE_DEVICE_OPS_H
#define CB_ALGOS_PORTABLE_DEVICE_OPS_H

#include "algos/device.h"

extern const cb_device_ops cb_pipeline_ops;

#endif
