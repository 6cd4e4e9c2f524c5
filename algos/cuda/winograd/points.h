/* The points of F(4,3), for the host's C and the kernels alike.
 *
 * F(4,3) interpolates at 0, +-a, +-b and infinity. With a = 5/8 and b = 3/2 it has a third of the error of the usual
 * 1 and 2, and every coefficient of the src and dst transforms is exact in f32. F(2,3) has only 0, +-1 and infinity. */
#ifndef CB_ALGOS_CUDA_WINOGRAD_POINTS_H
#define CB_ALGOS_CUDA_WINOGRAD_POINTS_H

#define CB_WINOGRAD_A 0.625F
#define CB_WINOGRAD_B 1.5F

#endif
