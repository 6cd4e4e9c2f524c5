/* What a kernel says that it can compute. Whatever it has not claimed is declined before it is called.
 *
 * Claims are words with spaces between, as "dtype=f32|f16 act=identity|silu z=after depth":
 *   FIELD=A|B    these values of a field of layouts/fields.c, besides those that other words give it
 *   FIELD        any value of a numeric field
 *   depth        a third axis
 *   transposed   transposed layers, with their output padding
 * The sizes, groups, strides, paddings and dilations of a 2-D layer need no claim. Nor does a field's default, except
 * that a list of dtypes is complete. So a new field or value reaches nobody until they name it. */
#ifndef CB_ALGOS_CLAIMS_H
#define CB_ALGOS_CLAIMS_H

#include <convbias/problem.h>
#include <convbias/status.h>

#define CB_TAKES_FLOATS "dtype=f32|f16|bf16 "
#define CB_TAKES_INTEGERS "dtype=s8|u8 dst_dtype=s32 "
/* All that may follow the sum in version 1 of the plug-in interface. It never grows. */
#define CB_TAKES_BASIC_EPILOGUE "bias=none|full z=yes act=identity|relu6|sigmoid|hswish "
/* What each language's activations and the peers' mappings cover. Add to it only what they all have. */
#define CB_TAKES_FULL_EPILOGUE CB_TAKES_BASIC_EPILOGUE "z=after act=silu|gelu|gelu_tanh|tanh|leaky_relu "

/* NULL, or the first unclaimed field with what would work, until this thread's next call. NULL claims nothing. */
const char *cb_unclaimed(const char *claims, const cb_problem *problem);

/* CB_INVALID names a word that means nothing. */
cb_status cb_claims_check(const char *claims);

#endif
