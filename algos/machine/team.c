#include "algos/machine/team.h"

#include "algos/machine/target.h"
#include <omp.h>
#include <stdatomic.h>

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

enum { HELPED_NEIGHBOURS = 2 /* each look at another thread's queue is a cache miss */ };

typedef struct {
    _Alignas(CB_ALIGNMENT) _Atomic int64_t next;
    int64_t end;
} queue;

typedef struct {
    queue *queues;
    int count, helped;
    cb_item_fn *work;
    const void *context;
} queued_job;

static void drain(const queued_job *job, queue *from, int thread)
{
    while (atomic_load_explicit(&from->next, memory_order_relaxed) < from->end) {
        const int64_t item = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
        if (item < from->end)
            job->work(job->context, thread, item);
    }
}

static void run_queues(const void *context, int thread, int threads)
{
    const queued_job *job = context;
    for (int own = thread; own < job->count; own += threads)
        drain(job, &job->queues[own], thread);
    for (int i = 1; i <= job->helped; i++)
        drain(job, &job->queues[(thread + i) % job->count], thread);
}

void cb_team_each(int threads, int64_t items, cb_item_fn *work, const void *context)
{
    if (threads == 1 || items == 1) {
        for (int64_t item = 0; item < items; item++)
            work(context, 0, item);
        return;
    }
    queue queues[CB_MAX_THREADS];
    for (int i = 0; i < threads; i++) {
        const cb_range share = cb_share(items, i, threads);
        atomic_init(&queues[i].next, share.begin);
        queues[i].end = share.end;
    }
    const queued_job job = {.queues = queues,
                            .count = threads,
                            .helped = items > threads ? (int)cb_min(HELPED_NEIGHBOURS, threads - 1) : 0,
                            .work = work,
                            .context = context};
    cb_team_run(threads, run_queues, &job);
}
