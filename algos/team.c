#include "algos/team.h"

#include <omp.h>

void cb_team_run(int threads, cb_team_fn *work, const void *context)
{
    if (threads == 1) {
        work(context, 0, 1);
        return;
    }
#pragma omp parallel num_threads(threads)
    work(context, omp_get_thread_num(), omp_get_num_threads());
}

void cb_team_barrier(int threads)
{
    if (threads > 1) {
#pragma omp barrier
    }
}
