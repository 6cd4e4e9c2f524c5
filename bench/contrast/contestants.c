#include "bench/contrast/lineup.h"

#include "algos/plan.h"
#include "algos/plugin.h"
#include "algos/registry.h"
#include "bench/check/random.h"
#include "layouts/fields.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

static cb_status take_dtype(cb_contestant *contestant)
{
    const char *text = cb_setting(&contestant->request.settings, "dtype");
    cb_problem typed = CB_PROBLEM_INIT;
    if (text && cb_field_set(&typed, cb_field_find("dtype"), text) != CB_OK)
        return CB_INVALID;
    contestant->dtype = text ? (int)typed.dtype : CB_CASES_DTYPE;
    cb_settings_remove(&contestant->request.settings, "dtype");
    return CB_OK;
}

/* Its threads stay 0 unless it names its own. */
static cb_status read_contestant(const cb_lineup_config *config, const char *text, cb_contestant *contestant)
{
    if (strlen(text) >= CB_LABEL_BYTES)
        return cb_fail(CB_INVALID, "a contestant has at most %d characters", CB_LABEL_BYTES - 1);
    cb_request *request = &contestant->request;
    *request = (cb_request){.format = config->format, .target = cb_target_here()};
    request->target.isa = config->isa;
    request->target.device = config->device;
    request->target.threads = 0;
    if (cb_spec_parse(text, contestant->name, &request->settings) != CB_OK || take_dtype(contestant) != CB_OK)
        return CB_INVALID;
    const char *pin = cb_setting(&request->settings, "pin");
    CB_SET_TEXT(contestant->pin, pin ? pin : config->pin);
    cb_settings_remove(&request->settings, "pin");
    return cb_request_take_common(request);
}

static cb_status place(cb_lineup *lineup, cb_contestant *contestant, int point)
{
    const int own_threads = contestant->request.target.threads;
    cb_placement *fresh = &lineup->placements[lineup->placement_count];
    const cb_status status = cb_place(&lineup->machine, *contestant->pin ? contestant->pin : NULL,
                                      own_threads ? own_threads : lineup->config.threads[point], fresh);
    const cb_placement *first_alike = lineup->placements;
    while (memcmp(first_alike, fresh, sizeof *fresh) != 0)
        first_alike++;
    lineup->placement_count += first_alike == fresh;
    contestant->placements[point] = first_alike;
    return status;
}

cb_status cb_lineup_open(cb_lineup *lineup, const cb_lineup_config *config)
{
    const int count = config->contestant_count;
    *lineup = (cb_lineup){.config = *config,
                          .contestants = cb_alloc(count * sizeof *lineup->contestants),
                          .placements = cb_alloc(sizeof *lineup->placements * count * config->point_count)};
    cb_status status = lineup->contestants && lineup->placements ? cb_machine_load(&lineup->machine) : CB_NO_MEMORY;
    for (int i = 0; status == CB_OK && i < count; i++) {
        if (read_contestant(config, config->contestants[i], &lineup->contestants[i]) != CB_OK)
            return cb_fail(CB_INVALID, "%.256s: %s", config->contestants[i], cb_last_error());
        for (int point = 0; status == CB_OK && point < config->point_count; point++)
            status = place(lineup, &lineup->contestants[i], point);
    }
    return status == CB_OK ? cb_place(&lineup->machine, "none", 1, &lineup->unpinned) : status;
}

void cb_lineup_close(cb_lineup *lineup)
{
    cb_machine_release(&lineup->machine);
    free(lineup->contestants);
    free(lineup->placements);
}

static cb_status load_contestant(const cb_lineup *lineup, cb_contestant *contestant)
{
    const cb_status status = cb_algo_find(contestant->name, &contestant->algo);
    if (status == CB_INVALID)
        return status;
    if (status != CB_OK) {
        contestant->algo = NULL;
        CB_SET_TEXT(contestant->absence, cb_last_error());
        return CB_OK;
    }
    const cb_algo *algo = contestant->algo;
    /* A driver's and a compiler's threads would inherit the pinning, and crowd onto one CPU. */
    for (int point = 0; algo->device && !*contestant->pin && point < lineup->config.point_count; point++)
        contestant->placements[point] = &lineup->unpinned;
    const cb_isa isa = contestant->request.target.isa;
    for (const cb_contestant *other = lineup->contestants; algo->one_isa_a_process && other < contestant; other++)
        if (other->algo == algo && other->request.target.isa != isa)
            return cb_fail(CB_INVALID, "%s fixes its instruction set for a whole process: run %s and %s apart",
                           algo->name, cb_isa_names[other->request.target.isa], cb_isa_names[isa]);
    return cb_settings_check(&contestant->request.settings, algo->name, algo->options);
}

cb_status cb_lineup_load(cb_lineup *lineup)
{
    const cb_lineup_config *config = &lineup->config;
    cb_status status = CB_OK;
    cb_watch_begin(CB_NO_CULPRIT, "loading a plug-in or a module", 1);
    for (int i = 0; status == CB_OK && i < config->plugin_count; i++)
        status = cb_plugin_load(config->plugins[i]);
    for (int i = 0; status == CB_OK && i < config->contestant_count; i++)
        status = load_contestant(lineup, &lineup->contestants[i]);
    cb_watch_end();
    if (status == CB_OK && config->tuning_path)
        status = cb_tuning_open(config->tuning_path, config->writes_tuning, &lineup->tuning);
    return status;
}

static void find_device(const cb_lineup *lineup, cb_contestant *contestant, cb_entrant *entrant)
{
    cb_device_info device = {0};
    cb_status status = CB_OK;
    if (entrant->algo->device) {
        cb_entrant_bind(entrant);
        cb_watch_begin(entrant->id, "opening its device", 1);
        status = entrant->algo->device->describe(lineup->config.device, &device);
        cb_watch_end();
    } else {
        CB_SET_TEXT(device.name, cb_machine_cpu_model(&lineup->machine));
    }
    if (cb_entrant_survives(entrant, status))
        contestant->device = device;
}

cb_entrant cb_lineup_entrant(cb_lineup *lineup, int index, int point, const cb_problem *problem,
                             const cb_assignment *assignment)
{
    cb_contestant *contestant = &lineup->contestants[index];
    cb_entrant entrant = {.algo = contestant->algo,
                          .request = contestant->request,
                          .id = index,
                          .machine = &lineup->machine,
                          .placement = contestant->placements[point],
                          .max_error = NAN,
                          .f64_error = NAN};
    entrant.request.problem =
        contestant->dtype == CB_CASES_DTYPE ? *problem : cb_problem_in_dtype(problem, (cb_dtype)contestant->dtype);
    cb_placement_describe(entrant.placement, &entrant.request.target);
    if (!entrant.algo)
        cb_entrant_fail(&entrant, CB_ROW_DECLINED, contestant->absence);
    cb_entrant_recall_fault(&entrant, assignment);
    if (cb_entrant_is_ok(&entrant) && !*contestant->device.name)
        find_device(lineup, contestant, &entrant);
    return entrant;
}

bool cb_lineup_find_tuning(const cb_lineup *lineup, const cb_entrant *entrant, char device[CB_NAME_BYTES],
                           cb_tuning_entry *entry)
{
    return lineup->tuning && cb_entrant_is_ok(entrant) &&
           cb_tuning_device(entrant->algo, &entrant->request, device) == CB_OK &&
           cb_tuning_find(lineup->tuning, entrant->algo, device, &entrant->request, entry);
}

void cb_lineup_apply_tuning(const cb_lineup *lineup, cb_entrant *entrant)
{
    char device[CB_NAME_BYTES];
    cb_tuning_entry entry;
    if (cb_lineup_find_tuning(lineup, entrant, device, &entry))
        entrant->request.settings = entry.settings;
}
