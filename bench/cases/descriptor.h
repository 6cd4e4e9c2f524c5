/* benchdnn's spelling of a convolution, as in g1mb1ic64ih56oc64kh3sh1ph1n"name*3".
 * Some keys are ours, for what benchdnn can only imply: pk, pb and pr are the back, bottom and right paddings, and opd,
 * oph and opw the output paddings. So is deconv_ in front, which makes the layer transposed. */
#ifndef CB_BENCH_CASES_DESCRIPTOR_H
#define CB_BENCH_CASES_DESCRIPTOR_H

#include "bench/cases/cases.h"

typedef struct {
    cb_problem problem; /* not yet checked */
    char name[CB_CASE_NAME_BYTES];
    const char *name_key; /* the end of the parsed text, from its n on */
    int64_t count;
    int axes;              /* the spatial ones that it has for benchdnn, which tells 1-D from 2-D with one row */
    bool looks_transposed; /* its output is what a transposed layer gives, and much of the problem's is only padding */
    bool is_cropped;       /* it asks for fewer outputs than its input gives, and the problem has them all */
} cb_descriptor;

extern const char cb_cropped_caveat[];

/* CB_DECLINED, with the reason, for a sound descriptor of something that is no case. `transposed` is --deconv. */
cb_status cb_descriptor_parse(const char *text, bool transposed, cb_descriptor *descriptor);

/* How many keys, each with its number, start the text. It counts up to 2, which chance rarely gives. */
int cb_descriptor_keys(const char *text);

/* Parsing it gives the same sizes. */
cb_case_text cb_problem_to_descriptor(const cb_problem *problem);
/* The keys that benchdnn itself prints, in its order. */
cb_case_text cb_problem_as_benchdnn_prints(const cb_descriptor *parsed);

#endif
