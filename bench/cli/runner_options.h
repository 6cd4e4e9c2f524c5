/* What the contrast, `verify` and `tune` have in common: contestants, cases, checks and reports. */
#ifndef CB_BENCH_CLI_CAMPAIGN_OPTIONS_H
#define CB_BENCH_CLI_CAMPAIGN_OPTIONS_H

#include "bench/cli/case_options.h"
#include "bench/contrast/campaign.h"

/* Start from all zero. */
typedef struct {
    cb_lineup_config config;
    cb_case_options cases;
    cb_check_options check;
    cb_lineup lineup;
    cb_campaign campaign;
} cb_campaign_options;

/* An argp child whose input is a cb_campaign_options. Keys from 0x4200. */
extern const struct argp cb_campaign_argp;

/* Opens the lineup and runs the campaign, whose work the caller has set. Returns the exit status. */
int cb_campaign_options_run(cb_campaign_options *options);
void cb_campaign_options_free(cb_campaign_options *options);

#endif
