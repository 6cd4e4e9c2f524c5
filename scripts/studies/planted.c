/* Kernels of known cost, for verdicts.py. Both scale a one-channel image. */
#include <convbias/plugin.h>
#include <stdlib.h>
#include <time.h>

static float weight;

static const char *prepare(cb_kernel_layer *layer, const cb_weights *weights)
{
    const cb_problem *p = layer->problem;
    weight = *(const float *)weights->filter;
    return p->n * p->ic * p->oc * p->kh * p->kw == 1 ? NULL : "needs one image, one channel and a 1x1 kernel";
}

/* The same real work, a set number of times: 21 passes take 5% longer than 20. A pass costs the square of the pixels,
 * so that a long kernel still works from the cache, as a convolution does. */
static void run_passes(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)z, (void)workspace;
    const int64_t pixels = layer->oh * layer->ow;
    for (int64_t sweep = atoi(layer->options[0]) * (pixels / 64 + 1); sweep > 0; sweep--)
        for (int64_t i = 0; i < pixels; i++)
            ((volatile float *)dst)[i] = weight * ((const float *)src)[i];
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_10_us(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    const int64_t end_ns = now_ns() + 10000;
    run_passes(layer, src, z, dst, workspace);
    while (now_ns() < end_ns)
        continue;
}

static const cb_kernel_option options[] = {{"passes", "1|20|21", "how often it does the work"}, {0}};
static const cb_kernel planted = {CB_KERNEL_HEAD, .name = "planted", .options = options, .prepare = prepare,
                                  .run = run_passes};
static const cb_kernel ten_us = {CB_KERNEL_HEAD, .name = "ten-us", .options = options, .prepare = prepare,
                                 .run = run_10_us};

CB_PLUGIN(&planted, &ten_us);
