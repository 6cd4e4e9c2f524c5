/* Formats, and where each element of src or dst lies in them. */
#ifndef CB_LAYOUTS_TENSOR_H
#define CB_LAYOUTS_TENSOR_H

#include "layouts/problem.h"

typedef enum { CB_NCHW, CB_NHWC, CB_NCHW44, CB_NCHW88, CB_NCHW1616, CB_NCHW4, CB_FORMAT_ANY } cb_format;

/* NULL at CB_FORMAT_ANY. */
extern const char *const cb_format_names[];

/* Channels in a pack: 1 for nchw and nhwc. */
int cb_format_pack(cb_format format);

/* The filter packs both its input and its output channels. */
static inline bool cb_format_packs_twice(cb_format format)
{
    return format == CB_NCHW44 || format == CB_NCHW88 || format == CB_NCHW1616;
}

/* Each run of `group_channels` channels is padded to whole packs. Padding is zero in src; in dst it is unspecified.
 * Depth lies just before height in every format, so `h` counts the rows of all slices: row y of slice z is
 * z * height + y. */
typedef struct {
    cb_format format;
    cb_dtype dtype;
    int64_t n, c, h, w;
    int64_t group_channels;
    int64_t d; /* the slices that `h` holds, or 0 unless the layer is 3-D */
} cb_tensor;

/* The src of a first layer (one group, fewer channels than a pack) is plain nchw in the doubly packed formats. */
cb_tensor cb_src_tensor(const cb_problem *problem, cb_format format);
cb_tensor cb_dst_tensor(const cb_problem *problem, cb_format format);

/* The same values in another format, with no padding between groups. */
cb_tensor cb_tensor_as(const cb_tensor *tensor, cb_format format);

int64_t cb_tensor_padded_channels(const cb_tensor *tensor);
size_t cb_tensor_bytes(const cb_tensor *tensor);
/* Elements from one pixel to the next, from an image's start to a channel's first pixel, and to one element. */
int64_t cb_tensor_pixel_stride(const cb_tensor *tensor);
int64_t cb_tensor_channel_offset(const cb_tensor *tensor, int64_t c);
int64_t cb_tensor_offset(const cb_tensor *tensor, int64_t n, int64_t c, int64_t y, int64_t x);

/* Whether every element lies at the same offset in both. */
bool cb_tensor_same_layout(const cb_tensor *a, const cb_tensor *b);

/* Copies between two layouts of one shape and type, and zeroes the padding. It allocates nothing. */
void cb_reorder(const cb_tensor *from, const void *source, const cb_tensor *to, void *target);
/* Share `part` of `parts`, for a thread. */
void cb_reorder_part(const cb_tensor *from, const void *source, const cb_tensor *to, void *target, int part, int parts);

#endif
