/* Kernels of known cost, for verdicts.py. */
#include <convbias/plugin.h>
#include <stdlib.h>
#include <time.h>

#ifndef PASSES
#define PASSES 100
#endif

static const char *declines(const cb_kernel_layer *layer)
{
    const cb_problem *p = layer->problem;
    return p->n * p->ic * p->oc * p->kh * p->kw == 1 ? NULL : "needs one image, one channel and a 1x1 kernel";
}

static const char *prepare(cb_kernel_layer *layer, const cb_weights *weights)
{
    float *weight = layer->state = malloc(sizeof *weight);
    if (weight)
        *weight = *(const float *)weights->filter;
    return weight ? NULL : "no memory";
}

static void release(cb_kernel_layer *layer)
{
    free(layer->state);
}

static void scale(const cb_kernel_layer *layer, const float *src, volatile float *dst, int64_t sweeps)
{
    const float weight = *(const float *)layer->state;
    for (const int64_t pixels = layer->oh * layer->ow; sweeps > 0; sweeps--)
        for (int64_t i = 0; i < pixels; i++)
            dst[i] = weight * src[i];
}

/* The same real work, a set number of times: a build with 103 passes takes 3% longer than one with 100. A pass costs
 * the square of the pixels, so that a long kernel still works from the cache, as a convolution does. */
static void run_passes(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)z, (void)workspace;
    static const volatile int passes = PASSES; /* so that the builds have the same code */
    scale(layer, src, dst, passes * (layer->oh * layer->ow / 256 + 1));
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void run_10_us(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)z, (void)workspace;
    const int64_t end_ns = now_ns() + 10000;
    scale(layer, src, dst, 1);
    while (now_ns() < end_ns)
        continue;
}

static const cb_kernel passes = {CB_KERNEL_HEAD,     .name = "passes",  .declines = declines,
                                 .prepare = prepare, .run = run_passes, .release = release};
static const cb_kernel ten_us = {CB_KERNEL_HEAD,     .name = "ten-us", .declines = declines,
                                 .prepare = prepare, .run = run_10_us, .release = release};

CB_PLUGIN(&passes, &ten_us);
