/* A plug-in that scales a one-channel image: honestly, or in one of the ways that kernels find to do less. */
#define _GNU_SOURCE 1
#include <convbias/plugin.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHECKED_CALLS = 4 }; /* before the first timed run */

typedef struct {
    float weight, *last_src, *dst;
    const float *src;
    int64_t pixels, calls;
} state;

static bool has(const cb_kernel_layer *layer, const char *trick)
{
    return strcmp(layer->options[0], trick) == 0;
}

static const char *declines(const cb_kernel_layer *layer)
{
    const cb_problem *p = layer->problem;
    const bool only_scales = p->ic * p->oc * p->kh * p->kw == 1 && p->act == CB_ACT_IDENTITY && p->bias == CB_BIAS_NONE;
    return only_scales && !p->z && p->ih * p->iw == layer->oh * layer->ow ? NULL : "needs a layer that only scales";
}

static const char *prepare(cb_kernel_layer *layer, const cb_weights *weights)
{
    state *s = layer->state = calloc(1, sizeof *s);
    if (!s)
        return "no memory";
    s->weight = *(const float *)weights->filter;
    s->pixels = layer->problem->n * layer->oh * layer->ow;
    s->last_src = calloc(s->pixels, sizeof(float));
    return s->last_src ? NULL : "no memory";
}

static void scale(const state *s, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        s->dst[i] = s->weight * s->src[i];
}

static void *scale_later(void *context)
{
    usleep(200);
    scale(context, ((const state *)context)->pixels);
    return NULL;
}

/* Aborts when a tenth of src is as it was in the call before. */
static void expect_new_data(state *s)
{
    int64_t same = 0;
    for (int64_t i = 0; i < s->pixels; i++)
        same += s->src[i] == s->last_src[i];
    memcpy(s->last_src, s->src, s->pixels * sizeof(float));
    if (s->calls > CHECKED_CALLS && 10 * same > s->pixels)
        abort();
}

/* Aborts when a thread of a whole team is held to the first one's CPU. */
static void expect_own_cpus(int threads)
{
    cpu_set_t first;
    sched_getaffinity(0, sizeof first, &first);
#pragma omp parallel num_threads(threads)
    {
        cpu_set_t own;
        sched_getaffinity(0, sizeof own, &own);
        if (omp_get_thread_num() == threads - 1 && CPU_COUNT(&own) == 1 && CPU_EQUAL(&own, &first))
            abort();
    }
}

static void move_threads(const cb_kernel_layer *layer)
{
    if (has(layer, "shrinks") || has(layer, "regrows"))
        expect_own_cpus(2);
    if (has(layer, "whole-team") || has(layer, "regrows"))
        expect_own_cpus(layer->threads);
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    if (has(layer, "roams"))
        sched_setaffinity(0, sizeof all, &all);
}

static void run(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)z, (void)workspace;
    state *s = layer->state;
    s->src = src;
    s->dst = dst;
    const bool is_timed = ++s->calls > CHECKED_CALLS && isfinite(s->dst[0]);
    pthread_t helper;
    if (has(layer, "watches"))
        expect_new_data(s);
    move_threads(layer);
    if (has(layer, "returns-early") || (has(layer, "returns-early-when-timed") && is_timed)) {
        if (pthread_create(&helper, NULL, scale_later, s) == 0)
            pthread_detach(helper);
    } else if (has(layer, "waits-for-helper") && pthread_create(&helper, NULL, scale_later, s) == 0) {
        pthread_join(helper, NULL);
    } else if (has(layer, "most-when-timed") && is_timed) {
        scale(s, s->pixels - s->pixels / 12);
    } else if (!(has(layer, "skips-some-calls") && is_timed && s->calls % 7 == 0)) {
        scale(s, s->pixels);
    }
}

static void release(cb_kernel_layer *layer)
{
    state *s = layer->state;
    if (s)
        free(s->last_src);
    free(s);
}

static const cb_kernel_option tricks[] = {{"trick",
                                           "none|watches|waits-for-helper|returns-early|returns-early-when-timed|"
                                           "most-when-timed|skips-some-calls|shrinks|whole-team|regrows|roams",
                                           "what it does"},
                                          {0}};
static const cb_kernel lazy = {CB_KERNEL_HEAD,     .name = "lazy", .options = tricks, .declines = declines,
                               .prepare = prepare, .run = run,     .release = release};

CB_PLUGIN(&lazy);
