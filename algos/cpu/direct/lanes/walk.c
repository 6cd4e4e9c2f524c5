#include "algos/cpu/direct/lanes/walk.h"

#include "algos/cpu/gemm/cost.h"
#include "algos/machine/team.h"
#include "algos/plan.h"

/* A thread's place, with the kernels' arguments. All vectors of a piece's area share most of them. */
typedef struct {
    const cb_plan *plan;
    const cb_lanes_state *state;
    const cb_buffers *buffers;
    cb_lanes_stage_args stage;
    cb_lanes_rows_args rows;
    char *window;
    float *sums;
    cb_range z, y, x; /* the area's outputs, in each phase */
    bool reads_in_place, streams;
    int64_t src_at, dst_at; /* of channel 0 of the image */
    int64_t src_channel_elems, dst_channel_elems, src_elem_bytes;
    const char *src;  /* of the vector */
    cb_sums channels; /* the vector's; `dst_at` is the start of the slice in hand */
} walker;

static bool kernel_narrows(const cb_plan *plan)
{
    const cb_lanes_state *state = plan->state;
    return state->epilogue.only_narrows && state->scheme.word_elems > 1 && state->scheme.is_blocked;
}

bool cb_lanes_stores_to_dst(const cb_plan *plan, int64_t columns, int64_t channels)
{
    const cb_lanes_state *state = plan->state;
    const cb_lanes_scheme *s = &state->scheme;
    return s->is_unbuffered || ((state->epilogue.is_plain || kernel_narrows(plan)) && columns >= s->kernel->tile &&
                                (s->is_blocked || (s->format == CB_NHWC && channels == s->lanes)));
}

static walker start_walker(const cb_plan *plan, const cb_buffers *buffers, int thread)
{
    const cb_lanes_state *state = plan->state;
    const cb_lanes_scheme *s = &state->scheme;
    const cb_problem *p = &s->phases.plain;
    char *own = state->thread_bytes ? (char *)buffers->workspace + thread * state->thread_bytes : NULL;
    const int64_t pixel_elems = cb_tensor_pixel_stride(&plan->dst);
    const bool is_far = cb_image_bytes(&plan->request.problem) > (double)cb_usable_l3_bytes(&plan->request.target) / 2;
    const bool streams = is_far && s->is_one_row && s->is_blocked && p->stride_w <= p->kw;
    return (walker){
        .plan = plan,
        .state = state,
        .buffers = buffers,
        .stage = {.dtype = p->dtype,
                  .pixel_stride_elems = cb_tensor_pixel_stride(&plan->src),
                  .plane_elems = s->format == CB_NCHW ? cb_src_pixels(p) : 0,
                  .ih = p->ih,
                  .iw = p->iw,
                  .y_step = s->y_step,
                  .rows_a_word = s->rows_a_word,
                  .columns_a_word = s->columns_a_word,
                  .dilation_h = p->dilation_h,
                  .keeps_lanes = s->is_blocked && cb_is_depthwise(p),
                  .picks = s->moves_inputs ? state->tables.picks : NULL,
                  .word_format = state->tables.word_format,
                  .window = own,
                  .pitch = s->pitch},
        .rows = {.src_row_step = s->reads_in_place ? p->stride_h * p->iw : p->stride_h * s->pitch / s->y_step,
                 .stride = p->stride_w,
                 .line_offsets = state->tables.line_offsets,
                 .depth = s->depth,
                 .passes = s->depth,
                 .pass_weights = cb_lanes_lines(s) * s->kernel->taps,
                 .moves = state->tables.moves,
                 .dst_pixel_elems = pixel_elems,
                 .dst_row_elems = plan->dst.w * pixel_elems,
                 .prefetches = is_far && s->reads_in_place && s->strips == 1 && !plan->request.problem.transposed &&
                               (s->kernel->stride || p->kw * p->stride_w == 1),
                 .narrows = kernel_narrows(plan) ? &state->epilogue : NULL,
                 .clamp = s->is_unbuffered ? cb_clamp_of(p->act, p->act_alpha) : state->epilogue.clamp},
        .window = own,
        .sums = own ? (float *)(own + state->window_bytes) : NULL,
        .streams = streams,
        .src_channel_elems = s->format == CB_NHWC ? 1 : cb_src_pixels(p),
        .dst_channel_elems = s->format == CB_NHWC ? 1 : plan->dst.h * plan->dst.w,
        .src_elem_bytes = (int64_t)cb_dtype_bytes(p->dtype),
        .channels = {.sums_stride_elems = s->lanes, .dst_stride_elems = pixel_elems},
    };
}

static int64_t length(cb_range range)
{
    return range.end - range.begin;
}

static cb_range run_of(int64_t first, int64_t count, int64_t end)
{
    return (cb_range){first, cb_min(first + count, end)};
}

/* Aims the kernel at the first slice of the area. */
static void aim_at_area(walker *w)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_problem *p = &s->phases.plain;
    w->rows.lines = w->state->tables.lines + w->y.begin;
    w->rows.src_at = w->reads_in_place ? w->stage.first_y * p->iw + w->stage.first_x : 0;
    w->rows.first_unread = (w->stage.first_y + cb_span_h(p)) * p->iw;
}

static void move_to_columns(walker *w, cb_range x, bool reads_in_place)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_problem *p = &s->phases.plain;
    w->x = x;
    w->reads_in_place = reads_in_place;
    w->rows.width = length(x);
    w->stage.first_x = x.begin * p->stride_w - p->pad_left;
    w->stage.columns = cb_lanes_window_columns(s, w->rows.width);
    w->rows.columns =
        s->chunks == 1 ? (cb_range){-w->stage.first_x, p->iw - w->stage.first_x} : (cb_range){0, w->stage.columns};
    aim_at_area(w);
}

static void move_to(walker *w, int64_t image, int64_t area)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_problem *p = &s->phases.plain;
    const int64_t band = area / s->strips;
    w->y = run_of(band % s->bands * s->band_rows, s->band_rows, s->phases.h.outputs);
    if (s->has_slices)
        w->z = cb_share(s->phases.d.outputs, band / s->bands, s->slabs);
    w->rows.rows = length(w->y);
    w->stage.first_y = w->y.begin * p->stride_h - p->pad_top;
    w->stage.rows = cb_lanes_window_rows(s, w->rows.rows);
    move_to_columns(w, run_of(area % s->strips * s->strip_columns, s->strip_columns, s->phases.w.outputs),
                    s->reads_in_place);
    w->src_at = cb_tensor_offset(&w->plan->src, image, 0, 0, 0);
    w->dst_at = cb_tensor_offset(&w->plan->dst, image, 0, 0, 0);
}

static void take_vector(walker *w, int64_t vector)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_lanes_tables *t = &w->state->tables;
    const int64_t ic = vector * s->vector_ic, in_block = s->is_blocked ? ic & (s->lanes - 1) : 0;
    const int64_t oc = vector * s->vector_oc;
    w->src = (const char *)w->buffers->src + (w->src_at + (ic - in_block) * w->src_channel_elems) * w->src_elem_bytes;
    w->rows.src = w->reads_in_place ? w->src : w->window;
    w->rows.bias = t->weights + vector * t->vector_weights;
    w->rows.weights = w->rows.bias + s->lanes;
    w->rows.first_channel = w->channels.first_channel = oc;
    w->channels.channels = s->is_blocked ? s->lanes : cb_min(s->vector_oc, w->plan->dst.c - oc);
    w->channels.dst_at = w->dst_at + oc * w->dst_channel_elems;
    if (w->reads_in_place)
        return;
    w->stage.src = w->src;
    w->stage.readable_channels = s->is_blocked ? s->lanes : w->plan->src.c - ic;
    if (w->stage.picks)
        w->stage.picks = t->picks + (in_block ? in_block / s->vector_ic * t->place_picks : 0);
}

static int64_t dst_place(const walker *w, int64_t y, int64_t x)
{
    return w->channels.dst_at + y * w->rows.dst_row_elems + x * w->rows.dst_pixel_elems;
}

/* Aims a copy of the area's arguments at some of its outputs. */
static void aim_at_part(const walker *w, cb_lanes_rows_args *part, cb_range y, cb_range x)
{
    const int64_t rows = y.begin - w->y.begin, inputs = (x.begin - w->x.begin) * w->rows.stride;
    part->rows = length(y);
    part->width = length(x);
    part->lines = w->rows.lines + rows;
    part->src_at = w->rows.src_at + rows * w->rows.src_row_step + inputs;
    part->first_unread = w->rows.first_unread + rows * w->rows.src_row_step + inputs;
    part->columns = (cb_range){w->rows.columns.begin - inputs, w->rows.columns.end - inputs};
}

static void finish(const walker *w, const float *sums, int64_t pixels, int64_t dst_at)
{
    cb_sums block = w->channels;
    block.sums = sums;
    block.pixels = pixels;
    block.dst_at = dst_at;
    if (w->state->scheme.format == CB_NCHW)
        cb_finish_planes(&w->state->planes, w->buffers, &block);
    else
        w->state->epilogue.finish(&w->state->epilogue, w->buffers, &block);
}

/* A long row's sums and its activation take turns, and the hardware would fetch for only one of them at a time. This
 * asks for the next block's dst, and for the src that is staged or read next. */
static void prefetch_row(const walker *w, cb_range x)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const int64_t src_bytes = s->lanes * w->src_elem_bytes * w->rows.stride;
    const int64_t dst_elem_bytes = (int64_t)cb_dtype_bytes(w->plan->dst.dtype);
    const char *src = w->src + (x.begin + s->strip_columns) * src_bytes;
    const char *dst = (const char *)w->buffers->dst + dst_place(w, 0, x.end) * dst_elem_bytes;
    for (int64_t i = 0; i < length(x) * src_bytes; i += CB_ALIGNMENT)
        __builtin_prefetch(src + i, 0, 2);
    for (int64_t i = 0; i < length(x) * s->lanes * dst_elem_bytes; i += CB_ALIGNMENT)
        __builtin_prefetch(dst + i, 0, 2);
}

static void run_plain_block(const walker *w, cb_lanes_rows_args *part, cb_range y, cb_range x)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    aim_at_part(w, part, y, x);
    part->dst = w->sums;
    part->dst_pixel_elems = s->lanes;
    part->dst_row_elems = s->lanes * length(x);
    s->kernel->run(part);
    if (w->streams)
        prefetch_row(w, x);
    const int64_t adjoining_rows = length(x) == w->plan->dst.w ? length(y) : 1;
    for (int64_t row = 0; row < length(y); row += adjoining_rows)
        finish(w, w->sums + row * part->dst_row_elems, adjoining_rows * length(x),
               dst_place(w, y.begin + row, x.begin));
}

/* One phase of the rows. Those of the columns interleave their sums, in dst if they can. */
static void run_phase_block(const walker *w, cb_lanes_rows_args *part, int64_t phase, cb_range y, cb_range x)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_subpixel_axis *down = &s->phases.h, *across = &s->phases.w;
    const bool stores = w->state->epilogue.is_plain &&
                        cb_lanes_stores_to_dst(w->plan, length(x) - 2 /* cropped */, w->channels.channels);
    part->clamp = stores || s->format == CB_NCHW ? w->rows.clamp : CB_NO_CLAMP;
    part->dst_pixel_elems = across->count * (stores ? w->rows.dst_pixel_elems : s->lanes);
    part->dst_row_elems = stores ? down->count * w->rows.dst_row_elems : length(x) * part->dst_pixel_elems;
    for (int64_t r = 0; r < across->count; r++) {
        const cb_range columns = stores ? cb_subpixel_kept(across, r, x) : x;
        const int64_t weights = (phase * across->count + r) * w->state->tables.phase_weights;
        aim_at_part(w, part, y, columns);
        part->lines += phase * down->outputs;
        part->bias = w->rows.bias + weights;
        part->weights = w->rows.weights + weights;
        part->dst = stores ? (float *)w->buffers->dst + dst_place(w, cb_subpixel_place(down, phase, y.begin),
                                                                  cb_subpixel_place(across, r, columns.begin))
                           : w->sums + r * s->lanes;
        s->kernel->run(part);
    }
    const cb_range places = cb_subpixel_places(across, x);
    const float *sums = w->sums + (places.begin - cb_subpixel_place(across, 0, x.begin)) * s->lanes;
    for (int64_t row = y.begin; row < y.end && !stores; row++, sums += part->dst_row_elems)
        finish(w, sums, length(places), dst_place(w, cb_subpixel_place(down, phase, row), places.begin));
}

/* A block at a time, so that its sums stay in L1. A row's last block takes in what would be less than a tile. */
static void run_blocks(const walker *w)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    cb_lanes_rows_args part = w->rows;
    part.narrows = NULL;
    part.clamp = s->format == CB_NCHW ? part.clamp : CB_NO_CLAMP;
    part.prefetches &= !w->streams;
    for (cb_range y = {.end = w->y.begin}; y.end < w->y.end;) {
        y = run_of(y.end, s->finish_rows, w->y.end);
        for (cb_range x = {.end = w->x.begin}; x.end < w->x.end;) {
            x = (cb_range){x.end, x.end + s->finish_columns};
            if (x.end + s->kernel->tile > w->x.end)
                x.end = w->x.end;
            if (!w->plan->request.problem.transposed) {
                run_plain_block(w, &part, y, x);
                continue;
            }
            for (int64_t phase = 0; phase < s->phases.h.count; phase++)
                if (length(cb_subpixel_kept(&s->phases.h, phase, y)) > 0)
                    run_phase_block(w, &part, phase, cb_subpixel_kept(&s->phases.h, phase, y), x);
        }
    }
}

static inline void run_slice(walker *w)
{
    if (w->plan->request.problem.transposed || !cb_lanes_stores_to_dst(w->plan, w->rows.width, w->channels.channels)) {
        run_blocks(w);
        return;
    }
    w->rows.dst = (char *)w->buffers->dst + dst_place(w, w->y.begin, w->x.begin) * w->src_elem_bytes;
    w->state->scheme.kernel->run(&w->rows);
}

/* `places` count from the start of the padding. Each has its turn in a ring of slices. */
static void stage_slices(const walker *w, cb_range places)
{
    const cb_problem *p = &w->state->scheme.phases.plain;
    cb_lanes_stage_args stage = w->stage;
    for (int64_t place = places.begin; place < places.end; place++) {
        const int64_t z = place - p->pad_front;
        const bool exists = z >= 0 && z < p->id;
        stage.ih = exists ? p->ih : 0;
        stage.src = w->src + (exists ? z * p->ih * p->iw * stage.pixel_stride_elems * w->src_elem_bytes : 0);
        stage.window = w->window + place % cb_span_d(p) * w->state->slice_bytes;
        w->state->scheme.kernels->stage(&stage);
    }
}

/* For the depth `taps` of slice `z`. Where there are none, one pass sums no lines. */
static void aim_at_slices(walker *w, int64_t z, cb_range taps)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_problem *p = &s->phases.plain;
    const int64_t place = z * p->stride_d + taps.begin * p->dilation_d, pixels = p->ih * p->iw;
    aim_at_area(w);
    w->rows.passes = cb_max(1, length(taps)) * s->depth;
    w->rows.weights = w->rows.bias + s->lanes;
    if (length(taps) <= 0) {
        w->rows.lines += s->phases.h.count * s->phases.h.outputs;
        return;
    }
    w->rows.weights += taps.begin * s->depth * w->rows.pass_weights * s->lanes;
    if (w->reads_in_place) {
        w->rows.src_at += (place - p->pad_front) * pixels;
        w->rows.first_unread += (place - p->pad_front + (length(taps) - 1) * p->dilation_d) * pixels;
        w->rows.slice_step = p->dilation_d * pixels * s->lanes * w->src_elem_bytes;
        return;
    }
    const int64_t slot = place % cb_span_d(p);
    w->rows.src_at += slot * s->window_rows * s->pitch;
    w->rows.slice_step = p->dilation_d * w->state->slice_bytes;
    w->rows.wrap_step = w->rows.slice_step - w->state->window_bytes;
    w->rows.wraps_at = cb_div_up(cb_span_d(p) - slot, p->dilation_d) * s->depth;
}

static void run_slab(walker *w)
{
    const cb_lanes_scheme *s = &w->state->scheme;
    const cb_problem *p = &s->phases.plain;
    const cb_subpixel_axis *deep = &s->phases.d;
    const int32_t *weights = w->rows.bias;
    const int64_t dst_at = w->channels.dst_at, slice_elems = s->phases.h.given.outputs * w->rows.dst_row_elems;
    cb_range staged = {0};
    for (int64_t z = w->z.begin; z < w->z.end; z++) {
        staged = (cb_range){cb_max(staged.end, z * p->stride_d), z * p->stride_d + cb_span_d(p)};
        if (!w->reads_in_place)
            stage_slices(w, staged);
        const cb_range taps = cb_dtype_is_integer(p->dtype) ? (cb_range){0, p->kd} : cb_slices_in_src(p, z);
        for (int64_t phase = 0; phase < deep->count; phase++) {
            if (length(cb_subpixel_kept(deep, phase, (cb_range){z, z + 1})) <= 0)
                continue;
            w->rows.bias = weights + phase * s->phases.h.count * s->phases.w.count * w->state->tables.phase_weights;
            w->channels.dst_at = dst_at + cb_subpixel_place(deep, phase, z) * slice_elems;
            aim_at_slices(w, z, (cb_range){cb_max(taps.begin, cb_subpixel_first_tap(deep, phase)), taps.end});
            run_slice(w);
        }
    }
}

static inline void stage_and_run(walker *w)
{
    if (!w->reads_in_place)
        w->state->scheme.kernels->stage(&w->stage);
    run_slice(w);
}

static void run_inside_and_ends(walker *w)
{
    const cb_range whole = w->x, inside = w->state->scheme.inside;
    const int64_t begin = cb_clamp(inside.begin, whole.begin, whole.end), end = cb_clamp(inside.end, begin, whole.end);
    const int64_t cuts[] = {whole.begin, begin, end, whole.end};
    for (int i = 0; i < 3; i++) {
        if (cuts[i] == cuts[i + 1])
            continue;
        move_to_columns(w, (cb_range){cuts[i], cuts[i + 1]}, i == 1 && end - begin >= w->state->scheme.kernel->tile);
        w->rows.src = w->reads_in_place ? w->src : w->window;
        stage_and_run(w);
    }
    w->x = whole;
    w->reads_in_place = false;
}

static void run_vector(walker *w, int64_t vector)
{
    take_vector(w, vector);
    if (w->state->scheme.has_slices)
        run_slab(w);
    else if (w->state->scheme.inside.end)
        run_inside_and_ends(w);
    else
        stage_and_run(w);
}

/* In the order of memory: blocked formats finish a vector's image first, and nhwc a piece's channels. */
static void run_share(const void *context, int thread, int threads)
{
    const cb_call *job = context;
    const cb_lanes_scheme *s = &((const cb_lanes_state *)job->plan->state)->scheme;
    const int64_t areas = s->slabs * s->bands * s->strips, per_image = areas * s->vectors;
    const cb_range share = cb_share(job->plan->dst.n * per_image, thread, threads);
    const bool vectors_first = s->format == CB_NHWC || areas == 1;
    walker w = start_walker(job->plan, job->buffers, thread);
    for (int64_t piece = share.begin; piece < share.end;) {
        const int64_t within = piece % per_image, first = vectors_first ? within % s->vectors : within / areas;
        const int64_t count = vectors_first ? cb_min(s->vectors - first, share.end - piece) : 1;
        move_to(&w, piece / per_image, vectors_first ? within / s->vectors : within % areas);
        for (int64_t vector = first; vector < first + count; vector++)
            run_vector(&w, vector);
        piece += count;
    }
}

cb_status cb_lanes_run(const cb_plan *plan, const cb_buffers *buffers)
{
    cb_team_run(plan->request.target.threads, run_share, &(cb_call){.plan = plan, .buffers = buffers});
    return CB_OK;
}
