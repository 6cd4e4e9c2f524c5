#include "tests/support/unit.h"

#include "algos/naive/reference.h"
#include "bench/cases/cases.h"
#include "bench/check/data.h"
#include "layouts/support/hash.h"
#include "tests/support/trial.h"
#include <math.h>
#include <stdlib.h>

enum { MOST_COMPLAINTS = 20 };

static const char *const spoil_names[] = {"one value of 1e4", "a loud patch", "a loud image", "the top of the range",
                                          "infinities",       "one NaN",      "all NaN"};

static uint64_t draws;
int complaints;

static double uniform(void)
{
    return ((double)(cb_hash(13, draws++) >> 11) + 0.5) * 0x1p-53;
}

static int64_t below(int64_t count)
{
    return (int64_t)(uniform() * (double)count);
}

static void fill(cb_dtype dtype, void *array, int64_t count, double rms)
{
    for (int64_t i = 0; i < count; i++) {
        const double radius = sqrt(-2 * log(uniform()));
        cb_store(dtype, array, i, rms * radius * cos(2 * M_PI * uniform()));
    }
}

static void *noise(cb_dtype dtype, int64_t count, double rms)
{
    void *array = cb_alloc(count * cb_dtype_bytes(dtype));
    fill(dtype, array, count, rms);
    return array;
}

static double mean_square(cb_dtype dtype, const void *array, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = cb_load(dtype, array, i);
        sum += isfinite(value) ? value * value : 0;
    }
    return count ? sum / (double)count : 0;
}

/* With the scale of docs/method.md, over what is finite. */
void expect(trial *t)
{
    const cb_problem *p = &t->problem;
    cb_reference *reference = NULL;
    assert_ok(cb_reference_create(p, &t->weights, &reference));
    cb_reference_set_z(reference, t->z);
    cb_reference_set_rows(reference, t->src, 0, 1);
    double squares = 0;
    for (int64_t i = 0, ow = cb_ow(p), oh = cb_od(p) * cb_oh(p); i < cb_dst_elems(p); i++) {
        const cb_reference_output output =
            cb_reference_at(reference, i / ow / oh / p->oc, i / ow / oh % p->oc, i / ow % oh, i % ow);
        assert_true(!isnan(output.before_activation) || isnan(output.value));
        t->expected[i] = output.value;
        squares += isfinite(output.before_activation) ? pow(output.before_activation, 2) : 0;
    }
    cb_reference_destroy(reference);
    const double planned = cb_typical_products(p) * mean_square(p->dtype, t->src, cb_src_elems(p)) *
                           mean_square(p->dtype, t->weights.filter, cb_filter_elems(p));
    t->scale = sqrt(fmax(squares / (double)cb_dst_elems(p), planned)) * (p->act == CB_ACT_SIGMOID ? 0.25 : 1);
}

void run_in_nchw(cb_plan *plan, const void *src, const void *z, void *dst)
{
    void *own_src = cb_alloc(cb_plan_operand_bytes(plan, CB_SRC)),
         *own_z = cb_alloc(cb_plan_operand_bytes(plan, CB_DST));
    void *own_dst = cb_alloc(cb_plan_operand_bytes(plan, CB_DST)), *workspace = cb_alloc(cb_plan_workspace_bytes(plan));
    memset(workspace, 0xff, cb_plan_workspace_bytes(plan));
    cb_plan_import(plan, CB_SRC, src, own_src);
    if (z)
        cb_plan_import(plan, CB_DST, z, own_z);
    assert_ok(cb_plan_run(plan, own_src, own_z, own_dst, workspace));
    cb_plan_export(plan, CB_DST, own_dst, dst);
    free(own_src);
    free(own_z);
    free(own_dst);
    free(workspace);
}

void add_plan(trial *t, const cb_algo *algo, cb_isa isa, const char *settings)
{
    cb_request request = {.problem = t->problem, .format = CB_FORMAT_ANY, .target = cb_target_here()};
    request.target.isa = isa;
    request.target.threads = below(2) ? 1 : 3;
    assert_ok(cb_settings_parse(&request.settings, settings));
    assert_ok(cb_request_take_common(&request));
    assert_true(t->count < MOST_PLANS);
    t->count += cb_plan_prepare(algo, &request, &t->weights, &t->plans[t->count]) == CB_OK;
}

void scale_values(float *values, int64_t count, float factor)
{
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

void spoil_image(const cb_problem *p, void *src, spoil kind)
{
    const int64_t elems = cb_src_elems(p) / p->n, first = BAD_IMAGE * elems;
    const int64_t rows = p->id * p->ih, top = below(rows), left = below(p->iw), one = below(elems);
    const double near_the_top = p->dtype == CB_F16 ? 5e3 : 2e37;
    for (int64_t i = 0; i < elems; i++) {
        const int64_t y = i / p->iw % rows - top, x = i % p->iw - left;
        const double old = cb_load(p->dtype, src, first + i);
        const double spoiled[SPOILS] = {
            [LONE_VALUE] = i == top * p->iw + left ? 1e4 : old,
            [LOUD_PATCH] = y >= 0 && y < 3 && x >= 0 && x < 3 ? 100 * old : old,
            [LOUD_IMAGE] = 1000 * old,
            [TOP_OF_RANGE] = near_the_top * old,
            [INFINITIES] = i == one                   ? INFINITY
                           : i == 0 || i == elems - 1 ? -INFINITY
                                                      : old,
            [ONE_NAN] = i == one ? -NAN : old,
            [ALL_NAN] = NAN,
        };
        cb_store(p->dtype, src, first + i, spoiled[kind]);
    }
}

static bool is_acceptable(const trial *t, int64_t at, bool may_spread)
{
    const cb_dtype dtype = t->problem.dtype;
    const double got = cb_load(dtype, t->dst, at), expected = t->expected[at];
    const double limit = dtype == CB_F32 ? t->f32_limit : dtype == CB_F16 ? 4e-3 : 3e-2;
    if (!isfinite(expected) || !isfinite(got))
        return may_spread && !isfinite(got);
    return fabs(got - expected) <= limit * fmax(fabs(expected), t->scale);
}

void complain(const trial *t, const cb_plan *plan, const char *data, const char *fault, int64_t at)
{
    if (complaints++ < MOST_COMPLAINTS)
        print_error("%s %s on %d threads, %s, with %s: dst[%lld] %s: %.9g for %.9g, at a scale of %g\n",
                    plan->algo->name, plan->variant, plan->request.target.threads,
                    cb_problem_to_flags(&t->problem).text, data, (long long)at, fault,
                    cb_load(t->problem.dtype, t->dst, at), t->expected[at], t->scale);
}

void check(const trial *t, cb_plan *plan, const char *data, const char *clean_dst, bool is_finite)
{
    const int64_t elems = cb_dst_elems(&t->problem), bytes = (int64_t)cb_dtype_bytes(t->problem.dtype);
    run_in_nchw(plan, t->src, t->z, t->dst);
    for (int64_t at = 0; at < elems; at++) {
        const bool is_in_bad_image = at / (elems / IMAGES) == BAD_IMAGE;
        const bool has_changed =
            clean_dst && !is_in_bad_image && memcmp(clean_dst + at * bytes, (char *)t->dst + at * bytes, bytes) != 0;
        if (has_changed || !is_acceptable(t, at, is_in_bad_image && !is_finite)) {
            complain(t, plan, data, has_changed ? "follows another image" : "is wrong", at);
            return;
        }
    }
}

void try_spoils(trial *t)
{
    const cb_problem *p = &t->problem;
    const size_t src_bytes = cb_src_elems(p) * cb_dtype_bytes(p->dtype),
                 dst_bytes = cb_dst_elems(p) * cb_dtype_bytes(p->dtype);
    void *clean_src = memcpy(cb_alloc(src_bytes), t->src, src_bytes);
    expect(t);
    for (int i = 0; i < t->count; i++) {
        check(t, t->plans[i], "noise", NULL, true);
        t->clean_dsts[i] = memcpy(cb_alloc(dst_bytes), t->dst, dst_bytes);
    }
    for (spoil kind = 0; kind < SPOILS; kind++) {
        spoil_image(p, memcpy(t->src, clean_src, src_bytes), kind);
        expect(t);
        for (int i = 0; i < t->count; i++)
            check(t, t->plans[i], spoil_names[kind], t->clean_dsts[i], kind < INFINITIES);
    }
    free(clean_src);
}

trial start_trial(cb_problem p)
{
    trial t = {.problem = p, .weights = CB_WEIGHTS_INIT, .f32_limit = 2e-4};
    t.weights.filter = t.filter = noise(p.dtype, cb_filter_elems(&p), 1 / sqrt((double)cb_products(&p)));
    t.weights.bias = t.bias = noise(p.dtype, cb_bias_elems(&p), 1);
    t.src = noise(p.dtype, cb_src_elems(&p), 1);
    t.z = p.z ? noise(p.dtype, cb_dst_elems(&p), 1) : NULL;
    t.dst = cb_alloc(cb_dst_elems(&p) * sizeof(float));
    t.expected = cb_alloc(cb_dst_elems(&p) * sizeof(double));
    return t;
}

void end_trial(trial *t)
{
    for (int i = 0; i < t->count; i++) {
        cb_plan_destroy(t->plans[i]);
        free(t->clean_dsts[i]);
    }
    void *const arrays[] = {t->filter, t->bias, t->src, t->z, t->dst, t->expected};
    for (size_t i = 0; i < CB_COUNT(arrays); i++)
        free(arrays[i]);
}

cb_problem problem_of_descriptor(const char *descriptor)
{
    cb_case_list cases = {0};
    assert_ok(cb_cases_add_descriptor(&cases, descriptor, false));
    cb_problem p = cases.items[0].problem;
    cb_cases_free(&cases);
    p.n = IMAGES;
    p.act = CB_ACT_IDENTITY;
    return p;
}
