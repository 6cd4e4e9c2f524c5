/* The sizes that a kernel gets at run time, so that one program serves many layers. The host and the kernels read
 * this same text: it is at once C, OpenCL C and GLSL, and has one layout in all three, std140 included. */
#ifndef CB_ALGOS_PORTABLE_SIZES_H
#define CB_ALGOS_PORTABLE_SIZES_H

#ifndef GL_ES /* where a struct's tag is already its name */
typedef struct cb_divisor cb_divisor;
typedef struct cb_kernel_sizes cb_kernel_sizes;
#endif

/* For 0 <= x < 2^31, x / value = (high_half(x * multiplier) + x) >> shift, unsigned. GPUs have no integer divider. */
struct cb_divisor {
    int value, multiplier, shift, std140_padding;
};

struct cb_kernel_sizes {
    cb_divisor channel_blocks;          /* work-groups that share their pixels */
    cb_divisor group_tiles;             /* tiles that cover a group's output channels */
    cb_divisor column_tiles, row_tiles; /* tiles that cover an image */
    cb_divisor kw, taps;

    int src_packs, ih, iw, dst_packs, oh, ow, kh;
    int stride_h, stride_w, dilation_h, dilation_w, pad_top, pad_left;
    int group_src_packs, group_dst_packs;
    int steps;                      /* of the reduction: a step is one pack of src at one tap */
    int pixel_tiles, channel_tiles; /* over all images, and over all groups */
    int group_ic, group_oc;         /* without padding */

    int plain_image_stride, plain_pixel_stride; /* in elements, of the tensor that a conversion reads or writes */

    int src_zero_point, dst_zero_point;
    float dst_scale, act_alpha;
};

#endif
