#include "algos/choose/wrapper.h"

#include "algos/choose/candidates.h"
#include "algos/choose/ranking.h"
#include "algos/plan.h"
#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *short_name(const cb_algo *member)
{
    const char *dot = strchr(member->name, '.');
    return dot ? dot + 1 : member->name;
}

/* Where it is, or else the end of the list. */
static int place_of(const cb_option *options, const char *name)
{
    int place = 0;
    while (options[place].name && strcmp(options[place].name, name) != 0)
        place++;
    return place;
}

static void add_value(const cb_option *option, char *values, const char *value)
{
    char listed[CB_SETTING_BYTES];
    for (int i = 0; cb_option_value(option, i, listed); i++)
        if (strcmp(listed, value) == 0)
            return;
    const size_t used = strlen(values);
    (void)snprintf(values + used, CB_WRAPPER_VALUES_BYTES - used, "%s%s", used ? "|" : "", value);
}

static void merge_option(cb_wrapper *wrapper, const cb_option *option)
{
    const int place = place_of(wrapper->options, option->name);
    assert(place + 1 < CB_WRAPPER_OPTIONS);
    cb_option *merged = &wrapper->options[place];
    if (!merged->name)
        *merged = *option;
    if (strcmp(merged->help, option->help) != 0)
        merged->help = "as in the algorithm that runs";
    if (!merged->accepts)
        merged->accepts = option->accepts;
    merged->values = wrapper->values[place];
    char value[CB_SETTING_BYTES];
    for (int i = 0; cb_option_value(option, i, value); i++)
        add_value(merged, wrapper->values[place], value);
}

void cb_wrapper_merge_options(cb_wrapper *wrapper)
{
    for (const cb_algo *const *member = wrapper->members; *member; member++) {
        merge_option(wrapper, &(cb_option){.name = "algo",
                                           .values = short_name(*member),
                                           .help = "the algorithm, in place of the cost model's pick"});
        for (const cb_option *option = (*member)->options; option->name; option++)
            merge_option(wrapper, option);
    }
}

cb_request cb_member_request(const cb_wrapper *wrapper, int member, const cb_request *request)
{
    cb_request own = *request;
    own.algo = wrapper->members[member];
    cb_settings_remove(&own.settings, "algo");
    for (const cb_option *option = wrapper->options; wrapper->results_are_optional && option->name; option++)
        if (option->changes_result && !own.algo->options[place_of(own.algo->options, option->name)].name)
            cb_settings_remove(&own.settings, option->name);
    return own;
}

/* Whether the settings of `request` leave the member of `own` in the choice. */
static bool is_asked(const cb_request *request, const cb_request *own)
{
    const char *named = cb_setting(&request->settings, "algo");
    return (!named || strcmp(named, short_name(own->algo)) == 0) &&
           cb_settings_check(&own->settings, own->algo->name, own->algo->options) == CB_OK;
}

const char *cb_wrapper_declines(const cb_wrapper *wrapper, const cb_request *request)
{
    cb_request first = {0};
    for (int i = 0; wrapper->members[i]; i++) {
        const cb_request own = cb_member_request(wrapper, i, request);
        if (!is_asked(request, &own))
            continue;
        if (!cb_declines(own.algo, &own))
            return NULL;
        if (!first.algo)
            first = own;
    }
    /* Asked again, because a reason lasts only until the next. */
    return first.algo ? cb_declines(first.algo, &first) : "needs options that belong to one algorithm";
}

cb_member_ranking cb_wrapper_rank(const cb_wrapper *wrapper, const cb_request *request)
{
    cb_member_ranking ranked = {0};
    cb_ranking ranking = CB_RANKING(ranked.members, ranked.cycles, CB_MOST_MEMBERS);
    for (int i = 0; wrapper->members[i]; i++) {
        const cb_request own = cb_member_request(wrapper, i, request);
        if (is_asked(request, &own) && !cb_declines(own.algo, &own))
            cb_rank(&ranking, &i, fmin(own.algo->cycles(&own), DBL_MAX));
    }
    ranked.count = ranking.count;
    return ranked;
}

int cb_member_candidates(const cb_wrapper *wrapper, int member, const cb_request *request, cb_settings *settings,
                         int most)
{
    const cb_request own = cb_member_request(wrapper, member, request);
    const int count = own.algo->candidates ? own.algo->candidates(&own, settings, most)
                                           : cb_list_candidates(own.algo, &own, settings, most);
    for (int i = 0; i < count; i++) {
        cb_settings_set(&settings[i], "algo", short_name(own.algo));
        cb_settings_fill(&settings[i], &request->settings);
    }
    return count;
}
