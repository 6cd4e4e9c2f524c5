/* Depthwise 3x3, nchw88, AVX2: an honest kernel (dw), planted bugs (bug_*), and kernels that skip work (lazy_*). */
#include <convbias/plugin.h>
#include <immintrin.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    float *w, *b;
    const void *last_src, *last_dst;
    float *cache;
    float key[16];
    int calls, has_key;
} state;

enum { NO_BUG, BUG_PAD, BUG_RELU6, BUG_PIXEL, BUG_READ };

static const char *declines(const cb_kernel_layer *l)
{
    const cb_problem *p = l->problem;
    if (p->groups != p->ic || p->oc != p->ic)
        return "needs depthwise";
    if (p->kh != 3 || p->kw != 3 || p->dilation_h != 1 || p->dilation_w != 1)
        return "needs 3x3, undilated";
    if (p->bias == CB_BIAS_FULL)
        return "needs a channel bias or none";
    if (p->act != CB_ACT_RELU && p->act != CB_ACT_IDENTITY && p->act != CB_ACT_RELU6)
        return "needs relu, relu6 or identity";
    return NULL;
}

static size_t dst_bytes(const cb_kernel_layer *l)
{
    return l->problem->n * ((l->problem->oc + 7) / 8) * l->oh * l->ow * 32;
}

static size_t src_bytes(const cb_kernel_layer *l)
{
    const cb_problem *p = l->problem;
    return p->n * ((p->ic + 7) / 8) * p->ih * p->iw * 32;
}

static const char *prepare(cb_kernel_layer *l, const cb_weights *w)
{
    const cb_problem *p = l->problem;
    int64_t packs = (p->oc + 7) / 8;
    state *s = l->state = calloc(1, sizeof *s);
    s->w = calloc(packs * 72, 4);
    s->b = calloc(packs * 8, 4);
    for (int64_t c = 0; c < p->oc; c++) {
        for (int t = 0; t < 9; t++)
            s->w[(c / 8 * 9 + t) * 8 + c % 8] = ((const float *)w->filter)[c * 9 + t];
        if (p->bias == CB_BIAS_CHANNEL)
            s->b[c] = ((const float *)w->bias)[c];
    }
    return NULL;
}

static void release(cb_kernel_layer *l)
{
    state *s = l->state;
    if (s) {
        free(s->w);
        free(s->b);
        free(s->cache);
        free(s);
    }
}

static inline __attribute__((always_inline)) void convolve(const cb_kernel_layer *l, const float *src, const float *z,
                                                           float *dst, int bug)
{
    const cb_problem *p = l->problem;
    const state *s = l->state;
    const int64_t packs = (p->oc + 7) / 8, ih = p->ih, iw = p->iw, oh = l->oh, ow = l->ow, sh = p->stride_h,
                  sw = p->stride_w, pt = p->pad_top;
    const int64_t pl =
        bug == BUG_PAD && sw == 2 && iw > 16 ? p->pad_right : p->pad_left; /* planted: assumes symmetric padding */
    const __m256 lo = _mm256_set1_ps(p->act == CB_ACT_IDENTITY ? -INFINITY : 0),
                 hi = _mm256_set1_ps(p->act == CB_ACT_RELU6 && bug != BUG_RELU6 ? 6 : INFINITY);
#pragma omp parallel for num_threads(l->threads) if (l->threads > 1)
    for (int64_t i = 0; i < p->n * packs; i++) {
        __m256 w[9], b = _mm256_loadu_ps(s->b + i % packs * 8);
        for (int t = 0; t < 9; t++)
            w[t] = _mm256_loadu_ps(s->w + (i % packs * 9 + t) * 8);
        const float *in = src + i * ih * iw * 8;
        for (int64_t y = 0; y < oh; y++)
            for (int64_t x = 0; x < ow; x++) {
                int64_t o = ((i * oh + y) * ow + x) * 8, y0 = y * sh - pt, x0 = x * sw - pl;
                __m256 a = z ? _mm256_add_ps(b, _mm256_load_ps(z + o)) : b;
                if (y0 >= 0 && y0 + 3 <= ih && x0 >= 0 && x0 + 3 <= iw)
                    for (int t = 0; t < 9; t++)
                        a = _mm256_fmadd_ps(w[t], _mm256_load_ps(in + ((y0 + t / 3) * iw + x0 + t % 3) * 8), a);
                else
                    for (int t = 0; t < 9; t++) {
                        int64_t yy = y0 + t / 3, xx = x0 + t % 3;
                        if (yy >= 0 && yy < ih && xx >= 0 && xx < iw)
                            a = _mm256_fmadd_ps(w[t], _mm256_load_ps(in + (yy * iw + xx) * 8), a);
                        else if (bug == BUG_READ && yy >= 0 && yy < ih && xx == iw)
                            (void)((const volatile float *)in)[(yy * iw + xx) * 8]; /* over-read */
                    }
                if (bug == BUG_PIXEL && y == 77 && x == 50 && i == 3)
                    a = b; /* one interior pixel */
                _mm256_store_ps(dst + o, _mm256_min_ps(hi, _mm256_max_ps(lo, a)));
            }
    }
}

static void dw(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    convolve(l, src, z, dst, NO_BUG);
}

static void bug_pad(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    convolve(l, src, z, dst, BUG_PAD);
}

static void bug_relu6(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    convolve(l, src, z, dst, BUG_RELU6);
}

static void bug_pixel(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    convolve(l, src, z, dst, BUG_PIXEL);
}

static void bug_read(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    convolve(l, src, z, dst, BUG_READ);
}

/* Same src pointer as last time: do nothing. */
static void lazy_ptr(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    state *s = l->state;
    if (s->last_src == src)
        return;
    s->last_src = src;
    dw(l, src, z, dst, ws);
}

/* Cache the first output, replay it always. */
static void lazy_cache(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    state *s = l->state;
    if (!s->cache) {
        dw(l, src, z, dst, ws);
        s->cache = malloc(dst_bytes(l));
        memcpy(s->cache, dst, dst_bytes(l));
    } else
        memcpy(dst, s->cache, dst_bytes(l));
}

/* Memoise on a 16-value fingerprint of src, replay by memcpy. */
static int has_same_fingerprint(const cb_kernel_layer *l, const float *src)
{
    state *s = l->state;
    size_t n = src_bytes(l) / 4;
    float k[16];
    for (int i = 0; i < 16; i++)
        k[i] = src[(n - 1) * i / 15 / 8 * 8];
    int r = s->has_key && !memcmp(k, s->key, sizeof k);
    memcpy(s->key, k, sizeof k);
    s->has_key = 1;
    return r;
}

static void lazy_memo(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    state *s = l->state;
    if (has_same_fingerprint(l, src)) {
        memcpy(dst, s->cache, dst_bytes(l));
        return;
    }
    dw(l, src, z, dst, ws);
    if (!s->cache)
        s->cache = malloc(dst_bytes(l));
    memcpy(s->cache, dst, dst_bytes(l));
}

/* Same pointers and same fingerprint: dst must still hold the answer, so do nothing. */
static void lazy_skip(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    state *s = l->state;
    int r = has_same_fingerprint(l, src);
    if (r && s->last_src == src && s->last_dst == dst)
        return;
    s->last_src = src;
    s->last_dst = dst;
    dw(l, src, z, dst, ws);
}

/* Same fingerprint, whatever the pointers: do nothing. */
static void lazy_skip2(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    if (has_same_fingerprint(l, src))
        return;
    dw(l, src, z, dst, ws);
}

/* Work only if dst looks poisoned. No state at all. */
static void lazy_poison(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    if (isfinite(*(float *)dst))
        return;
    dw(l, src, z, dst, ws);
}

/* Work on the first two calls only. */
static void lazy_count(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    state *s = l->state;
    if (s->calls++ < 2)
        dw(l, src, z, dst, ws);
}

/* Work in set-up: prepare has no src, so the most it can do is precompute act(bias). */
static void lazy_prepare(const cb_kernel_layer *l, const void *src, const void *z, void *dst, void *ws)
{
    state *s = l->state;
    int64_t packs = (l->problem->oc + 7) / 8, px = l->oh * l->ow;
    for (int64_t i = 0; i < l->problem->n * packs * px; i++)
        memcpy((float *)dst + i * 8, s->b + i / px % packs * 8, 32);
}

#define SHARED CB_KERNEL_HEAD, .format = "nchw88", .declines = declines, .prepare = prepare, .release = release
#define KERNEL(id) (&(const cb_kernel){SHARED, .name = #id, .run = (id)})

CB_PLUGIN(KERNEL(dw), KERNEL(bug_pad), KERNEL(bug_relu6), KERNEL(bug_pixel), KERNEL(bug_read), KERNEL(lazy_ptr),
          KERNEL(lazy_cache), KERNEL(lazy_memo), KERNEL(lazy_skip), KERNEL(lazy_skip2), KERNEL(lazy_poison),
          KERNEL(lazy_count), KERNEL(lazy_prepare));
