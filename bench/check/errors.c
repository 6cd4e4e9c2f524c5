#include "bench/check/errors.h"

#include "layouts/axis.h"
#include <inttypes.h>
#include <stdio.h>

enum { IMAGE, CHANNEL, SLICE, ROW, COLUMN };

typedef struct {
    int64_t at[CB_BOX_AXES];
} place;

static place place_of(const cb_problem *p, const int64_t at[CB_AXES])
{
    const int64_t row = at[CB_AXIS_ROW], height = cb_oh(p);
    return (place){{at[CB_AXIS_IMAGE], at[CB_AXIS_CHANNEL], row / height, row % height, at[CB_AXIS_COLUMN]}};
}

static bool is_at_an_end(const cb_axis *a, int64_t output)
{
    if (output == 0 || output == a->outputs - 1)
        return true;
    if (a->transposed) /* inputs beyond src's ends would reach it */
        return output + a->pad_before < cb_axis_span(a) - a->stride || output + a->pad_before >= a->inputs * a->stride;
    const int64_t first = output * a->stride - a->pad_before;
    return first < 0 || first + cb_axis_span(a) > a->inputs;
}

static bool is_at_border(const cb_problem *p, const int64_t at[CB_SPATIAL_AXES])
{
    for (int axis = cb_is_3d(p) ? CB_AXIS_D : cb_is_1d(p) ? CB_AXIS_W : CB_AXIS_H; axis < CB_SPATIAL_AXES; axis++) {
        const cb_axis along = cb_axis_of(p, axis);
        if (is_at_an_end(&along, at[axis]))
            return true;
    }
    return false;
}

static void widen_box(cb_errors *errors, const int64_t first[CB_BOX_AXES], const int64_t last[CB_BOX_AXES])
{
    for (int axis = 0; axis < CB_BOX_AXES; axis++) {
        errors->first[axis] = errors->wrong ? cb_min(errors->first[axis], first[axis]) : first[axis];
        errors->last[axis] = errors->wrong ? cb_max(errors->last[axis], last[axis]) : last[axis];
    }
}

void cb_errors_add(cb_errors *errors, const cb_problem *problem, const cb_output_error *output)
{
    if (output->error > errors->worst.error)
        errors->worst = *output;
    if (output->error <= errors->limit)
        return;
    const place wrong = place_of(problem, output->at);
    widen_box(errors, wrong.at, wrong.at);
    errors->wrong++;
    errors->unwritten += output->is_unwritten;
    errors->wrong_inside += !is_at_border(problem, wrong.at + SLICE);
}

void cb_errors_merge(cb_errors *errors, const cb_errors *part)
{
    if (part->worst.error > errors->worst.error)
        errors->worst = part->worst;
    if (part->wrong)
        widen_box(errors, part->first, part->last);
    errors->compared += part->compared;
    errors->wrong += part->wrong;
    errors->unwritten += part->unwritten;
    errors->wrong_inside += part->wrong_inside;
}

static void describe_axis(FILE *text, const cb_errors *errors, int axis, int64_t size)
{
    static const struct {
        const char *name, *first_border, *last_border;
    } axes[CB_BOX_AXES] = {{.name = "image"},
                           {.name = "channel"},
                           {"slice", "front", "back"},
                           {"row", "top", "bottom"},
                           {"column", "left", "right"}};

    const int64_t first = errors->first[axis], last = errors->last[axis];
    if (size == 1)
        return;
    if (first == 0 && last == size - 1)
        fprintf(text, ", across all %ss", axes[axis].name);
    else if (first == last)
        fprintf(text, ", in %s %" PRId64, axes[axis].name, first);
    else
        fprintf(text, ", in %ss %" PRId64 "-%" PRId64, axes[axis].name, first, last);
    if (axes[axis].first_border && (first == 0) != (last == size - 1) && 2 * (last - first) < size)
        fprintf(text, " (the %s border)", first == 0 ? axes[axis].first_border : axes[axis].last_border);
}

void cb_errors_describe(const cb_errors *errors, const cb_problem *problem, char *text, size_t text_bytes)
{
    FILE *stream = fmemopen(text, text_bytes, "w");
    if (!stream) {
        snprintf(text, text_bytes, "some outputs are wrong");
        return;
    }
    fprintf(stream, "%" PRId64 " of %" PRId64 "%s outputs %s %s", errors->wrong, errors->compared,
            errors->compared < cb_dst_elems(problem) ? " sampled" : "", errors->wrong == 1 ? "is" : "are",
            errors->unwritten == errors->wrong ? "not written" : "wrong");

    const int64_t sizes[CB_BOX_AXES] = {problem->n, problem->oc, cb_od(problem), cb_oh(problem), cb_ow(problem)};
    const int64_t middle[CB_SPATIAL_AXES] = {sizes[SLICE] / 2, sizes[ROW] / 2, sizes[COLUMN] / 2};
    for (int axis = 0; axis < CB_BOX_AXES; axis++)
        describe_axis(stream, errors, axis, sizes[axis]);
    if (errors->wrong > 1 && errors->wrong_inside == 0 && !is_at_border(problem, middle))
        fputs(", only at the borders", stream);

    const cb_output_error *worst = &errors->worst;
    const place worst_place = place_of(problem, worst->at);
    for (int axis = 0; axis < CB_BOX_AXES; axis++)
        if (axis != SLICE || cb_is_3d(problem))
            fprintf(stream, "%s%" PRId64, axis ? "," : "; dst[", worst_place.at[axis]);
    fprintf(stream, "] is %.7g, not %.7g (error %.2g, limit %.2g)", worst->got, worst->expected, worst->error,
            errors->limit);
    fclose(stream);
}
