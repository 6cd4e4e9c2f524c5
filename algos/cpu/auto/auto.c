/* `auto`: whichever of our own CPU algorithms estimates the fewest cycles. Nothing is timed. */
#include "algos/choose/candidates.h"
#include "algos/plan.h"
#include <string.h>

extern const cb_algo cb_direct, cb_winograd, cb_strassen, cb_fft;
static const cb_algo *const members[] = {&cb_direct, &cb_winograd, &cb_strassen, &cb_fft, NULL};

enum { MEMBERS = CB_COUNT(members) - 1, MOST_OPTIONS = 32 };

/* Its own, then each option of its members, which goes to the one that is picked. */
static cb_option auto_options[MOST_OPTIONS + 1] = {
    {.name = "algo",
     .values = "direct|winograd|strassen|fft",
     .help = "the algorithm, in place of the cost model's pick"},
};

__attribute__((constructor)) static void gather_options(void)
{
    for (int i = 0; i < MEMBERS; i++) {
        for (const cb_option *option = members[i]->options; option && option->name; option++) {
            cb_option *place = auto_options;
            while (place->name && strcmp(place->name, option->name) != 0)
                place++;
            if (!place->name)
                *place = *option;
        }
    }
}

/* A member also needs to have each option that is set. */
static const char *member_declines(const cb_algo *member, const cb_request *request)
{
    cb_settings own = request->settings;
    cb_settings_remove(&own, "algo");
    if (cb_setting(&request->settings, "algo") && !cb_setting_is(&request->settings, "algo", member->name))
        return "was not asked for";
    if (cb_settings_check(&own, member->name, member->options) != CB_OK)
        return "needs options that belong to one algorithm";
    return cb_declines(member, request);
}

typedef struct {
    const cb_algo *algo;
    double cycles;
} estimate;

/* Those that take the request, cheapest first. Returns how many. */
static int rank(const cb_request *request, estimate ranked[MEMBERS])
{
    int count = 0;
    for (int i = 0; i < MEMBERS; i++) {
        if (member_declines(members[i], request))
            continue;
        const estimate next = {members[i], members[i]->cycles(request)};
        int place = count++;
        for (; place && ranked[place - 1].cycles > next.cycles; place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = next;
    }
    return count;
}

static const char *auto_declines(const cb_request *request)
{
    const char *reason = NULL;
    for (int i = 0; i < MEMBERS; i++) {
        const char *own = member_declines(members[i], request);
        if (!own)
            return NULL;
        if (!reason || cb_setting_is(&request->settings, "algo", members[i]->name))
            reason = own;
    }
    return reason;
}

static cb_status auto_prepare(cb_plan *plan, const cb_weights *weights)
{
    estimate ranked[MEMBERS] = {0};
    if (!rank(&plan->request, ranked))
        return cb_fail(CB_DECLINED, "%s", auto_declines(&plan->request));
    const cb_status status = cb_plan_hand_over(plan, ranked[0].algo, weights);
    cb_plan_set_variant(plan, "%s %s", ranked[0].algo->name, plan->variant);
    return status;
}

/* Each member that the model leaves a chance, as it comes, and then their own candidates. The model's pick gets half
 * of those, the next half of the rest, and so on. */
static int auto_candidates(const cb_request *request, cb_settings *settings, int most)
{
    const double hopeless = 1.6; /* beyond the model's worst miss */
    estimate ranked[MEMBERS];
    int rivals = rank(request, ranked), count = 0;
    while (rivals > 1 && ranked[rivals - 1].cycles > hopeless * ranked[0].cycles)
        rivals--;
    for (int i = 1; i < rivals && count < most; i++) {
        settings[count] = request->settings;
        cb_settings_set(&settings[count++], "algo", ranked[i].algo->name);
    }
    for (int i = 0; i < rivals; i++) {
        cb_request own = *request;
        cb_settings_remove(&own.settings, "algo");
        const int room = i + 1 < rivals ? (most - count + 1) / 2 : most - count;
        for (int left = cb_list_candidates(ranked[i].algo, &own, settings + count, room); left; left--)
            cb_settings_set(&settings[count++], "algo", ranked[i].algo->name);
    }
    return count;
}

const cb_algo cb_auto = {
    .name = "auto",
    .summary = "the best of our own CPU algorithms, by the tuning file or else a cost model",
    .options = auto_options,
    .members = members,
    .declines = auto_declines,
    .prepare = auto_prepare,
    .candidates = auto_candidates,
};
