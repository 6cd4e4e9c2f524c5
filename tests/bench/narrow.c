/* A plug-in that takes very little, gives one reason for all else, and computes nothing. */
#include <convbias/plugin.h>
#include <stdlib.h>
#include <string.h>

static bool is_plain(const cb_problem *p)
{
    return p->act == CB_ACT_RELU && p->bias == CB_BIAS_CHANNEL && !p->z && p->dilation_h == 1 && p->dilation_w == 1;
}

static bool is_square(const cb_problem *p, int kernel, int stride)
{
    const int pad = kernel / 2;
    return p->kh == kernel && p->kw == kernel && p->stride_h == stride && p->stride_w == stride && p->pad_top == pad &&
           p->pad_left == pad && p->pad_bottom == pad && p->pad_right == pad;
}

static bool takes(const char *kind, const cb_problem *p)
{
    const bool is_dense = p->groups == 1, is_depthwise = p->groups == p->ic && p->groups == p->oc;
    if (strcmp(kind, "stem") == 0)
        return p->dtype == CB_F32 && is_plain(p) && is_dense && is_square(p, 7, 2) && p->ic == 3;
    if (strcmp(kind, "by-64") == 0)
        return p->dtype == CB_F32 && is_plain(p) && is_dense && is_square(p, 1, 1) && p->ic % 64 + p->oc % 64 == 0;
    if (strcmp(kind, "half-dw5") == 0)
        return p->dtype == CB_F16 && is_plain(p) && is_depthwise && is_square(p, 5, 2) && p->ic % 32 == 0;
    if (strcmp(kind, "one-layer") == 0)
        return p->ic == 37 && p->oc == 101 && p->ih == 211 && p->iw == 5 && p->kh == 9 && p->kw == 4;
    if (strcmp(kind, "abort") == 0 && p->n == 3)
        abort();
    return false;
}

static const char *declines(const cb_kernel_layer *layer)
{
    return takes(layer->options[0], layer->problem) ? NULL : "needs another layer";
}

static void run(const cb_kernel_layer *layer, const void *src, const void *z, void *dst, void *workspace)
{
    (void)layer, (void)src, (void)z, (void)dst, (void)workspace;
}

static const cb_kernel_option options[] = {{"takes", "nothing|stem|by-64|half-dw5|one-layer|abort", ""}, {0}};
static const cb_kernel narrow = {CB_KERNEL_HEAD,     .name = "narrow",     .dtypes = ~0u,
                                 .options = options, .declines = declines, .run = run};
CB_PLUGIN(&narrow);
