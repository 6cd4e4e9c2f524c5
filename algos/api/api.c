/* The installed interface, over the registry and plan.c. */
#include "algos/choose/tuning.h"
#include "algos/plan.h"
#include "algos/registry.h"
#include "layouts/fields.h"
#include <math.h>

const char *cb_version(void)
{
    return CB_VERSION;
}

cb_status cb_weights_check(const cb_problem *problem, const cb_weights *weights)
{
    if (!weights->filter || (problem->bias != CB_BIAS_NONE && !weights->bias))
        return cb_fail(CB_INVALID, "the filter, or a bias that the problem has, is NULL");
    if (!cb_dtype_is_integer(problem->dtype))
        return CB_OK;
    if (!isnormal(weights->src_scale) || !isnormal(weights->dst_scale) || weights->src_scale < 0 ||
        weights->dst_scale < 0)
        return cb_fail(CB_INVALID, "src_scale and dst_scale must be positive");
    for (int64_t c = 0; weights->filter_scales && c < problem->oc; c++)
        if (!isfinite(weights->filter_scales[c]))
            return cb_fail(CB_INVALID, "filter scales must be finite, and that of channel %lld is not", (long long)c);
    const uint32_t most = problem->dtype == CB_U8 ? UINT8_MAX : 0;
    if ((uint32_t)weights->src_zero_point > most || (uint32_t)weights->dst_zero_point > most)
        return cb_fail(CB_INVALID, "zero points must be from 0 to 255 for u8, and 0 for s8");
    return CB_OK;
}

static cb_status take_tuned_settings(const char *path, const cb_algo *algo, cb_request *request)
{
    cb_tuning *tuning = NULL;
    char device[CB_NAME_BYTES];
    cb_tuning_entry entry;
    cb_status status = cb_tuning_open(path, false, &tuning);
    if (status == CB_OK)
        status = cb_tuning_device(algo, request, device);
    if (status == CB_OK && cb_tuning_find(tuning, algo, device, request, &entry))
        request->settings = entry.settings;
    cb_tuning_close(tuning);
    return status;
}

static cb_status take_device(cb_request *request)
{
    const char *text = cb_setting(&request->settings, "device");
    int64_t device = request->target.device;
    if (text && cb_parse_int("device", text, 0, INT16_MAX, &device) != CB_OK)
        return CB_INVALID;
    request->target.device = (int)device;
    cb_settings_remove(&request->settings, "device");
    return CB_OK;
}

cb_status cb_plan_create(const cb_problem *problem, const cb_weights *weights, const char *algorithm,
                         const char *tuning_file, cb_plan **plan)
{
    *plan = NULL;
    cb_request request = {.format = CB_FORMAT_ANY, .target = cb_target_here()};
    cb_weights widened;
    char name[CB_NAME_BYTES];
    if (cb_problem_from_caller(problem, &request.problem) != CB_OK ||
        cb_weights_from_caller(weights, &widened) != CB_OK || cb_problem_check(&request.problem) != CB_OK ||
        cb_weights_check(&request.problem, &widened) != CB_OK ||
        cb_spec_parse(algorithm, name, &request.settings) != CB_OK || cb_request_take_common(&request) != CB_OK)
        return CB_INVALID;
    const cb_algo *algo = NULL;
    cb_status status = cb_algo_find(name, &algo);
    if (status == CB_OK && algo->device)
        status = take_device(&request);
    if (status == CB_OK && tuning_file)
        status = take_tuned_settings(tuning_file, algo, &request);
    return status == CB_OK ? cb_plan_prepare(algo, &request, &widened, plan) : status;
}

const char *cb_plan_variant(const cb_plan *plan)
{
    return plan->variant;
}

const char *cb_plan_format(const cb_plan *plan)
{
    return cb_format_names[plan->dst.format];
}

static const cb_tensor *tensor_of(const cb_plan *plan, cb_operand operand)
{
    return operand == CB_SRC ? &plan->src : &plan->dst;
}

size_t cb_plan_operand_bytes(const cb_plan *plan, cb_operand operand)
{
    return cb_tensor_bytes(tensor_of(plan, operand));
}

size_t cb_plan_workspace_bytes(const cb_plan *plan)
{
    return plan->algo->device ? 0 : plan->workspace_bytes;
}

void cb_plan_import(const cb_plan *plan, cb_operand operand, const void *nchw, void *formatted)
{
    const cb_tensor *tensor = tensor_of(plan, operand), plain = cb_tensor_as(tensor, CB_NCHW);
    cb_reorder(&plain, nchw, tensor, formatted);
}

void cb_plan_export(const cb_plan *plan, cb_operand operand, const void *formatted, void *nchw)
{
    const cb_tensor *tensor = tensor_of(plan, operand), plain = cb_tensor_as(tensor, CB_NCHW);
    cb_reorder(tensor, formatted, &plain, nchw);
}
