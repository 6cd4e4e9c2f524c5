/* One contestant on one case. */
#ifndef CB_BENCH_MEASURE_ENTRANT_H
#define CB_BENCH_MEASURE_ENTRANT_H

#include "algos/algo.h"
#include "bench/check/oracle.h"
#include "bench/measure/arena.h"
#include "bench/topology/placement.h"
#include "bench/worker/supervisor.h"

/* The arena of one placement, and whose inputs it holds. */
typedef struct cb_venue {
    struct cb_venue *next;
    const cb_placement *placement;
    cb_arena arena;
    const void *holds_src, *holds_z;
    cb_pass holds_pass;
} cb_venue;

static inline void cb_venue_forget(cb_venue *venue)
{
    venue->holds_src = venue->holds_z = NULL;
}

typedef struct {
    /* Set these, and leave the rest zero. */
    const cb_algo *algo;
    cb_request request;
    const cb_machine *machine;     /* optional, with the placement: without them, threads stay as they are */
    const cb_placement *placement; /* it must outlive the process's measuring */
    int id;                        /* the culprit, should the worker die in its code */

    /* What has come of it. Once the status is not ok, every step passes the entrant by. */
    cb_row_status status;
    char reason[CB_SENTENCE_BYTES], variant[CB_NAME_BYTES];
    double max_error, f64_error;
    double prepare_s, download_s;

    cb_plan *plan;
    cb_oracle *oracle;
    cb_venue *venue;
    bool is_uploaded;
    cb_pass uploaded_pass;
    int repeats;  /* runs in one sample */
    double run_s; /* one run, as first seen */
} cb_entrant;

static inline bool cb_entrant_is_ok(const cb_entrant *entrant)
{
    return entrant->status == CB_ROW_OK;
}

/* The first failure stands. */
void cb_entrant_fail(cb_entrant *entrant, cb_row_status status, const char *reason);

/* Whether a call succeeded. If not, the entrant fails with cb_last_error(), and a device's fault ends the worker. */
bool cb_entrant_survives(cb_entrant *entrant, cb_status status);

/* Fails the entrant if it ended an earlier worker. */
void cb_entrant_recall_fault(cb_entrant *entrant, const cb_assignment *assignment);

/* Asks the algorithm whether it takes the request. */
bool cb_entrant_is_accepted(cb_entrant *entrant);

/* Sizes and binds the team for it, unless that is how the team already stands. */
bool cb_entrant_bind(cb_entrant *entrant);

/* Tells the algorithm that those of the requests that it takes will be prepared soon. It rewrites the list. */
void cb_precompile(const cb_algo *algo, cb_request *requests, int count);

void cb_entrant_prepare(cb_entrant *entrant, const cb_weights *weights);

/* How much of a region of host memory its plan uses. */
size_t cb_entrant_bytes(const cb_entrant *entrant, cb_region region);

/* Binds the team, and puts the data's current inputs where the plan reads them. */
bool cb_entrant_load(cb_entrant *entrant);

/* For a device: sends the inputs even if it has them, and dst too when that is not NULL. */
bool cb_entrant_upload(cb_entrant *entrant, void *poisoned_dst);

/* The time of one run, out of `repeats` back to back, or NaN if it fails. The entrant is loaded. `cold` is for a
 * device's cache. */
double cb_entrant_run(cb_entrant *entrant, int repeats, bool cold);

/* Frees the plan, and keeps the outcome. */
void cb_entrant_release(cb_entrant *entrant);

#endif
