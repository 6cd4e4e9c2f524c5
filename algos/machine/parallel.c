#include "algos/machine/parallel.h"

#include "layouts/support/base.h"
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MOST_HELPERS = 63,
    PIECE_NS = 1000000 /* far above the cost of starting a thread */
};

typedef struct {
    cb_parallel_fn *work;
    void *context;
    int64_t count, piece_items;
    atomic_int_fast64_t next;
} queue;

static cpu_set_t remembered_cpus;
static pthread_mutex_t findings_lock = PTHREAD_MUTEX_INITIALIZER;

void cb_parallel_remember_cpus(void)
{
    sched_getaffinity(0, sizeof remembered_cpus, &remembered_cpus);
}

static void *take_pieces(void *argument)
{
    queue *pieces = argument;
    for (int64_t begin; (begin = atomic_fetch_add(&pieces->next, pieces->piece_items)) < pieces->count;)
        pieces->work(pieces->context, begin, cb_min(begin + pieces->piece_items, pieces->count));
    return NULL;
}

/* Returns how many started. Fewer only makes the work slower. */
static int start_helpers(queue *pieces, pthread_t helpers[MOST_HELPERS])
{
    cpu_set_t cpus = remembered_cpus;
    if (CPU_COUNT(&cpus) == 0)
        sched_getaffinity(0, sizeof cpus, &cpus);
    const int64_t wanted = cb_min(cb_min(CPU_COUNT(&cpus), pieces->count / pieces->piece_items) - 1, MOST_HELPERS);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    int started = 0;
    while (started < wanted && pthread_create(&helpers[started], &attributes, take_pieces, pieces) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    return started;
}

void cb_parallel_for(int64_t count, double item_ns, cb_parallel_fn *work, void *context)
{
    queue pieces = {.work = work, .context = context, .count = count, .piece_items = (int64_t)(PIECE_NS / item_ns) + 1};
    pthread_t helpers[MOST_HELPERS];
    const int started = count >= 2 * pieces.piece_items ? start_helpers(&pieces, helpers) : 0;
    take_pieces(&pieces);
    for (int i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
}

void cb_parallel_lock(void)
{
    pthread_mutex_lock(&findings_lock);
}

void cb_parallel_unlock(void)
{
    pthread_mutex_unlock(&findings_lock);
}

typedef struct {
    char *target;
    int byte;
} filling;

static void fill_piece(void *context, int64_t begin, int64_t end)
{
    const filling *fill = context;
    memset(fill->target + begin, fill->byte, end - begin);
}

void cb_parallel_fill(void *target, int byte, size_t bytes)
{
    cb_parallel_for((int64_t)bytes, 0.2, fill_piece, &(filling){target, byte});
}
