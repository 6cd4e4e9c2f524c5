/* The tuning file: JSON Lines that hold the best settings found for each algorithm, device and request. */
#ifndef CB_ALGOS_CHOOSE_TUNING_H
#define CB_ALGOS_CHOOSE_TUNING_H

#include "algos/algo.h"

typedef struct cb_tuning cb_tuning;

typedef struct {
    cb_settings settings; /* the winner's, the request's own among them; only those when the default won */
    char variant[CB_NAME_BYTES];
    char mode[CB_SETTING_BYTES]; /* how hard the tuner looked: rapid, normal or exhaustive */
    double time_us, default_us;
    int candidates; /* how many were tried */
} cb_tuning_entry;

/* With `writable` the file may be absent: it is checked for writing, and made by the first append. */
cb_status cb_tuning_open(const char *path, bool writable, cb_tuning **tuning);
void cb_tuning_close(cb_tuning *tuning);

/* The CPU's model, or for a device back end the device's name, which starts its driver. */
cb_status cb_tuning_device(const cb_algo *algo, const cb_request *request, char device[CB_NAME_BYTES]);

/* The key is the algorithm, the device, and the request's problem, format, instruction set, threads and own settings.
 * The last entry for a key counts. Warns, once each, of entries for other devices and of settings that the algorithm no
 * longer takes, and ignores them. `tuning` may be NULL. */
bool cb_tuning_find(cb_tuning *tuning, const cb_algo *algo, const char *device, const cb_request *request,
                    cb_tuning_entry *entry);

/* The line is in the file when this returns. Several processes may append to one file. */
cb_status cb_tuning_append(cb_tuning *tuning, const char *algo_name, const char *device, const cb_request *request,
                           const cb_tuning_entry *entry);

#endif
