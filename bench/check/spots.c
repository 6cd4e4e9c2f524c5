#include "bench/check/spots.h"

#include "bench/check/scramble.h"
#include "layouts/axis.h"
#include "layouts/support/hash.h"
#include <math.h>
#include <string.h>

static int64_t coordinate(uint64_t bits, int64_t size)
{
    const uint64_t choice = bits >> 61;
    return choice == 0 ? 0 : choice == 1 ? size - 1 : (int64_t)(bits % (uint64_t)size);
}

void cb_spots_choose(cb_spots *spots, int count, const cb_tensor *layout, const void *dst, uint64_t key)
{
    const int64_t sizes[CB_AXES] = {layout->n, layout->c, layout->h, layout->w};
    spots->count = count;
    for (int i = 0; i < count; i++) {
        struct cb_spot *spot = &spots->items[i];
        for (int axis = 0; axis < CB_AXES; axis++)
            spot->at[axis] = coordinate(cb_hash(key, i * CB_AXES + axis), sizes[axis]);
        spot->offset = cb_tensor_offset(layout, spot->at[0], spot->at[1], spot->at[2], spot->at[3]);
        spot->before = cb_load(layout->dtype, dst, spot->offset);
    }
}

void cb_spots_read(cb_spots *spots, cb_dtype dtype, const void *dst)
{
    for (int i = 0; i < spots->count; i++)
        spots->items[i].after = cb_load(dtype, dst, spots->items[i].offset);
}

cb_errors cb_spots_judge(const cb_spots *spots, const cb_oracle *oracle, const cb_tensor *layout, const void *src,
                         double limit)
{
    cb_errors errors = {.limit = limit, .compared = spots->count};
    for (const struct cb_spot *spot = spots->items; spot < spots->items + spots->count; spot++) {
        const int64_t *at = spot->at;
        const double expected = cb_reference_of(oracle->reference, layout, src, at[0], at[1], at[2], at[3]).value;
        cb_output_error output = {.got = spot->after,
                                  .expected = expected,
                                  .error = cb_oracle_error(oracle, spot->after, expected),
                                  .is_unwritten =
                                      spot->after == spot->before || (isnan(spot->after) && isnan(spot->before))};
        memcpy(output.at, at, sizeof output.at);
        if (output.error > limit)
            cb_errors_add(&errors, &oracle->data.problem, &output);
    }
    return errors;
}

/* One that reaches the output, by the middle tap if it can. Any input when none does. */
static int64_t input_behind(const cb_axis *axis, int64_t output)
{
    for (int64_t i = 0; i < axis->taps; i++) {
        const int64_t input = cb_axis_input(axis, output, (axis->taps / 2 + i) % axis->taps);
        if (input >= 0)
            return input;
    }
    return output % axis->inputs;
}

void cb_spots_disturb(const cb_spots *spots, const cb_problem *p, const cb_tensor *layout, void *src)
{
    const cb_axis d = cb_axis_of(p, CB_AXIS_D), h = cb_axis_of(p, CB_AXIS_H), w = cb_axis_of(p, CB_AXIS_W);
    for (const struct cb_spot *spot = spots->items; spot < spots->items + spots->count; spot++) {
        const int64_t *at = spot->at, oc = at[CB_AXIS_CHANNEL], row = at[CB_AXIS_ROW];
        const int64_t channel = oc / cb_group_oc(p) * cb_group_ic(p) + oc % cb_group_ic(p);
        const int64_t y = input_behind(&d, row / h.outputs) * h.inputs + input_behind(&h, row % h.outputs);
        const int64_t x = input_behind(&w, at[CB_AXIS_COLUMN]);
        cb_flip_element(p->dtype, src, cb_tensor_offset(layout, at[CB_AXIS_IMAGE], channel, y, x));
    }
}
