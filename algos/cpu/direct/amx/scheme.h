/* How the AMX path cuts a problem into blocks, tiles and steps. It depends on no weights. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_SCHEME_H
#define CB_ALGOS_CPU_DIRECT_AMX_SCHEME_H

#include "algos/cpu/direct/amx/tiles.h"
#include "algos/cpu/gemm/multiplier.h"
#include "algos/cpu/gemm/phases.h"

typedef struct {
    cb_problem merged; /* narrow groups fill a tile together, as one group whose filter is zero between them */
    /* Groups of one panel are so little work that up to `bundle` of them share a call of the kernel, as its panels. */
    int64_t bundle, bundles;
    cb_window window;
    cb_amx_layout layout; /* with the steps of all phases, and without its tables */
    int64_t tiles, segment_steps, panel_bytes;
    int64_t panels, parts, block_panels; /* of a group's channels; the parts are for the threads */
} cb_amx_scheme;

cb_amx_scheme cb_amx_scheme_for(const cb_request *request, cb_staging staging);

double cb_amx_cycles(const cb_request *request);
double cb_split_cycles(const cb_request *request);

/* The word of its segment at which a step starts. The last step starts early, so as not to read past the segment. */
static inline int64_t cb_amx_step_word(const cb_amx_scheme *s, int64_t step)
{
    return cb_min(step % s->segment_steps * s->layout.step_words, s->window.segment_words - s->layout.step_words);
}

static inline int64_t cb_amx_items(const cb_amx_scheme *s)
{
    return s->bundles * s->parts * s->window.blocks;
}

/* Covers a whole block with tiles, and returns how many. Fills the layout's zeroed `pairs` unless that is NULL. */
int64_t cb_amx_lay_tiles(const cb_window *window, const cb_amx_layout *layout);

#endif
