/* From a request to a plan that runs: the steps that are the same for every algorithm. */
#ifndef CB_ALGOS_PLAN_H
#define CB_ALGOS_PLAN_H

#include "algos/algo.h"

/* Splits NAME or NAME:key=value,... The name is folded to lower case. */
cb_status cb_spec_parse(const char *spec, char name[CB_NAME_BYTES], cb_settings *settings);

/* Moves format, threads and isa out of the request's settings, into its own fields. */
cb_status cb_request_take_common(cb_request *request);

/* NULL, or what the algorithm would need: its claims, then its own limits. The request is valid. */
const char *cb_declines(const cb_algo *algo, const cb_request *request);

/* CB_INVALID for a bad problem or setting, and CB_DECLINED with the algorithm's reason. */
cb_status cb_request_check(const cb_algo *algo, const cb_request *request);

/* CB_INVALID for a missing array, or a scale or zero point that the type does not allow. */
cb_status cb_weights_check(const cb_problem *problem, const cb_weights *weights);

/* Checks, then prepares. The plan's src and dst are in the request's format, if it names one. */
cb_status cb_plan_prepare(const cb_algo *algo, const cb_request *request, const cb_weights *weights, cb_plan **out);

/* For a wrapper's prepare: the plan becomes that of a member that takes its request. */
cb_status cb_plan_hand_over(cb_plan *plan, const cb_algo *member, const cb_weights *weights);

/* For prepare: sets both layouts from one format, and the variant's text. */
void cb_plan_set_format(cb_plan *plan, cb_format format);
void cb_plan_set_variant(cb_plan *plan, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
