#include "algos/choose/candidates.h"

#include "algos/plan.h"
#include "layouts/support/hash.h"
#include <string.h>

enum { DRAWS_A_CANDIDATE = 16 }; /* a small layer declines most combinations, and may never fill the list */

typedef struct {
    const cb_algo *algo;
    const cb_request *request;
    cb_settings *kept;
    int count, most;
    double usual_cycles, most_cycles; /* the model's, for the request itself and for a candidate; or 0 */
} listing;

static bool is_same(const cb_settings *a, const cb_settings *b)
{
    return a->count == b->count && memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

static void offer(listing *list, const cb_settings *additions)
{
    cb_request request = *list->request;
    cb_settings_fill(&request.settings, additions);
    if (list->count == list->most || is_same(&request.settings, &list->request->settings) ||
        cb_request_check(list->algo, &request) != CB_OK)
        return;
    const double cycles = list->most_cycles ? list->algo->cycles(&request) : 0;
    if (list->most_cycles && (cycles == list->usual_cycles || cycles > list->most_cycles))
        return;
    for (int i = 0; i < list->count; i++)
        if (is_same(&list->kept[i], &request.settings))
            return;
    list->kept[list->count++] = request.settings;
}

/* 0 for an option that is not the tuner's to set. */
static int count_choices(const listing *list, const cb_option *option)
{
    if (option->changes_result || cb_setting(&list->request->settings, option->name))
        return 0;
    int count = 0;
    for (char value[CB_SETTING_BYTES]; cb_option_value(option, count, value);)
        count++;
    return count;
}

static void choose(cb_settings *settings, const cb_option *option, int index)
{
    char value[CB_SETTING_BYTES];
    if (settings->count < CB_MAX_SETTINGS && cb_option_value(option, index, value))
        cb_settings_set(settings, option->name, value);
}

/* The options take turns, so that a short list still tries each. */
static void offer_single_values(listing *list)
{
    bool any_left = true;
    for (int index = 0; any_left; index++) {
        any_left = false;
        for (const cb_option *option = list->algo->options; option->name; option++) {
            if (index >= count_choices(list, option))
                continue;
            cb_settings single = {0};
            choose(&single, option, index);
            offer(list, &single);
            any_left = true;
        }
    }
}

/* All of them when there is room, and else a seeded draw. */
static void offer_combinations(listing *list)
{
    double total = 1;
    for (const cb_option *option = list->algo->options; option->name; option++)
        total *= (double)cb_max(1, count_choices(list, option));
    const bool all_fit = total <= list->most - list->count;
    const uint64_t draws = all_fit ? (uint64_t)total : (uint64_t)DRAWS_A_CANDIDATE * list->most;
    for (uint64_t draw = 0; draw < draws && list->count < list->most; draw++) {
        cb_settings combination = {0};
        uint64_t digits = all_fit ? draw : cb_hash(0, draw);
        for (const cb_option *option = list->algo->options; option->name; option++) {
            const int choices = count_choices(list, option);
            if (choices > 0) {
                choose(&combination, option, (int)(digits % choices));
                digits /= choices;
            }
        }
        offer(list, &combination);
    }
}

/* First those that the cost model can tell from the default, and finds nearly as good. */
static void offer_likely_values(listing *list)
{
    static const double margins[] = {1.03, 1.1, 1.3};
    list->usual_cycles = list->algo->cycles(list->request);
    for (size_t i = 0; i < CB_COUNT(margins); i++) {
        list->most_cycles = list->usual_cycles * margins[i];
        offer_single_values(list);
    }
    list->most_cycles = 0;
}

int cb_list_candidates(const cb_algo *algo, const cb_request *request, cb_settings *candidates, int most)
{
    listing list = {.algo = algo, .request = request, .kept = candidates, .most = most};
    if (algo->candidates) {
        cb_request seen = *request;
        seen.problem.mode = CB_MODE_XCORR;
        const int proposed = algo->candidates(&seen, candidates, most);
        for (int i = 0; i < proposed; i++)
            offer(&list, &candidates[i]);
    } else if (algo->options) {
        if (algo->cycles && cb_request_check(algo, request) == CB_OK)
            offer_likely_values(&list);
        offer_single_values(&list);
        offer_combinations(&list);
    }
    return list.count;
}
