/* Tensor shapes as users write them, and dst deduced from them. */
#ifndef CB_LAYOUTS_SHAPE_H
#define CB_LAYOUTS_SHAPE_H

#include "layouts/tensor.h"

enum { CB_MAX_RANK = 8 };

typedef struct {
    int rank; /* 0: the tensor is absent */
    int64_t dims[CB_MAX_RANK];
} cb_shape;

#define CB_SHAPE(...) ((cb_shape){.rank = CB_COUNT(((int64_t[]){__VA_ARGS__})), .dims = {__VA_ARGS__}})

typedef struct {
    char text[CB_MAX_RANK * 21];
} cb_shape_text;

/* As 1,32,56,56,4. */
cb_shape_text cb_shape_to_text(const cb_shape *shape);
/* Whole numbers of at least `least`, split by commas. */
cb_status cb_shape_parse(const char *what, const char *text, int64_t least, cb_shape *shape);

cb_shape cb_tensor_shape(const cb_tensor *tensor);
/* A transposed layer's has its input and output channels swapped, but for a first layer's hybrid form. */
cb_shape cb_filter_shape(const cb_problem *problem, cb_format format);
cb_shape cb_bias_shape(cb_bias bias, const cb_tensor *dst);

typedef struct {
    cb_format format;
    bool grouped;
    cb_shape src, filter, bias, z;
} cb_shapes;

/* How many spatial axes src's rank tells of: 1, 2 or 3. Where two readings fit, as in the packed formats, it is 2. */
int cb_shapes_axes(const cb_shapes *given);

/* Takes strides, paddings, dilations and `transposed` from `window`. CB_INVALID names the dimension at fault. */
cb_status cb_deduce(const cb_shapes *given, int axes, const cb_problem *window, cb_shape *dst);

#endif
