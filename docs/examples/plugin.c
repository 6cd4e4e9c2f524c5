/* A 1x1 convolution as a contestant.
 *   cc -O3 -march=native -fopenmp -shared -fPIC plugin.c -o mine.so $(pkg-config --cflags convbias)
 *   bench_convbias --plugin ./mine.so mine direct --suite mobilenetv1 */
#include <convbias/plugin.h>
#include <stdlib.h>
#include <string.h>

static const char *mine_declines(const cb_kernel_layer *layer)
{
    const cb_problem *p = layer->problem;
    if (p->kh * p->kw > 1 || p->stride_h * p->stride_w > 1 || layer->oh != p->ih || layer->ow != p->iw)
        return "needs a 1x1 kernel with no stride or padding";
    if (p->groups > 1 || p->bias != CB_BIAS_CHANNEL || p->z || p->act != CB_ACT_RELU)
        return "needs one group, a channel bias, no z, and relu";
    return NULL;
}

/* The state is the bias, then the filter. */
static const char *mine_prepare(cb_kernel_layer *layer, const cb_weights *weights)
{
    const cb_problem *p = layer->problem;
    float *packed = layer->state = malloc(p->oc * (1 + p->ic) * sizeof(float));
    if (!packed)
        return "out of memory";
    memcpy(packed, weights->bias, p->oc * sizeof(float));
    memcpy(packed + p->oc, weights->filter, p->oc * p->ic * sizeof(float));
    return NULL;
}

static void mine_run(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)z, (void)workspace;
    const cb_problem *p = layer->problem;
    const float *bias = layer->state, *filter = bias + p->oc;
    const int64_t pixels = p->ih * p->iw;
#pragma omp parallel for num_threads(layer->threads)
    for (int64_t plane = 0; plane < p->n * p->oc; plane++) {
        const int64_t oc = plane % p->oc;
        const float *in = (const float *)src + plane / p->oc * p->ic * pixels;
        float *restrict out = (float *)dst + plane * pixels;
        for (int64_t i = 0; i < pixels; i++)
            out[i] = bias[oc];
        for (int64_t ic = 0; ic < p->ic; ic++)
            for (int64_t i = 0; i < pixels; i++)
                out[i] += filter[oc * p->ic + ic] * in[ic * pixels + i];
        for (int64_t i = 0; i < pixels; i++)
            out[i] = out[i] > 0 ? out[i] : 0;
    }
}

static void mine_release(cb_kernel_layer *layer)
{
    free(layer->state);
}

static const cb_kernel mine = {
    CB_KERNEL_HEAD,          .name = "mine",  .format = "nchw",        .declines = mine_declines,
    .prepare = mine_prepare, .run = mine_run, .release = mine_release,
};

CB_PLUGIN(&mine);
