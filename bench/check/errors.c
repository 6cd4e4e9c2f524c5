#include "bench/check/errors.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_at_border(const cb_problem *p, int64_t y, int64_t x)
{
    const int64_t top = y * p->stride_h - p->pad_top, left = x * p->stride_w - p->pad_left;
    const bool touches_padding = top < 0 || left < 0 || top + cb_span_h(p) > p->ih || left + cb_span_w(p) > p->iw;
    return touches_padding || y == 0 || x == 0 || y == cb_oh(p) - 1 || x == cb_ow(p) - 1;
}

static void widen_box(cb_errors *errors, const int64_t first[CB_AXES], const int64_t last[CB_AXES])
{
    for (int axis = 0; axis < CB_AXES; axis++) {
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
    widen_box(errors, output->at, output->at);
    errors->wrong++;
    errors->unwritten += output->is_unwritten;
    errors->wrong_inside += !is_at_border(problem, output->at[CB_AXIS_ROW], output->at[CB_AXIS_COLUMN]);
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
    } axes[CB_AXES] = {{.name = "image"}, {.name = "channel"}, {"row", "top", "bottom"}, {"column", "left", "right"}};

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

    const int64_t sizes[CB_AXES] = {problem->n, problem->oc, cb_oh(problem), cb_ow(problem)};
    for (int axis = 0; axis < CB_AXES; axis++)
        describe_axis(stream, errors, axis, sizes[axis]);
    if (errors->wrong > 1 && errors->wrong_inside == 0 &&
        !is_at_border(problem, cb_oh(problem) / 2, cb_ow(problem) / 2))
        fputs(", only at the borders", stream);

    const cb_output_error *worst = &errors->worst;
    fprintf(stream, "; dst[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "] is %.7g, not %.7g (error %.2g, limit %.2g)",
            worst->at[0], worst->at[1], worst->at[2], worst->at[3], worst->got, worst->expected, worst->error,
            errors->limit);
    fclose(stream);
}
