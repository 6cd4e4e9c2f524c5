#include "bench/check/explore.h"

#include "bench/check/random.h"
#include "layouts/support/hash.h"
#include <math.h>

/* A question takes a microsecond or two. A walk's steps draw each field again about 25 times. */
enum { FRESH_DRAWS = 1000, WALK_STEPS = 1000, SEARCH_DRAWS = 400000, MOST_LEADS = 64 };

#define MOST_OVERSIZE 1000.0 /* 12 GFLOP, whose reference takes seconds */
#define ROOM_TO_VARY 4.0     /* times the smallest problem, for a contestant that takes only large ones */

static bool is_within(const cb_problem *problem, double oversize)
{
    return cb_problem_check(problem) == CB_OK && cb_random_oversize(problem) <= oversize;
}

static void keep(cb_explorer *e, const cb_problem *problem)
{
    e->last = *problem;
    e->least_oversize = fmin(e->least_oversize, cb_random_oversize(problem));
}

static bool offer(cb_explorer *e, const cb_problem *problem)
{
    const bool is_taken = !e->declines(e->context, problem);
    if (is_taken)
        keep(e, problem);
    return is_taken;
}

static bool draw_afresh(cb_explorer *e, uint64_t seed)
{
    for (int i = 0; i < FRESH_DRAWS; i++) {
        const cb_problem problem = cb_random_wide_problem(cb_hash(seed, i));
        if (offer(e, &problem))
            return true;
    }
    return false;
}

/* A problem for each reason given so far. `declines` mostly tests one thing after another, so a new reason tells of a
 * problem that passed more tests. */
typedef struct {
    cb_problem problems[MOST_LEADS];
    uint64_t reasons[MOST_LEADS];
    int count;
} leads;

static void note_lead(leads *known, const cb_problem *problem, const char *reason)
{
    uint64_t hash = 0;
    for (; *reason; reason++)
        hash = cb_hash(hash, (unsigned char)*reason);
    int i = 0;
    while (i < known->count && known->reasons[i] != hash)
        i++;
    if (i == MOST_LEADS)
        return;
    known->count += i == known->count;
    known->reasons[i] = hash;
    known->problems[i] = *problem;
}

/* Each example as it is; then in turn an example, a fresh draw and a lead, changed a little. */
static cb_problem guess(const cb_explorer *e, const leads *known, int attempt, uint64_t seed)
{
    if (attempt < e->example_count)
        return e->examples[attempt];
    const uint64_t pick = cb_hash(seed, 0);
    if (attempt % 3 == 0 && known->count > 0)
        return cb_random_neighbour(&known->problems[pick % known->count], cb_hash(seed, 1));
    const cb_problem start = attempt % 3 == 1 ? e->examples[pick % e->example_count] : cb_random_wide_problem(pick);
    const cb_problem tidy = cb_random_tidied(&start, cb_hash(seed, 1));
    return attempt % 2 ? tidy : cb_random_neighbour(&tidy, cb_hash(seed, 2));
}

static bool search(cb_explorer *e, uint64_t seed)
{
    leads known = {0};
    for (int attempt = 0; attempt < e->example_count + SEARCH_DRAWS; attempt++) {
        const cb_problem problem = guess(e, &known, attempt, cb_hash(seed, attempt));
        if (!is_within(&problem, MOST_OVERSIZE))
            continue;
        const char *reason = e->declines(e->context, &problem);
        if (!reason) {
            keep(e, &problem);
            return true;
        }
        note_lead(&known, &problem, reason);
    }
    return false;
}

static void walk(cb_explorer *e, uint64_t seed)
{
    for (int step = 0; step < WALK_STEPS; step++) {
        const cb_problem next = cb_random_neighbour(&e->last, cb_hash(seed, step));
        if (is_within(&next, fmin(MOST_OVERSIZE, fmax(1, ROOM_TO_VARY * e->least_oversize))))
            offer(e, &next);
    }
}

bool cb_explore(cb_explorer *explorer, cb_problem *problem)
{
    const uint64_t seed = cb_hash(explorer->seed, explorer->found);
    if (explorer->found == 0)
        explorer->least_oversize = INFINITY;
    if (!draw_afresh(explorer, cb_hash(seed, 0))) {
        if (explorer->found == 0 && !search(explorer, cb_hash(seed, 1)))
            return false;
        walk(explorer, cb_hash(seed, 2));
    }
    explorer->found++;
    *problem = explorer->last;
    return true;
}
