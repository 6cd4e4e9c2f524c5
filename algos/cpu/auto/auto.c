/* `auto`: whichever of our own CPU algorithms estimates the fewest cycles. Nothing is timed. */
#include "algos/choose/wrapper.h"
#include "algos/cpu/direct/direct.h"
#include "algos/plan.h"

extern const cb_algo cb_direct, cb_winograd, cb_strassen, cb_fft;
static cb_wrapper wrapper = {.members = {&cb_direct, &cb_winograd, &cb_strassen, &cb_fft}};

__attribute__((constructor)) static void merge_options(void)
{
    cb_wrapper_merge_options(&wrapper);
}

static const char *auto_declines(const cb_request *request)
{
    return cb_wrapper_declines(&wrapper, request);
}

static cb_status auto_prepare(cb_plan *plan, const cb_weights *weights)
{
    cb_direct_weigh(&plan->request, weights->filter);
    const cb_algo *member = wrapper.members[cb_wrapper_rank(&wrapper, &plan->request).members[0]];
    const cb_status status = cb_plan_hand_over(plan, member, weights);
    cb_plan_set_variant(plan, "%s %s", member->name, plan->variant);
    return status;
}

/* Each member that the model leaves a chance, as it comes, and then their own candidates. The model's pick gets half
 * of those, the next half of the rest, and so on. */
static int auto_candidates(const cb_request *request, cb_settings *settings, int most)
{
    const double hopeless = 1.6; /* beyond the model's worst miss */
    const cb_member_ranking ranked = cb_wrapper_rank(&wrapper, request);
    int rivals = ranked.count, count = 0;
    while (rivals > 1 && ranked.cycles[rivals - 1] > hopeless * ranked.cycles[0])
        rivals--;
    for (int i = 1; i < rivals && count < most; i++) {
        settings[count] = request->settings;
        cb_settings_set(&settings[count++], "algo", wrapper.members[ranked.members[i]]->name);
    }
    for (int i = 0; i < rivals; i++) {
        const int room = i + 1 < rivals ? (most - count + 1) / 2 : most - count;
        count += cb_member_candidates(&wrapper, ranked.members[i], request, settings + count, room);
    }
    return count;
}

const cb_algo cb_auto = {
    .name = "auto",
    .summary = "the best of our own CPU algorithms, by the tuning file or else a cost model",
    .options = wrapper.options,
    .members = wrapper.members,
    .declines = auto_declines,
    .prepare = auto_prepare,
    .candidates = auto_candidates,
};
