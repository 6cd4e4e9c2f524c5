/* An algorithm's options: those it declares, and the key=value settings that a user or the tuner gives. */
#ifndef CB_ALGOS_OPTIONS_H
#define CB_ALGOS_OPTIONS_H

#include "layouts/support/base.h"

/* A list of these ends with a NULL name. An option left unset is the algorithm's to choose. */
typedef struct {
    const char *name;
    const char *values; /* "2|4|6": the legal values, which the tuner tries */
    const char *help;
    bool (*accepts)(const char *value); /* optional: further legal values */
    bool changes_result;                /* such as acc=f16, so the tuner never sets it */
} cb_option;

/* For `accepts`: a whole number from 1 to 2^20. */
bool cb_is_count(const char *value);

enum { CB_MAX_SETTINGS = 16, CB_SETTING_BYTES = 32 };

/* Plain data, sorted by key. All zero is empty. */
typedef struct {
    int count;
    struct {
        char key[CB_SETTING_BYTES], value[CB_SETTING_BYTES];
    } items[CB_MAX_SETTINGS];
} cb_settings;

typedef struct {
    char text[CB_MAX_SETTINGS * CB_SETTING_BYTES * 2];
} cb_settings_text;

/* Copies `length` characters in lower case, without the space around them. False if that leaves none or too many. */
bool cb_fold_word(const char *text, size_t length, char *word, size_t word_bytes);

/* Adds "key=value,key=value". Keys and values are folded to lower case, and a key given twice is an error. */
cb_status cb_settings_parse(cb_settings *settings, const char *text);
cb_settings_text cb_settings_to_text(const cb_settings *settings);

/* Adds or replaces. The caller keeps within the limits above. */
void cb_settings_set(cb_settings *settings, const char *key, const char *value);
void cb_settings_set_int(cb_settings *settings, const char *key, int64_t value);
void cb_settings_remove(cb_settings *settings, const char *key);
/* Adds those of `defaults` whose keys are not set. */
void cb_settings_fill(cb_settings *settings, const cb_settings *defaults);

/* NULL when unset. */
const char *cb_setting(const cb_settings *settings, const char *key);
bool cb_setting_is(const cb_settings *settings, const char *key, const char *value);
int64_t cb_setting_int(const cb_settings *settings, const char *key, int64_t when_unset);

/* `options` may be NULL. CB_INVALID lists the real keys, or the legal values. */
cb_status cb_settings_check(const cb_settings *settings, const char *algo_name, const cb_option *options);

/* Copies the option's value number `index`; false past the last. */
bool cb_option_value(const cb_option *option, int index, char value[CB_SETTING_BYTES]);

#endif
