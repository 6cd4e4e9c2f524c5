#include "algos/choose/race.h"

#include <math.h>

static int leader(const cb_race *race, const double *seconds)
{
    int best = 0;
    for (int i = 1; i < race->count; i++)
        if (seconds[i] < seconds[best])
            best = i;
    return best;
}

static bool qualifies(const cb_race *race, const cb_race_round *round, const double *seconds, int candidate)
{
    return isfinite(seconds[candidate]) &&
           seconds[candidate] <= round->ratio * seconds[leader(race, seconds)] + round->slack_s;
}

static bool is_open(const cb_race *race, const cb_race_round *round, const double *seconds)
{
    int qualified = 0;
    for (int i = 0; i < race->count; i++)
        qualified += qualifies(race, round, seconds, i);
    return qualified > 1;
}

static cb_status take_sample(const cb_race *race, int candidate, int runs, double *seconds, double *spent_s)
{
    double run_s = 0;
    const cb_status status = race->time(race->context, candidate, runs, &run_s);
    seconds[candidate] = status ? INFINITY : fmin(seconds[candidate], run_s);
    *spent_s += status ? 0 : runs * run_s;
    return status == CB_DECLINED ? CB_OK : status;
}

cb_status cb_race_run(const cb_race *race, double *seconds, int *winner)
{
    cb_status status = CB_OK;
    double spent_s = 0;
    for (int i = 0; !status && i < race->count; i++) {
        seconds[i] = INFINITY;
        status = take_sample(race, i, 1, seconds, &spent_s);
    }
    for (int r = 0; !status && r < race->round_count && (r < race->sure_rounds || spent_s < race->budget_s); r++) {
        const cb_race_round *round = &race->rounds[r];
        if (!is_open(race, round, seconds))
            break;
        for (int i = 0; !status && i < race->count; i++) {
            const int runs = (int)fmax(1, fmin(round->sample_s / seconds[i], race->most_runs));
            if (qualifies(race, round, seconds, i))
                status = take_sample(race, i, runs, seconds, &spent_s);
        }
    }
    if (status)
        return status;
    *winner = leader(race, seconds);
    return race->count && isfinite(seconds[*winner]) ? CB_OK : cb_fail(CB_DECLINED, "no candidate ran");
}
