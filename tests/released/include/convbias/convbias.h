/* libconvbias: prepare a convolution once, then run it. */
#ifndef CONVBIAS_CONVBIAS_H
#define CONVBIAS_CONVBIAS_H

#include <convbias/problem.h>
#include <convbias/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cb_plan cb_plan;
typedef enum { CB_SRC, CB_DST /* z has dst's layout */ } cb_operand;

const char *cb_version(void);

/* Packs the weights, which may be freed afterwards. `algorithm` is NAME or NAME:key=value,... as on the command line,
 * such as "auto:threads=4,format=nhwc". `tuning_file` may be NULL. */
cb_status cb_plan_create(const cb_problem *problem, const cb_weights *weights, const char *algorithm,
                         const char *tuning_file, cb_plan **plan);
void cb_plan_destroy(cb_plan *plan);

/* What will really run, and the name of the format it wants src, z and dst in. */
const char *cb_plan_variant(const cb_plan *plan);
const char *cb_plan_format(const cb_plan *plan);

size_t cb_plan_operand_bytes(const cb_plan *plan, cb_operand operand);
size_t cb_plan_workspace_bytes(const cb_plan *plan);

/* Copy a tensor from plain N, C, H, W order to the plan's format, and back. */
void cb_plan_import(const cb_plan *plan, cb_operand operand, const void *nchw, void *formatted);
void cb_plan_export(const cb_plan *plan, cb_operand operand, const void *formatted, void *nchw);

/* All buffers are host memory, aligned to 64 bytes, and do not overlap. z is NULL unless the problem has one.
 * A plan runs one call at a time. */
cb_status cb_plan_run(cb_plan *plan, const void *src, const void *z, void *dst, void *workspace);

#ifdef __cplusplus
}
#endif

#endif
