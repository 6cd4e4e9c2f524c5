#include "algos/device.h"

#include <string.h>

enum { GUARD_BYTE = 0xa5, WRITTEN_BUFFERS = 1 + CB_DEVICE_SCRATCH_BUFFERS };

/* What kernels only read has no bands, so that compute-sanitizer sees a stray read. */
cb_status cb_device_tensors_create(const cb_plan *plan, cb_device_tensors *t)
{
    *t = (cb_device_tensors){.ops = plan->algo->device,
                             .device = plan->request.target.device,
                             .src.bytes = cb_tensor_bytes(&plan->src),
                             .z.bytes = plan->request.problem.z ? cb_tensor_bytes(&plan->dst) : 0,
                             .dst = {.bytes = cb_tensor_bytes(&plan->dst), .is_guarded = true}};
    cb_status status = t->ops->allocate(t->device, &t->src);
    if (status == CB_OK && t->z.bytes)
        status = t->ops->allocate(t->device, &t->z);
    return status == CB_OK ? t->ops->allocate(t->device, &t->dst) : status;
}

void cb_device_tensors_release(cb_device_tensors *t)
{
    cb_device_buffer *const buffers[] = {&t->src, &t->z, &t->dst};
    for (size_t i = 0; i < CB_COUNT(buffers); i++)
        if (buffers[i]->native)
            t->ops->release(t->device, buffers[i]);
    *t = (cb_device_tensors){0};
}

static cb_status write_whole(const cb_device_tensors *t, const cb_device_buffer *to, const void *from)
{
    return from && to->bytes ? t->ops->write(t->device, to, 0, from, to->bytes) : CB_OK;
}

cb_status cb_device_upload(cb_plan *plan, const cb_device_tensors *t, const cb_buffers *host)
{
    cb_status status = write_whole(t, &t->dst, host->dst);
    if (status == CB_OK)
        status = write_whole(t, &t->src, host->src);
    if (status == CB_OK)
        status = write_whole(t, &t->z, host->z);
    return status == CB_OK ? plan->algo->device->attach(plan, t, host->dst != NULL) : status;
}

cb_status cb_device_download(cb_plan *plan, const cb_device_tensors *t, void *dst)
{
    const cb_status status = plan->algo->device->finish ? plan->algo->device->finish(plan) : CB_OK;
    return status == CB_OK ? t->ops->read(t->device, &t->dst, 0, dst, t->dst.bytes) : status;
}

/* Inspects the bands if there is somewhere to tell of it, and else fills them. */
static cb_status visit_bands(const cb_plan *plan, const cb_device_tensors *t, bool *overran)
{
    cb_device_buffer written[WRITTEN_BUFFERS] = {t->dst};
    if (plan->algo->device->scratch)
        plan->algo->device->scratch(plan, written + 1);
    unsigned char pattern[CB_DEVICE_GUARD_BYTES], band[CB_DEVICE_GUARD_BYTES];
    memset(pattern, GUARD_BYTE, sizeof pattern);
    cb_status status = CB_OK;
    for (int i = 0; i < 2 * WRITTEN_BUFFERS && status == CB_OK; i++) {
        const cb_device_buffer *buffer = &written[i / 2];
        const int64_t offset_bytes = i % 2 ? (int64_t)buffer->bytes : -CB_DEVICE_GUARD_BYTES;
        if (!buffer->bytes)
            continue;
        if (!overran)
            status = t->ops->write(t->device, buffer, offset_bytes, pattern, sizeof pattern);
        else if ((status = t->ops->read(t->device, buffer, offset_bytes, band, sizeof band)) == CB_OK)
            *overran |= memcmp(band, pattern, sizeof band) != 0;
    }
    return status;
}

cb_status cb_device_guard(const cb_plan *plan, const cb_device_tensors *tensors)
{
    return visit_bands(plan, tensors, NULL);
}

cb_status cb_device_inspect(const cb_plan *plan, const cb_device_tensors *tensors, bool *overran)
{
    *overran = false;
    return visit_bands(plan, tensors, overran);
}
