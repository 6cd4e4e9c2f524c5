#include "bench/measure/conversion.h"

#include "layouts/support/clock.h"
#include <math.h>
#include <stdlib.h>

enum { MOST_TIMED_BYTES = 8 << 20 }; /* of a larger tensor, one part is timed and stands for all */

static double reorder_s(const cb_tensor *from, const void *source, const cb_tensor *to)
{
    if (cb_tensor_same_layout(from, to))
        return 0;
    void *target = cb_alloc_untouched(cb_tensor_bytes(to));
    const int parts = (int)cb_div_up((int64_t)cb_tensor_bytes(to), MOST_TIMED_BYTES);
    double seconds = NAN;
    for (int i = 0; target && i < 2; i++) { /* the first time pays for page faults */
        const double start_s = cb_now_s();
        cb_reorder_part(from, source, to, target, 0, parts);
        seconds = (cb_now_s() - start_s) * parts;
    }
    free(target);
    return seconds;
}

static double reorders_s(const cb_instance *instance)
{
    const cb_tensor *src = &instance->plan->src, *dst = &instance->plan->dst;
    const cb_tensor plain_src = cb_tensor_as(src, CB_NCHW), plain_dst = cb_tensor_as(dst, CB_NCHW);
    const cb_data *data = &instance->oracle->data;
    return reorder_s(&plain_src, data->src, src) + (data->z ? reorder_s(&plain_dst, data->z, dst) : 0) +
           reorder_s(dst, cb_instance_buffer(instance, CB_REGION_DST), &plain_dst);
}

double cb_conversion_s(cb_instance *instance)
{
    const double on_host_s = instance->request.format == CB_FORMAT_ANY ? reorders_s(instance) : 0;
    if (!instance->algo->device)
        return on_host_s;
    /* Again, as the check's upload carried dst's poison too. */
    return cb_instance_upload(instance, false) ? on_host_s + instance->upload_s + instance->download_s : NAN;
}
