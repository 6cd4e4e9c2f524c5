/* Crossed products keep the guarantees of plain ones, whatever the scales of src and the filter. */
#include "tests/support/unit.h"

#include "algos/registry.h"
#include "layouts/axis.h"
#include "tests/support/trial.h"
#include <math.h>

static const struct {
    const char *algo, *descriptor;
    cb_isa last_isa; /* whose vectors divide its sums */
} layers[] = {
    {"direct", "ic8oc1ih1kh1", CB_ISA_AVX2},
    {"direct", "ic16oc1ih1kh1", CB_ISA_AVX512},
    {"direct", "ic136oc41ih7kh1", CB_ISA_AVX2},
    {"direct", "ic144oc41ih7kh1", CB_ISA_AVX512},
    {"direct", "ic528oc280ih3kh1", CB_ISA_AVX512},
    {"direct", "g2ic48oc48ih6kh3ph1", CB_ISA_AVX2},
    {"direct", "deconv_ic16oc19ih4kh2sh3", CB_ISA_AVX512},
    {"strassen", "ic48oc70ih7kh1", CB_ISA_AVX2},
    {"strassen", "ic96oc170ih7kh1", CB_ISA_AVX512},
    {"strassen", "ic1056oc48ih3kh1", CB_ISA_AVX512},
    {"strassen", "deconv_ic32oc17ih3kh2sh2", CB_ISA_AVX512},
    {"winograd", "ic64oc25ih13kh3ph1", CB_ISA_AVX512},
    {"winograd", "ic272oc9ih7kh3sh2ph1", CB_ISA_AVX512},
    {"winograd", "ic16oc16id3kd3pd1ih5kh3ph1", CB_ISA_AVX512},
    {"winograd", "ic48oc9id3kd3pd1ih5kh3ph1", CB_ISA_AVX512},
};

static trial start(size_t layer)
{
    if (!cb_isa_runs_here(CB_ISA_AVX2))
        skip();
    complaints = 0;
    const trial t = start_trial(problem_of_descriptor(layers[layer].descriptor));
    const float size = 1 / sqrtf((float)cb_products(&t.problem));
    for (float *weight = t.filter; weight < (float *)t.filter + cb_filter_elems(&t.problem); weight++)
        *weight = copysignf(size, *weight) + *weight / 8;
    return t;
}

/* Each is tried on the algorithms that have it. */
static void add_plans(trial *t, size_t layer, bool is_even)
{
    static const char *const settings[] = {"products=crossed,panels=1,vectors=1", "products=crossed,vectors=3",
                                           "products=crossed,path=dense,padding=skip,depth=16",
                                           "products=crossed,tile=6,block=7"};
    const cb_algo *algo = NULL;
    assert_ok(cb_algo_find(layers[layer].algo, &algo));
    for (cb_isa isa = CB_ISA_AVX2; isa <= cb_isa_capped(layers[layer].last_isa); isa++) {
        const int first = t->count;
        for (size_t i = 0; i < CB_COUNT(settings); i++)
            add_plan(t, algo, isa, settings[i]);
        bool crosses = false;
        for (int i = first; i < t->count; i++)
            crosses |= strstr(t->plans[i]->variant, "products=crossed") != NULL;
        assert_int_equal(crosses, is_even);
    }
}

static void check_and_end(trial *t, size_t layer, bool is_even, const char *data)
{
    add_plans(t, layer, is_even);
    expect(t);
    for (int i = 0; i < t->count; i++)
        check(t, t->plans[i], data, NULL, true);
    end_trial(t);
    assert_int_equal(complaints, 0);
}

static void scale(float *values, int64_t count, float factor)
{
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

TEST(a_bad_image_is_right_or_not_finite_and_leaves_the_others_alone)
{
    for (size_t i = 0; i < CB_COUNT(layers); i++) {
        trial t = start(i);
        t.problem.act = i % 2 ? CB_ACT_RELU : CB_ACT_SILU;
        add_plans(&t, i, true);
        try_spoils(&t);
        end_trial(&t);
        assert_int_equal(complaints, 0);
    }
}

TEST(src_and_the_filter_may_have_any_scale)
{
    static const float scales[][2] = {{0, 1},          {1, 0},          {1e-30F, 1},    {1e-12F, 1e-12F},
                                      {1e-25F, 1e25F}, {1e25F, 1e-25F}, {1e12F, 1e12F}, {1, 1e-30F}};
    for (size_t i = 0; i < CB_COUNT(layers) * CB_COUNT(scales); i++) {
        const size_t layer = i / CB_COUNT(scales);
        const float *own = scales[i % CB_COUNT(scales)];
        trial t = start(layer);
        scale(t.src, cb_src_elems(&t.problem), own[0]);
        scale(t.filter, cb_filter_elems(&t.problem), own[1]);
        scale(t.bias, cb_bias_elems(&t.problem), own[0] * own[1]);
        check_and_end(&t, layer, true, "other scales");
    }
}

TEST(a_large_mean_and_a_loud_weight_keep_the_limit)
{
    for (size_t i = 0; i < 2 * CB_COUNT(layers); i++) {
        trial t = start(i / 2);
        for (int64_t at = 0; i % 2 && at < cb_src_elems(&t.problem); at++)
            ((float *)t.src)[at] += 100;
        if (i % 2 == 0)
            ((float *)t.filter)[0] = 1e4F;
        check_and_end(&t, i / 2, i % 2, i % 2 ? "a mean of 100" : "a weight of 1e4");
    }
}

TEST(a_loud_input_channel_without_weights_costs_no_accuracy)
{
    for (size_t i = 0; i < CB_COUNT(layers); i++) {
        trial t = start(i);
        const cb_problem *p = &t.problem;
        for (int64_t image = 0; image < p->n; image++)
            scale((float *)t.src + image * p->ic * cb_src_pixels(p), cb_src_pixels(p), 1e5F);
        for (int64_t channel = 0; channel < cb_group_oc(p); channel++)
            scale((float *)t.filter + cb_filter_offset(p, channel, 0), cb_kernel_taps(p), 0);
        add_plans(&t, i, false);
        expect(&t);
        t.scale = 1; /* expect() would take src to be loud throughout */
        for (int plan = 0; plan < t.count; plan++)
            check(&t, t.plans[plan], "a loud channel", NULL, true);
        end_trial(&t);
        assert_int_equal(complaints, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_image_is_right_or_not_finite_and_leaves_the_others_alone),
        cmocka_unit_test(src_and_the_filter_may_have_any_scale),
        cmocka_unit_test(a_large_mean_and_a_loud_weight_keep_the_limit),
        cmocka_unit_test(a_loud_input_channel_without_weights_costs_no_accuracy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
