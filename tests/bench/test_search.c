/* The rounds and the tuner's search, on a device whose times are scripted. */
#include "algos/choose/candidates.h"
#include "algos/device.h"
#include "algos/plan.h"
#include "bench/tune/search.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"
#include <math.h>
#include <stdlib.h>

enum { TILES = 9 };

/* By tile; 0 is the default. */
static struct script {
    double us[TILES];
    bool is_wrong[TILES];
    int stray[TILES]; /* an index outside dst that it also writes */
    int timings[TILES], live_plans, precompiled, allocations;
    char order[64]; /* the tile of each of the first timed calls */
} script;

typedef struct {
    float filter;
    const float *src;
    float *dst;
} device_memory;

static int tile_of(const cb_plan *plan)
{
    return (int)cb_setting_int(&plan->request.settings, "tile", 0);
}

static cb_status prepare(cb_plan *plan, const cb_weights *weights)
{
    device_memory *memory = plan->state = cb_alloc(sizeof *memory);
    memory->filter = *(const float *)weights->filter;
    cb_plan_set_format(plan, CB_NCHW);
    cb_plan_set_variant(plan, "tile %d", tile_of(plan));
    script.live_plans++;
    return CB_OK;
}

static void release(cb_plan *plan)
{
    free(plan->state);
    script.live_plans--;
}

static cb_status allocate(int device, cb_device_buffer *buffer)
{
    (void)device;
    buffer->native = (char *)cb_alloc(buffer->bytes + 2 * (size_t)CB_DEVICE_GUARD_BYTES) + CB_DEVICE_GUARD_BYTES;
    script.allocations++;
    return CB_OK;
}

static void release_buffer(int device, cb_device_buffer *buffer)
{
    (void)device;
    free((char *)buffer->native - CB_DEVICE_GUARD_BYTES);
}

static cb_status write_buffer(int device, const cb_device_buffer *to, int64_t offset, const void *from, size_t bytes)
{
    (void)device;
    memcpy((char *)to->native + offset, from, bytes);
    return CB_OK;
}

static cb_status read_buffer(int device, const cb_device_buffer *from, int64_t offset, void *to, size_t bytes)
{
    (void)device;
    memcpy(to, (const char *)from->native + offset, bytes);
    return CB_OK;
}

static cb_status attach(cb_plan *plan, const cb_device_tensors *tensors, bool is_poisoned)
{
    (void)is_poisoned;
    device_memory *memory = plan->state;
    memory->src = tensors->src.native;
    memory->dst = tensors->dst.native;
    return CB_OK;
}

static cb_status time_runs(cb_plan *plan, int repeats, bool cold, double *seconds)
{
    (void)repeats, (void)cold;
    const size_t calls = strlen(script.order);
    if (calls + 1 < sizeof script.order)
        script.order[calls] = (char)('0' + tile_of(plan));
    script.timings[tile_of(plan)]++;
    *seconds = 1e-6 * script.us[tile_of(plan)];
    const device_memory *memory = plan->state;
    *memory->dst = memory->filter * *memory->src + (float)script.is_wrong[tile_of(plan)];
    if (script.stray[tile_of(plan)])
        memory->dst[script.stray[tile_of(plan)]] = 0;
    return CB_OK;
}

static void precompile(const cb_request *requests, int count)
{
    (void)requests;
    script.precompiled += count;
}

static const char *declines(const cb_request *request)
{
    return cb_setting_is(&request->settings, "tile", "8") ? "needs a smaller tile" : NULL;
}

static const cb_algo scripted = {
    .name = "scripted",
    .options = (const cb_option[]){{.name = "tile", .values = "1|2|3|4|5|6|7|8"}, {0}},
    .takes = CB_TAKES_BASIC_EPILOGUE,
    .declines = declines,
    .prepare = prepare,
    .release = release,
    .precompile = precompile,
    .device = &(const cb_device_ops){.interface = "scripted",
                                     .allocate = allocate,
                                     .release = release_buffer,
                                     .write = write_buffer,
                                     .read = read_buffer,
                                     .attach = attach,
                                     .time = time_runs},
};

static cb_instance instance_with(const char *settings)
{
    cb_instance instance = {.algo = &scripted, .request = {.format = CB_FORMAT_ANY, .target = cb_target_here()}};
    assert_ok(cb_problem_from_gemm(1, 1, 1, 1, &instance.request.problem));
    assert_ok(cb_settings_parse(&instance.request.settings, settings));
    return instance;
}

static void time_three(cb_measurement measurements[3])
{
    cb_fixture fixture = {0};
    cb_instance instances[] = {instance_with("tile=1"), instance_with("tile=2"), instance_with("tile=3")};
    for (int i = 0; i < 3; i++) {
        cb_fixture_enter(&fixture, &instances[i]);
        cb_fixture_check(&fixture, &instances[i], CB_PASS_DENSE);
    }
    const cb_timing timing = {.bounds.max_s = 60, .repetitions = 2, .processes = 1};
    assert_ok(cb_run_rounds((cb_instance *[]){instances, instances + 1, instances + 2}, 3, &timing, measurements));
    for (int i = 0; i < 3; i++)
        cb_instance_release(&instances[i]);
    cb_fixture_close(&fixture);
}

TEST(rounds_rotate_and_only_short_runs_are_warmed_up)
{
    script = (struct script){.us = {0, 1000, 8000, 8080}};
    cb_measurement measurements[3];
    time_three(measurements);
    assert_contains(script.order, "1123"
                                  "2311"
                                  "3112"
                                  "1123");
    assert_int_equal(measurements[0].rounds, 2 * CB_FIRST_LOOK);
    assert_float_equal(measurements[0].repetition_s[1], 1e-3, 1e-9);
    assert_float_equal(measurements[0].estimate.speedup.median, 8.08, 1e-6);
    assert_int_equal(measurements[0].estimate.verdict, CB_VERDICT_FASTER);
    assert_int_equal(measurements[1].estimate.verdict, CB_VERDICT_SAME);
}

TEST(contestants_share_the_tensors_and_only_the_one_that_overruns_is_blamed)
{
    for (int stray = -1; stray <= 1; stray += 2) {
        script = (struct script){.us = {0, 1000, 1000, 1000}, .stray[2] = stray};
        cb_measurement measurements[3];
        time_three(measurements);
        assert_int_equal(script.allocations, 2); /* src and dst */
        for (int i = 0; i < 3; i++)
            assert_int_equal(isnan(measurements[i].estimate.time_s.median) != 0, i == 1);
    }
}

static cb_tuning_entry search(struct script times)
{
    script = times;
    cb_fixture fixture = {0};
    cb_instance instance = instance_with("");
    cb_tuner_outcome outcome = {0};
    assert_ok(cb_search(&(cb_tuner){.fixture = &fixture, .assignment = &(cb_assignment){0}}, &instance, &outcome));
    cb_fixture_close(&fixture);
    assert_int_equal(script.live_plans, 0);
    return outcome.entry;
}

TEST(the_fastest_candidate_wins_and_slow_ones_are_dropped_early)
{
    const cb_tuning_entry entry = search((struct script){.us = {100, 90, 500, 50, 70, 60, 99, 101, 1}});
    assert_string_equal(cb_settings_to_text(&entry.settings).text, "tile=3");
    assert_string_equal(entry.variant, "tile 3");
    assert_float_equal(entry.time_us, 50, 1e-6);
    assert_float_equal(entry.default_us, 100, 1e-6);
    assert_int_equal(entry.candidates, 8);
    assert_int_equal(script.precompiled, 8);
    assert_true(script.timings[2] < script.timings[1] && script.timings[1] < script.timings[4]);
}

TEST(the_default_stays_unless_measurably_beaten)
{
    const cb_tuning_entry entry = search((struct script){.us = {100, 99, 98.5, 100, 120, 120, 120, 120}});
    assert_int_equal(entry.settings.count, 0);
    assert_true(entry.time_us == entry.default_us);
}

TEST(wrong_candidates_never_win_even_when_they_fill_the_shortlist)
{
    const cb_tuning_entry entry =
        search((struct script){.us = {100, 10, 11, 12, 13, 80, 90, 120}, .is_wrong = {0, 1, 1, 1, 1}});
    assert_string_equal(entry.variant, "tile 5");
    assert_int_equal(count_occurrences(scratch_warnings(), "(wrong)"), 4);
}

TEST(candidates_keep_what_was_typed_and_leave_the_result_alone)
{
    const cb_algo algo = {.name = "options",
                          .takes = CB_TAKES_BASIC_EPILOGUE,
                          .options = (const cb_option[]){{.name = "a", .values = "1|2|3"},
                                                         {.name = "acc", .values = "f32|f16", .changes_result = true},
                                                         {.name = "b", .values = "x|y"},
                                                         {.name = "c", .values = "p|q"},
                                                         {0}}};
    const cb_request request = instance_with("c=q").request;
    cb_settings found[20];
    assert_int_equal(cb_list_candidates(&algo, &request, found, 20), 3 + 2 + 3 * 2);
    assert_string_equal(cb_settings_to_text(&found[0]).text, "a=1,c=q");
    assert_string_equal(cb_settings_to_text(&found[1]).text, "b=x,c=q");
    assert_string_equal(cb_settings_to_text(&found[10]).text, "a=3,b=y,c=q");
    assert_int_equal(cb_list_candidates(&algo, &request, found, 7), 7);
    assert_int_equal(found[6].count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_rotate_and_only_short_runs_are_warmed_up),
        cmocka_unit_test(contestants_share_the_tensors_and_only_the_one_that_overruns_is_blamed),
        cmocka_unit_test(the_fastest_candidate_wins_and_slow_ones_are_dropped_early),
        cmocka_unit_test(the_default_stays_unless_measurably_beaten),
        scratch_test(wrong_candidates_never_win_even_when_they_fill_the_shortlist),
        cmocka_unit_test(candidates_keep_what_was_typed_and_leave_the_result_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
