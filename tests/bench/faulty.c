/* A plug-in with a plain, general f32 convolution, and the mistakes that kernel authors make. */
#include <convbias/plugin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    float *filter, *bias, *first_src;
} weights_copy;

static bool has(const cb_kernel_layer *layer, const char *fault)
{
    return strcmp(layer->options[0], fault) == 0;
}

static float *copy_of(const void *values, int64_t count)
{
    float *copy = values ? malloc(count * sizeof *copy) : NULL;
    return copy ? memcpy(copy, values, count * sizeof *copy) : NULL;
}

static int64_t dst_elems(const cb_kernel_layer *layer)
{
    return layer->problem->n * layer->problem->oc * layer->oh * layer->ow;
}

static const char *prepare(cb_kernel_layer *layer, const cb_weights *weights)
{
    const cb_problem *p = layer->problem;
    weights_copy *kept = layer->state = calloc(1, sizeof *kept);
    if (!kept || has(layer, "abort-in-prepare"))
        abort();
    kept->filter = copy_of(weights->filter, p->oc * p->ic / p->groups * p->kh * p->kw);
    kept->bias = copy_of(weights->bias, p->bias == CB_BIAS_FULL ? dst_elems(layer) : p->oc);
    layer->workspace_bytes = has(layer, "greedy") ? (size_t)1 << 50 : 256;
    if (has(layer, "change-filter"))
        *(float *)weights->filter = 0;
    return NULL;
}

static float activate(cb_act act, float x)
{
    const float results[] = {[CB_ACT_RELU] = fmaxf(x, 0),
                             [CB_ACT_IDENTITY] = x,
                             [CB_ACT_RELU6] = fminf(fmaxf(x, 0), 6),
                             [CB_ACT_SIGMOID] = 1 / (1 + expf(-x)),
                             [CB_ACT_HSWISH] = x * fminf(fmaxf(x + 3, 0), 6) / 6};
    return results[act];
}

static float convolve(const cb_kernel_layer *layer, const float *src, int64_t plane, int64_t oy, int64_t ox)
{
    const cb_problem *p = layer->problem;
    const int64_t oc = plane % p->oc, channels = p->ic / p->groups;
    const float *tap = ((const weights_copy *)layer->state)->filter + oc * channels * p->kh * p->kw;
    src += (plane / p->oc * p->ic + oc / (p->oc / p->groups) * channels) * p->ih * p->iw;
    float sum = 0;
    for (int64_t c = 0; c < channels; c++) {
        for (int64_t k = 0; k < p->kh * p->kw; k++, tap++) {
            const int64_t y = oy * p->stride_h - p->pad_top + k / p->kw * p->dilation_h;
            const int64_t x = ox * p->stride_w - p->pad_left + k % p->kw * p->dilation_w;
            if (y >= 0 && y < p->ih && x >= 0 && x < p->iw)
                sum += *tap * src[(c * p->ih + y) * p->iw + x];
        }
    }
    return sum;
}

static void compute(const cb_kernel_layer *layer, const float *src, const float *z, float *dst, int64_t count)
{
    const cb_problem *p = layer->problem;
    const float *bias = ((const weights_copy *)layer->state)->bias;
    const bool overflows = has(layer, "exp-overflow") && p->act == CB_ACT_SIGMOID;
    for (int64_t i = 0; i < count; i++) {
        const int64_t plane = i / (layer->oh * layer->ow);
        const float sum = convolve(layer, src, plane, i / layer->ow % layer->oh, i % layer->ow) +
                          (bias ? bias[p->bias == CB_BIAS_FULL ? i : plane % p->oc] : 0) + (z ? z[i] : 0);
        dst[i] = overflows ? expf(sum) / (1 + expf(sum)) : activate(p->act, sum);
    }
}

static void spoil_results(const cb_kernel_layer *layer, float *dst)
{
    const int64_t pixels = layer->oh * layer->ow, count = dst_elems(layer);
    if (has(layer, "corner"))
        dst[count - 1] += 0.01F;
    if (has(layer, "nan"))
        dst[count / 2 + 3] = NAN;
    for (int64_t i = layer->ow - 1; has(layer, "right-border") && i < count; i += layer->ow)
        dst[i] += 1;
    for (int64_t i = 0; has(layer, "channel-8") && layer->problem->oc > 8 && i < pixels; i++)
        dst[8 * pixels + i] += 1;
}

static void misbehave(const cb_kernel_layer *layer, float *src, float *dst, char *workspace)
{
    if (has(layer, "past-dst"))
        dst[dst_elems(layer)] = 0;
    if (has(layer, "before-dst"))
        dst[-1] = 0;
    if (has(layer, "far-past-dst"))
        dst[dst_elems(layer) + (1 << 18)] = 0;
    if (has(layer, "past-workspace"))
        workspace[layer->workspace_bytes] = 0;
    if (has(layer, "change-src"))
        src[0] += 1;
    if (has(layer, "abort") || (has(layer, "abort-when-wide") && layer->problem->iw > 4))
        abort();
    if (has(layer, "exit"))
        _exit(0);
    if (has(layer, "print"))
        puts("debugging");
    while (has(layer, "hang"))
        pause();
}

static void run(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    const cb_problem *p = layer->problem;
    weights_copy *kept = layer->state;
    if (has(layer, "stale") && !kept->first_src)
        kept->first_src = copy_of(src, p->n * p->ic * p->ih * p->iw);
    compute(layer, kept->first_src ? kept->first_src : src, z, dst, dst_elems(layer) - has(layer, "unwritten"));
    spoil_results(layer, dst);
    misbehave(layer, (float *)src, dst, workspace);
}

static void release(cb_kernel_layer *layer)
{
    weights_copy *kept = layer->state;
    free(kept->filter);
    free(kept->bias);
    free(kept->first_src);
    free(kept);
}

static const cb_kernel_option faults[] = {
    {"fault",
     "none|corner|nan|right-border|channel-8|unwritten|stale|exp-overflow|past-dst|before-dst|far-past-dst|"
     "past-workspace|change-src|change-filter|greedy|abort|abort-when-wide|abort-in-prepare|exit|print|hang",
     "its mistake"},
    {0}};
static const cb_kernel_option fatal_faults[] = {{"fault", "none|abort|abort-in-prepare", "its mistake"}, {0}};

static const cb_kernel faulty = {CB_KERNEL_HEAD,     .name = "faulty", .options = faults,
                                 .prepare = prepare, .run = run,       .release = release};
static const cb_kernel fragile = {CB_KERNEL_HEAD,     .name = "fragile", .options = fatal_faults,
                                  .prepare = prepare, .run = run,        .release = release};

CB_PLUGIN(&faulty, &fragile);
