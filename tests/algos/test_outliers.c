/* Our own CPU algorithms on data that is not tame: outliers, the top of the range, infinities and NaN.
 * It walks the registry, on every instruction set that runs here. */
#include "tests/support/unit.h"

#include "algos/registry.h"
#include "bench/check/random.h"
#include "tests/support/trial.h"
#include <math.h>
#include <stdlib.h>

typedef struct {
    int64_t groups, ic, ih, iw, oc, kernel, stride, dilation;
    const char *settings[4]; /* each is tried on the algorithms that have it, as is none */
} layer;

static const layer layers[] = {
    {1, 64, 14, 20, 9, 3, 1, 1, {"tile=6", "tile=5", "tile=4,divide=positions", "padding=skip"}},
    {1, 3, 17, 18, 20, 7, 2, 1, {"tile=5", "path=slide", "path=dense"}},
    {1, 5, 6, 19, 2, 3, 1, 1, {"path=planar", "path=slide", "bf16=pairs"}},
    {2, 20, 9, 11, 6, 3, 1, 2, {"tile=4"}},
    {1, 129, 1, 1, 40, 1, 1, 1, {"bf16=pairs"}},
    {1, 5, 3, 3, 18, 2, 1, 2, {"bf16=pairs,path=dense"}},
    {1, 70, 7, 7, 33, 1, 1, 1, {"pixels=400", "pixels=20", "split=2"}},
    {2, 24, 9, 9, 40, 1, 2, 1, {"pixels=400", "pixels=10"}},
    {9, 9, 13, 20, 9, 9, 1, 1, {"tile=16", "path=lanes"}},
    {64, 64, 5, 6, 64, 3, 1, 1, {"path=lanes", "path=pixel"}},
    {5, 15, 4, 7, 10, 2, 1, 1, {"path=lanes", "path=dense", "bf16=pairs"}},
    {3, 12, 22, 37, 12, 3, 1, 1, {"groups=together"}},
    {2, 32, 9, 10, 32, 3, 1, 1, {"groups=together"}},
};

typedef enum { EVEN_WEIGHTS, CORNER_TAPS, LOUD_WEIGHT, LOUD_BIAS, FAINT_WEIGHTS } weighting;

/* The reference is held to the rule in `expect`. */
static const cb_algo *own_kernel(int index)
{
    const cb_algo *algo = NULL;
    const char *name = cb_algo_name(index);
    if (strchr(name, '.') || strstr(name, "dnn") || !strcmp(name, "naive"))
        return NULL;
    return cb_algo_find(name, &algo) == CB_OK ? algo : NULL;
}

static void add_plans(trial *t, const layer *l)
{
    for (int index = 0; cb_algo_name(index); index++) {
        const cb_algo *algo = own_kernel(index);
        for (cb_isa isa = CB_ISA_AMX + 1; algo && isa-- > CB_ISA_GENERIC;) {
            if (!cb_isa_runs_here(isa))
                continue;
            add_plan(t, algo, isa, "");
            for (size_t i = 0; i < CB_COUNT(l->settings) && l->settings[i] && strcmp(algo->name, "auto") != 0; i++)
                add_plan(t, algo, isa, l->settings[i]);
        }
    }
    assert_true(t->count > 0);
}

static cb_problem problem_of(const layer *l, cb_dtype dtype, cb_act act)
{
    cb_problem p = square_problem(l->ic, l->ih, l->oc, l->kernel);
    p.n = IMAGES;
    p.groups = l->groups;
    p.iw = l->iw;
    p.stride_h = p.stride_w = l->stride;
    p.dilation_h = p.dilation_w = l->dilation;
    p.pad_top = p.pad_left = p.pad_bottom = p.pad_right = (l->kernel - 1) / 2 * l->dilation;
    p.dtype = dtype;
    p.act = act;
    return p;
}

static trial start_weighted(cb_problem p, weighting weights)
{
    trial t = start_trial(p);
    for (int64_t i = 0; weights == CORNER_TAPS && i < cb_filter_elems(&p); i++)
        if (i % cb_kernel_taps(&p))
            cb_store(p.dtype, t.filter, i, 0);
    if (weights == FAINT_WEIGHTS) {
        scale_values(t.filter, cb_filter_elems(&p), 1e-38F);
        scale_values(t.src, cb_src_elems(&p), 1e15F);
        scale_values(t.bias, cb_bias_elems(&p), 0);
    } else if (weights >= LOUD_WEIGHT)
        cb_store(p.dtype, weights == LOUD_WEIGHT ? t.filter : t.bias, 0, 1e4);
    return t;
}

static void try_layer(const layer *l, cb_problem p, weighting weights)
{
    trial t = start_weighted(p, weights);
    add_plans(&t, l);
    if (weights < LOUD_WEIGHT) {
        try_spoils(&t);
    } else {
        expect(&t);
        for (int i = 0; i < t.count; i++)
            check(&t, t.plans[i],
                  weights == LOUD_WEIGHT ? "a weight of 1e4"
                  : weights == LOUD_BIAS ? "a bias of 1e4"
                                         : "subnormal weights",
                  NULL, true);
    }
    end_trial(&t);
}

TEST(a_bad_image_is_right_or_not_finite_and_leaves_the_others_alone)
{
    static const cb_act other_acts[] = {CB_ACT_IDENTITY,  CB_ACT_RELU6, CB_ACT_SIGMOID,
                                        CB_ACT_HSWISH,    CB_ACT_SILU,  CB_ACT_GELU,
                                        CB_ACT_GELU_TANH, CB_ACT_TANH,  CB_ACT_LEAKY_RELU};
    complaints = 0;
    for (size_t i = 0; i < CB_COUNT(layers); i++) {
        try_layer(&layers[i], problem_of(&layers[i], CB_F32, CB_ACT_RELU), EVEN_WEIGHTS);
        for (cb_dtype dtype = CB_F32; dtype <= CB_BF16; dtype++) {
            cb_problem p = problem_of(&layers[i], dtype, other_acts[(2 * i + dtype) % CB_COUNT(other_acts)]);
            p.z = (i + dtype) % 3 == 2;
            p.z_after = p.z && i % 2;
            p.bias = (i + dtype) % 5 == 4 ? CB_BIAS_FULL : CB_BIAS_CHANNEL;
            try_layer(&layers[i], p, EVEN_WEIGHTS);
        }
    }
    assert_int_equal(complaints, 0);
}

TEST(uneven_weights_keep_the_limit)
{
    complaints = 0;
    for (size_t i = 0; i < CB_COUNT(layers); i++)
        for (weighting weights = CORNER_TAPS; weights <= FAINT_WEIGHTS; weights++)
            try_layer(&layers[i], problem_of(&layers[i], CB_F32, CB_ACT_IDENTITY), weights);
    assert_int_equal(complaints, 0);
}

TEST(long_deep_and_transposed_layers_keep_the_same_guarantees)
{
    static const struct {
        const char *descriptor;
        layer tried;
    } others[] = {
        {"ic48oc9id3kd3pd2pk0ih8kh3ph1", {.settings = {"tile=6", "tile=6,block=2,divide=positions"}}},
        {"ic5oc9id7kd3sd2pd1ih12kh3sh2ph1", {.settings = {"tile=6", "tile=5,block=2"}}},
        {"ic32oc9iw150kw11pw10dw1", {.settings = {"fold=4,tile=6", "fold=3", "fold=1,tile=5"}}},
        {"g2ic8oc6iw90kw40sw2pw20", {.settings = {"fold=4", "fold=3", "fold=1"}}},
        {"deconv_ic32oc5ih9kh3sh2ph1oph1", {.settings = {"tile=7", "tile=4,divide=positions"}}},
        {"deconv_ic6oc3id2kd4sd2pd1ih6kh4sh2ph1", {.settings = {"tile=7"}}},
        {"deconv_ic8oc3iw60kw21sw2pw3", {.settings = {"fold=4,tile=6"}}},
        {"deconv_ic40oc17ih5kh2sh2", {.settings = {"pixels=10"}}},
        {"ic5oc33id4kd2sd2ih10kh3sh3", {.settings = {"pixels=10", "pixels=400"}}},
        {"ic40oc17id5kd1sd2ih5kh1", {.settings = {"pixels=10"}}},
    };
    complaints = 0;
    for (size_t i = 0; i < CB_COUNT(others); i++) {
        for (weighting weights = EVEN_WEIGHTS; weights <= LOUD_BIAS; weights++)
            try_layer(&others[i].tried, problem_of_descriptor(others[i].descriptor), weights);
    }
    assert_int_equal(complaints, 0);
}

/* Winograd's last tiles have 2 of 6 rows and 4 of 6 columns here, and transforms of their own. */
TEST(an_outlier_in_a_cropped_tile_keeps_the_limit)
{
    static const layer cropped = {1, 32, 26, 28, 64, 3, 1, 1, {"tile=6", "tile=6,block=7,divide=positions"}};
    static const int places[][2] = {{23, 9}, {24, 9}, {25, 9}, {9, 23}, {9, 25}, {9, 27}, {23, 23}, {25, 26}};
    complaints = 0;
    const cb_algo *winograd = NULL;
    assert_ok(cb_algo_find("winograd", &winograd));
    trial t = start_trial(problem_of(&cropped, CB_F32, CB_ACT_IDENTITY));
    for (size_t i = 0; i < CB_COUNT(cropped.settings) && cropped.settings[i]; i++)
        add_plan(&t, winograd, cb_isa_capped(CB_ISA_AVX512), cropped.settings[i]);
    for (size_t i = 0; i < 2 * CB_COUNT(places); i++) {
        float *value = (float *)t.src + places[i / 2][0] * cropped.iw + places[i / 2][1];
        const float before = *value;
        *value = i % 2 ? 1e6F : 300;
        expect(&t);
        for (int plan = 0; plan < t.count; plan++)
            check(&t, t.plans[plan], "an outlier at the edge", NULL, true);
        *value = before;
    }
    assert_int_equal(t.count, 2);
    end_trial(&t);
    assert_int_equal(complaints, 0);
}

/* The reference is that of the clean src, so the value cannot widen the limit. */
TEST(a_large_value_that_no_output_uses_leaves_them_right)
{
    static const struct {
        const char *descriptor;
        weighting weights;
        layer tried;
    } unused[] = {
        {"ic32oc9ih12kh3sh2", EVEN_WEIGHTS, {.settings = {"tile=3", "tile=7"}}},
        {"ic32oc9iw100kw10sw4", EVEN_WEIGHTS, {.settings = {"fold=1"}}},
        {"ic32oc64ih14kh3ph1", CORNER_TAPS, {.settings = {"tile=4", "tile=6"}}},
        {"g3ic12oc12ih10kh3ph1", CORNER_TAPS, {.settings = {"groups=together"}}},
        {"g9ic9oc9ih13kh9ph4", CORNER_TAPS, {.settings = {"tile=16"}}},
        {"deconv_ic8oc8ih9kh4sh2ph4", EVEN_WEIGHTS, {.settings = {"tile=4"}}},
    };
    complaints = 0;
    for (size_t i = 0; i < CB_COUNT(unused); i++) {
        const cb_problem p = problem_of_descriptor(unused[i].descriptor);
        trial t = start_weighted(p, unused[i].weights);
        add_plans(&t, &unused[i].tried);
        expect(&t);
        for (int exponent = 3; exponent < 16; exponent += 3) {
            ((float *)t.src)[cb_src_elems(&p) - 1] = powf(10, (float)exponent);
            for (int plan = 0; plan < t.count; plan++)
                check(&t, t.plans[plan], "a large last value", NULL, true);
        }
        end_trial(&t);
    }
    assert_int_equal(complaints, 0);
}

TEST(a_given_format_keeps_the_same_guarantees)
{
    static const layer formatted[] = {
        {1, 16, 7, 34, 18, 3, 1, 1, {"format=nchw,tile=6", "format=nchw,path=slide"}},
        {2, 24, 5, 7, 36, 1, 1, 1, {"format=nchw,pixels=20", "format=nchw,path=columns"}},
        {1, 37, 5, 7, 36, 1, 1, 1, {"path=packs"}},
        {32, 32, 7, 9, 32, 3, 1, 1, {"format=nchw,path=rows", "format=nchw,path=lanes", "format=nhwc,path=pixel"}},
        {3, 3, 14, 21, 3, 5, 2, 1, {"format=nchw,path=rows"}},
    };
    complaints = 0;
    for (size_t i = 0; i < CB_COUNT(formatted); i++)
        try_layer(&formatted[i], problem_of(&formatted[i], CB_F32, CB_ACT_RELU), EVEN_WEIGHTS);
    assert_int_equal(complaints, 0);
}

static void check_isolation(trial *t, const cb_algo *algo, cb_isa isa, const char *settings, const void *spoiled_src)
{
    add_plan(t, algo, isa, settings);
    if (!t->count)
        return;
    const int64_t elem_bytes = (int64_t)cb_dtype_bytes(t->problem.dtype),
                  image_elems = cb_dst_elems(&t->problem) / IMAGES;
    run_in_nchw(t->plans[0], t->src, t->z, t->clean_dsts[0]);
    run_in_nchw(t->plans[0], spoiled_src, t->z, t->dst);
    for (int64_t at = 0; at < IMAGES * image_elems; at++) {
        const int64_t byte = at * elem_bytes;
        if (at / image_elems != BAD_IMAGE && memcmp(t->clean_dsts[0] + byte, (char *)t->dst + byte, elem_bytes) != 0) {
            t->expected[at] = cb_load(t->problem.dtype, t->clean_dsts[0], at);
            complain(t, t->plans[0], "all NaN", "follows another image", at);
            break;
        }
    }
    cb_plan_destroy(t->plans[--t->count]);
}

/* A kernel that reads past an image's end and multiplies by zero is right on all other data. */
TEST(an_image_of_nan_leaves_the_others_alone_in_random_layers)
{
    enum { LAYERS = 300, MOST_FLOPS = 1000000 };
    static const char *const settings[] = {
        "",           "path=dense,bf16=pairs", "path=dense,acc=f16", "path=lanes", "path=pixel",
        "path=slide", "path=planar",           "padding=skip"};
    complaints = 0;
    for (int i = 0; i < LAYERS; i++) {
        cb_problem p = cb_random_problem(13, i);
        p = cb_problem_in_dtype(&p, (cb_dtype)(i % (CB_BF16 + 1)));
        p.n = IMAGES;
        if (cb_flops(&p) > MOST_FLOPS)
            continue;
        trial t = start_trial(p);
        const size_t src_bytes = cb_src_elems(&p) * cb_dtype_bytes(p.dtype);
        void *spoiled_src = memcpy(cb_alloc(src_bytes), t.src, src_bytes);
        spoil_image(&p, spoiled_src, ALL_NAN);
        t.clean_dsts[0] = cb_alloc(cb_dst_elems(&p) * sizeof(float));
        for (int index = 0; cb_algo_name(index); index++) {
            const cb_algo *algo = own_kernel(index);
            for (cb_isa isa = CB_ISA_AMX + 1; algo && isa-- > CB_ISA_GENERIC;)
                for (size_t s = 0; cb_isa_runs_here(isa) && s < (strcmp(algo->name, "direct") ? 1 : CB_COUNT(settings));
                     s++)
                    check_isolation(&t, algo, isa, settings[s], spoiled_src);
        }
        free(spoiled_src);
        free(t.clean_dsts[0]);
        end_trial(&t);
    }
    assert_int_equal(complaints, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_image_is_right_or_not_finite_and_leaves_the_others_alone),
        cmocka_unit_test(a_given_format_keeps_the_same_guarantees),
        cmocka_unit_test(an_image_of_nan_leaves_the_others_alone_in_random_layers),
        cmocka_unit_test(an_outlier_in_a_cropped_tile_keeps_the_limit),
        cmocka_unit_test(a_large_value_that_no_output_uses_leaves_them_right),
        cmocka_unit_test(uneven_weights_keep_the_limit),
        cmocka_unit_test(long_deep_and_transposed_layers_keep_the_same_guarantees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
