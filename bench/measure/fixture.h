/* What the instances of one case share: its data and reference in each type, an arena for each placement, and
 * tensors on the devices. */
#ifndef CB_BENCH_MEASURE_FIXTURE_H
#define CB_BENCH_MEASURE_FIXTURE_H

#include "bench/measure/instance.h"

/* Set the first two fields, and leave the rest zero. Its instances' problems differ in nothing but the type. */
typedef struct {
    cb_check_options options;
    bool compares_types; /* find each instance's f64_error, whatever its type */
    cb_oracle oracles[CB_U8 + 1];
    cb_shared_arena *shareds;
    cb_shared_tensors *on_devices;
} cb_fixture;

/* Lets the instance have its say in the data. With several, call it for all before any enters. */
void cb_fixture_expect(cb_fixture *fixture, cb_instance *instance);

/* Prepares the instance and makes room for it. That may move the arena, so time only once all have entered. */
void cb_fixture_enter(cb_fixture *fixture, cb_instance *instance);

/* A run on poisoned and guarded memory, judged, and on the dense pass the reruns that show skipped work. The type's
 * data is drawn anew whenever the pass changes. */
void cb_fixture_check(cb_fixture *fixture, cb_instance *instance, cb_data_pass pass);

/* Release the instances first. */
void cb_fixture_close(cb_fixture *fixture);

#endif
