/* The kernels of columns.h. Compiled for each instruction set. */
#include "algos/cpu/direct/columns.h"
#include "algos/cpu/gemm/tile_rows.h"

/* The sums, a term's inputs and a weight fit the registers. */
enum { CHANNELS = VEC_REGISTERS / 4, TERM_FLOATS = CB_PANEL_VECTORS * VEC_LANES, TERMS_A_TURN = 4 };

typedef struct {
    const float *src, *weights;
    float *panel;
} term_walk;

VEC_INLINE void add_term(vf *sums, term_walk *w, int64_t plane_elems, int vectors, bool fills)
{
    vf inputs[CB_PANEL_VECTORS];
    UNROLL
    for (int v = 0; v < vectors; v++) {
        inputs[v] = vf_load((fills ? w->src : w->panel) + v * VEC_LANES);
        if (fills)
            vf_store(w->panel + v * VEC_LANES, inputs[v]);
    }
    UNROLL
    for (int c = 0; c < CHANNELS; c++) {
        const vf weight = vf_splat(w->weights[c]);
        UNROLL
        for (int v = 0; v < vectors; v++)
            sums[c * vectors + v] = vf_mac(sums[c * vectors + v], inputs[v], weight);
        vf_keep_alive(weight);
    }
    UNROLL
    for (int v = 0; v < vectors; v++)
        vf_keep_alive(inputs[v]);
    w->src += fills ? plane_elems : 0;
    w->weights += CHANNELS;
    w->panel += TERM_FLOATS;
}

/* The first terms each prefetch a channel of the outputs: all at once would take the buffers that the loads need. */
VEC_INLINE void sum_panel(cb_columns_args *a, int vectors, bool fills)
{
    vf sums[CHANNELS * CB_PANEL_VECTORS];
    UNROLL
    for (int i = 0; i < CHANNELS * vectors; i++)
        sums[i] = vf_splat(a->weights[i / vectors]);
    term_walk w = {a->src, a->weights + CHANNELS, a->panels};
    const int64_t turns = cb_max(a->terms - CHANNELS, 0) / TERMS_A_TURN;
    const float *ahead = a->ahead;
    for (int64_t left = a->terms - turns * TERMS_A_TURN, asked = 0; left; left--, asked++) {
        prefetch_tile(1, CB_PANEL_VECTORS, walk_from(ahead, 0));
        if (a->z)
            prefetch_tile(1, CB_PANEL_VECTORS, walk_from(a->z + (ahead - a->out), 0));
        ahead += asked < CHANNELS - 1 ? a->plane_elems : 0;
        add_term(sums, &w, a->plane_elems, vectors, fills);
    }
    for (const float *end = w.weights + turns * TERMS_A_TURN * CHANNELS; w.weights != end;) {
        if (a->lines != a->lines_end) {
            __builtin_prefetch(a->next + *a->lines++, 0, 2);
            __builtin_prefetch(a->next + *a->lines++, 0, 2);
        }
        UNROLL
        for (int i = 0; i < TERMS_A_TURN; i++)
            add_term(sums, &w, a->plane_elems, vectors, fills);
        VEC_OPAQUE(w.weights);
        VEC_OPAQUE(w.panel);
    }
    if (a->z) {
        take_start(sums, CHANNELS, vectors, walk_from(a->z, a->plane_elems), true);
        a->z += vectors * VEC_LANES;
    }
    vf_clamp_all(a->clamp, sums, CHANNELS * vectors);
    float *out = a->out;
    UNROLL
    for (int c = 0; c < CHANNELS; c++, out += a->out_stride_elems) {
        VEC_OPAQUE(out);
        UNROLL
        for (int v = 0; v < vectors; v++)
            vf_store(out + v * VEC_LANES, sums[c * vectors + v]);
    }
    a->panels = w.panel;
    a->src += fills ? vectors * VEC_LANES : 0;
    a->out += vectors * VEC_LANES;
    a->ahead += vectors * VEC_LANES;
}

VEC_INLINE void sum_panels(cb_columns_args a, bool fills)
{
    for (; a.full_panels; a.full_panels--)
        sum_panel(&a, CB_PANEL_VECTORS, fills);
    for (; a.short_panels; a.short_panels--)
        sum_panel(&a, CB_PANEL_VECTORS - 1, fills);
}

static void run(const cb_columns_args *args)
{
    if (args->src)
        sum_panels(*args, true);
    else
        sum_panels(*args, false);
}

static void gather(const float *src, const int64_t *terms, int64_t count, const int64_t *pixels, float *to)
{
    bool adjoin = true;
    for (int i = 1; i < VEC_LANES; i++)
        adjoin &= pixels[i] == pixels[0] + i;
    for (int64_t t = 0; t < count && adjoin; t++)
        vf_store(to + t * TERM_FLOATS, vf_load(src + terms[t] + pixels[0]));
    for (int64_t t = 0; t < count && !adjoin; t++, to += TERM_FLOATS) {
        const float *from = src + terms[t];
        VEC_OPAQUE(from);
        UNROLL
        for (int i = 0; i < VEC_LANES; i++)
            to[i] = from[pixels[i]];
    }
}

const cb_columns_kernels VEC_NAME(cb_columns) = {.channels = CHANNELS, .run = run, .gather = gather};
