/* Gathers a tile of the matrix that has, for each output pixel, the src values under its window. */
#ifndef CB_ALGOS_CPU_IM2COL_COLUMNS_H
#define CB_ALGOS_CPU_IM2COL_COLUMNS_H

#include "algos/machine/team.h"
#include "layouts/problem.h"

/* `src` is a group's first channel in one image. Writes depth x pixels, where depth counts channel, then ky, then kx.
 */
void cb_columns_nchw(const cb_problem *problem, const float *src, cb_range depth, cb_range pixels, float *tile);

/* `src` is a group's first channel in the first image, and `pixels` runs on through the batch. Writes pixels x depth,
 * where depth counts ky, then kx, then channel. */
void cb_columns_nhwc(const cb_problem *problem, const float *src, cb_range depth, cb_range pixels, float *tile);

#endif
