/* benchdnn's spelling of a convolution, as in g1mb1ic64ih56oc64kh3sh1ph1n"name*3".
 * Two keys are ours, pb and pr: the bottom and right paddings, which benchdnn can only imply. */
#ifndef CB_BENCH_CASES_DESCRIPTOR_H
#define CB_BENCH_CASES_DESCRIPTOR_H

#include "bench/cases/cases.h"

typedef struct {
    cb_problem problem; /* not yet checked */
    char name[CB_CASE_NAME_BYTES];
    int64_t count;
    bool is_cropped; /* it asks for fewer outputs than its input gives, and the problem has them all */
} cb_descriptor;

extern const char cb_cropped_caveat[];

/* CB_DECLINED, with the reason, for a sound descriptor of something that is not a 2-D convolution. */
cb_status cb_descriptor_parse(const char *text, cb_descriptor *descriptor);

/* Whether the text starts with two keys and their numbers. */
bool cb_looks_like_descriptor(const char *text);

/* Parsing it gives the same sizes. */
cb_case_text cb_problem_to_descriptor(const cb_problem *problem);

#endif
