#include "algos/cuda/auto/options.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

const cb_option *cb_find_option(const cb_option *options, const char *name)
{
    for (; options->name; options++) {
        if (strcmp(options->name, name) == 0)
            return options;
    }
    return NULL;
}

static bool lists(const cb_option *option, const char *wanted)
{
    char value[CB_SETTING_BYTES];
    for (int i = 0; cb_option_value(option, i, value); i++) {
        if (strcmp(value, wanted) == 0)
            return true;
    }
    return false;
}

static void merge_option(cb_merged_options *merged, const cb_option *option)
{
    int place = 0;
    while (merged->options[place].name && strcmp(merged->options[place].name, option->name) != 0)
        place++;
    assert(place + 1 < CB_MERGED_OPTIONS);
    cb_option *entry = &merged->options[place];
    char *values = merged->values[place];
    if (!entry->name) {
        *entry = *option;
        entry->values = values;
    } else {
        entry->help = "as in the algorithm that runs";
    }
    if (!entry->accepts)
        entry->accepts = option->accepts;

    char value[CB_SETTING_BYTES];
    for (int i = 0; cb_option_value(option, i, value); i++) {
        const size_t used = strlen(values);
        if (used == 0 || !lists(entry, value))
            (void)snprintf(values + used, CB_MERGED_VALUES_BYTES - used, "%s%s", used ? "|" : "", value);
    }
}

void cb_merge_options(cb_merged_options *merged, const cb_option *options)
{
    for (; options->name; options++)
        merge_option(merged, options);
}
