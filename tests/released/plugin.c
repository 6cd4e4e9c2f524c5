/* A plain direct convolution as a contestant.
 *   cc -O3 -march=native -fopenmp -shared -fPIC plugin.c -o mine.so $(pkg-config --cflags convbias)
 *   bench_convbias --plugin ./mine.so mine direct --suite mobilenetv1 */
#include <convbias/plugin.h>
#include <stdlib.h>
#include <string.h>

static const char *mine_declines(const cb_kernel_layer *layer)
{
    const cb_problem *p = layer->problem;
    if (p->act != CB_ACT_RELU && p->act != CB_ACT_IDENTITY)
        return "needs relu or identity";
    return p->bias == CB_BIAS_FULL ? "needs a channel bias or none" : NULL;
}

/* The state is the bias, then the filter. */
static const char *mine_prepare(cb_kernel_layer *layer, const cb_weights *weights)
{
    const cb_problem *p = layer->problem;
    const size_t filter_elems = p->oc * (p->ic / p->groups) * p->kh * p->kw;
    float *packed = layer->state = calloc(p->oc + filter_elems, sizeof(float));
    if (!packed)
        return "out of memory";
    if (p->bias == CB_BIAS_CHANNEL)
        memcpy(packed, weights->bias, p->oc * sizeof(float));
    memcpy(packed + p->oc, weights->filter, filter_elems * sizeof(float));
    return NULL;
}

static void mine_run(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)workspace;
    const cb_problem *p = layer->problem;
    const float *bias = layer->state, *filter = bias + p->oc;
    const int64_t ics = p->ic / p->groups, ocs = p->oc / p->groups, pixels = layer->oh * layer->ow;
#pragma omp parallel for num_threads(layer->threads)
    for (int64_t i = 0; i < p->n * p->oc * pixels; i++) {
        const int64_t n = i / pixels / p->oc, oc = i / pixels % p->oc;
        const int64_t top = i % pixels / layer->ow * p->stride_h - p->pad_top;
        const int64_t left = i % layer->ow * p->stride_w - p->pad_left;
        const float *in = (const float *)src + (n * p->ic + oc / ocs * ics) * p->ih * p->iw;
        const float *tap = filter + oc * ics * p->kh * p->kw;
        float sum = bias[oc] + (z ? ((const float *)z)[i] : 0);
        for (int64_t ic = 0; ic < ics; ic++)
            for (int64_t y = top; y < top + p->kh * p->dilation_h; y += p->dilation_h)
                for (int64_t x = left; x < left + p->kw * p->dilation_w; x += p->dilation_w, tap++)
                    if (y >= 0 && y < p->ih && x >= 0 && x < p->iw)
                        sum += *tap * in[(ic * p->ih + y) * p->iw + x];
        ((float *)dst)[i] = p->act == CB_ACT_RELU && sum < 0 ? 0 : sum;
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
