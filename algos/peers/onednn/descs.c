#include "algos/peers/onednn/descs.h"
#include "layouts/axis.h"

/* Returns the rank. */
static int append_axes(dnnl_dims_t dims, int rank, int axes, const int64_t sizes[CB_SPATIAL_AXES])
{
    for (int axis = CB_SPATIAL_AXES - axes; axis < CB_SPATIAL_AXES; axis++)
        dims[rank++] = sizes[axis];
    return rank;
}

cb_dnnl_desc *cb_dnnl_tensor_desc(cb_dnnl_method method, const cb_tensor *t, cb_format format)
{
    static const dnnl_format_tag_t tags[][CB_SPATIAL_AXES] = {
        [CB_NCHW] = {dnnl_ncw, dnnl_nchw, dnnl_ncdhw},
        [CB_NHWC] = {dnnl_nwc, dnnl_nhwc, dnnl_ndhwc},
        [CB_NCHW44] = {dnnl_nCw4c, dnnl_nChw4c, dnnl_nCdhw4c},
        [CB_NCHW88] = {dnnl_nCw8c, dnnl_nChw8c, dnnl_nCdhw8c},
        [CB_NCHW1616] = {dnnl_nCw16c, dnnl_nChw16c, dnnl_nCdhw16c},
        [CB_NCHW4] = {dnnl_nCw4c, dnnl_nChw4c, dnnl_nCdhw4c},
        [CB_FORMAT_ANY] = {dnnl_format_tag_any, dnnl_format_tag_any, dnnl_format_tag_any},
    };
    const int64_t slices = cb_max(1, t->d);
    dnnl_dims_t dims = {t->n, t->c};
    const int rank = append_axes(dims, 2, method.axes, (int64_t[]){slices, t->h / slices, t->w});
    return cb_dnnl_desc_create(rank, dims, t->dtype, tags[format][method.axes - 1]);
}

cb_dnnl_desc *cb_dnnl_vector_desc(int64_t elems, cb_dtype dtype)
{
    return cb_dnnl_desc_create(1, (dnnl_dims_t){elems}, dtype, dnnl_x);
}

static dnnl_format_tag_t plain_filter_tag(cb_dnnl_method method, const cb_problem *p)
{
    static const dnnl_format_tag_t outputs_first[][CB_SPATIAL_AXES] = {{dnnl_oiw, dnnl_oihw, dnnl_oidhw},
                                                                       {dnnl_goiw, dnnl_goihw, dnnl_goidhw}};
    static const dnnl_format_tag_t inputs_first[][CB_SPATIAL_AXES] = {{dnnl_bac, dnnl_iohw, dnnl_iodhw},
                                                                      {dnnl_acbd, dnnl_giohw, dnnl_giodhw}};
    const bool is_deconvolution = p->transposed && method.algorithm != CB_DNNL_BACKWARD_DATA;
    return (is_deconvolution ? inputs_first : outputs_first)[p->groups > 1][method.axes - 1];
}

cb_dnnl_desc *cb_dnnl_filter_desc(cb_dnnl_method method, const cb_problem *p, bool is_plain)
{
    const bool is_backward = method.algorithm == CB_DNNL_BACKWARD_DATA;
    dnnl_dims_t dims = {p->groups};
    int rank = p->groups > 1;
    dims[rank++] = is_backward ? cb_group_ic(p) : cb_group_oc(p);
    dims[rank++] = is_backward ? cb_group_oc(p) : cb_group_ic(p);
    rank = append_axes(dims, rank, method.axes, (int64_t[]){p->kd, p->kh, p->kw});
    return cb_dnnl_desc_create(rank, dims, cb_filter_dtype(p),
                               is_plain ? plain_filter_tag(method, p) : dnnl_format_tag_any);
}
