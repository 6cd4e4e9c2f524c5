#include "bench/contrast/tuner.h"

#include <math.h>

static bool is_as_thorough(const cb_tuning_entry *entry, cb_tuner_mode mode)
{
    int stored = 0;
    return cb_parse_name("mode", cb_tuner_mode_names, entry->mode, &stored) == CB_OK && stored >= (int)mode;
}

cb_status cb_tune(const cb_tuner *tuner, const cb_contestants *contestants, cb_instance *instance,
                  cb_tuner_outcome *outcome)
{
    char device[CB_NAME_BYTES] = "";
    cb_tuning_entry *entry = &outcome->entry;
    if (cb_contestants_find_tuning(contestants, instance, device, entry) && is_as_thorough(entry, tuner->mode)) {
        outcome->gain = (cb_interval){entry->default_us / entry->time_us, NAN, NAN};
        return CB_OK;
    }
    *entry = (cb_tuning_entry){.settings = instance->request.settings};
    const cb_status status = cb_search(tuner, instance, outcome);
    if (status != CB_OK || !cb_instance_is_ok(instance) || !contestants->tuning)
        return status;
    return cb_tuning_append(contestants->tuning, instance->algo->name, device, &instance->request, entry);
}
