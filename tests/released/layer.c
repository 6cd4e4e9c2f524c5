/* One 3x3 layer through `auto`:  cc layer.c $(pkg-config --cflags --libs convbias) -o layer && ./layer [TUNING_FILE] */
#include <convbias/convbias.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHANNELS = 64, SIDE = 56, ELEMS = CHANNELS * SIDE * SIDE, FILTER_ELEMS = CHANNELS * CHANNELS * 9 };

static float image[ELEMS], filter[FILTER_ELEMS], bias[CHANNELS];

static void *aligned(size_t bytes)
{
    return aligned_alloc(64, (bytes / 64 + 1) * 64);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < ELEMS; i++)
        image[i] = 1;
    for (int i = 0; i < FILTER_ELEMS; i++)
        filter[i] = 1.F / CHANNELS;

    cb_problem problem = CB_PROBLEM_INIT; /* f32, a bias for each channel, ReLU */
    problem.ic = problem.oc = CHANNELS;
    problem.ih = problem.iw = SIDE;
    problem.kh = problem.kw = 3;
    problem.pad_top = problem.pad_left = problem.pad_bottom = problem.pad_right = 1;
    cb_weights weights = CB_WEIGHTS_INIT;
    weights.filter = filter;
    weights.bias = bias;

    cb_plan *plan = NULL;
    if (cb_plan_create(&problem, &weights, "auto:threads=2", argc > 1 ? argv[1] : NULL, &plan) != CB_OK) {
        fprintf(stderr, "%s\n", cb_last_error());
        return 1;
    }
    void *src = aligned(cb_plan_operand_bytes(plan, CB_SRC)), *dst = aligned(cb_plan_operand_bytes(plan, CB_DST));
    void *workspace = aligned(cb_plan_workspace_bytes(plan));
    cb_status status = CB_NO_MEMORY;
    if (src && dst && workspace) {
        cb_plan_import(plan, CB_SRC, image, src);
        status = cb_plan_run(plan, src, NULL, dst, workspace);
    }
    if (status == CB_OK) {
        cb_plan_export(plan, CB_DST, dst, image);
        printf("%s: the corner sums %.3f taps, the edge %.3f and the middle %.3f\n", cb_plan_variant(plan), image[0],
               image[1], image[SIDE + 1]);
    }
    free(src);
    free(dst);
    free(workspace);
    cb_plan_destroy(plan);
    return status != CB_OK;
}
