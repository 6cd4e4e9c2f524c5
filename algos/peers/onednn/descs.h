/* Our tensors as oneDNN describes them. Each function returns what cb_dnnl_desc_create does. */
#ifndef CB_ALGOS_PEERS_ONEDNN_DESCS_H
#define CB_ALGOS_PEERS_ONEDNN_DESCS_H

#include "algos/peers/onednn/api.h"

cb_dnnl_desc *cb_dnnl_tensor_desc(cb_dnnl_method method, const cb_tensor *tensor, cb_format format);
cb_dnnl_desc *cb_dnnl_vector_desc(int64_t elems, cb_dtype dtype);
/* As the caller holds it if `is_plain`, and otherwise in a layout of oneDNN's choice. */
cb_dnnl_desc *cb_dnnl_filter_desc(cb_dnnl_method method, const cb_problem *problem, bool is_plain);

#endif
