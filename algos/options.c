#include "algos/options.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where `key` is, or would go. */
static int place_of(const cb_settings *settings, const char *key)
{
    int i = 0;
    while (i < settings->count && strcmp(settings->items[i].key, key) < 0)
        i++;
    return i;
}

const char *cb_setting(const cb_settings *settings, const char *key)
{
    const int i = place_of(settings, key);
    return i < settings->count && strcmp(settings->items[i].key, key) == 0 ? settings->items[i].value : NULL;
}

bool cb_setting_is(const cb_settings *settings, const char *key, const char *value)
{
    const char *set = cb_setting(settings, key);
    return set && strcmp(set, value) == 0;
}

int64_t cb_setting_int(const cb_settings *settings, const char *key, int64_t when_unset)
{
    const char *set = cb_setting(settings, key);
    return set ? strtoll(set, NULL, 10) : when_unset;
}

void cb_settings_set(cb_settings *settings, const char *key, const char *value)
{
    assert(strlen(key) < CB_SETTING_BYTES && strlen(value) < CB_SETTING_BYTES);
    const int i = place_of(settings, key);
    if (!cb_setting(settings, key)) {
        assert(settings->count < CB_MAX_SETTINGS);
        memmove(settings->items + i + 1, settings->items + i, (settings->count++ - i) * sizeof *settings->items);
    }
    memset(settings->items + i, 0, sizeof *settings->items); /* equal settings have equal bytes */
    snprintf(settings->items[i].key, CB_SETTING_BYTES, "%s", key);
    snprintf(settings->items[i].value, CB_SETTING_BYTES, "%s", value);
}

void cb_settings_set_int(cb_settings *settings, const char *key, int64_t value)
{
    char text[CB_SETTING_BYTES];
    snprintf(text, sizeof text, "%" PRId64, value);
    cb_settings_set(settings, key, text);
}

void cb_settings_remove(cb_settings *settings, const char *key)
{
    if (!cb_setting(settings, key))
        return;
    const int i = place_of(settings, key);
    memmove(settings->items + i, settings->items + i + 1, (--settings->count - i) * sizeof *settings->items);
    memset(settings->items + settings->count, 0, sizeof *settings->items);
}

void cb_settings_fill(cb_settings *settings, const cb_settings *defaults)
{
    for (int i = 0; i < defaults->count && settings->count < CB_MAX_SETTINGS; i++)
        if (!cb_setting(settings, defaults->items[i].key))
            cb_settings_set(settings, defaults->items[i].key, defaults->items[i].value);
}

bool cb_fold_word(const char *text, size_t length, char *word, size_t word_bytes)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!length || length >= word_bytes)
        return false;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)tolower((unsigned char)text[i]);
    word[length] = '\0';
    return true;
}

cb_status cb_settings_parse(cb_settings *settings, const char *text)
{
    while (*text) {
        const size_t length = strcspn(text, ","), key_length = strcspn(text, ",=");
        char key[CB_SETTING_BYTES], value[CB_SETTING_BYTES];
        if (key_length == length || !cb_fold_word(text, key_length, key, sizeof key) ||
            !cb_fold_word(text + key_length + 1, length - key_length - 1, value, sizeof value))
            return cb_fail(CB_INVALID, "the option '%.*s' is not key=value, each of 1 to %d characters",
                           (int)cb_min((int64_t)length, 200), text, CB_SETTING_BYTES - 1);
        if (cb_setting(settings, key))
            return cb_fail(CB_INVALID, "the option %s is given twice", key);
        if (settings->count == CB_MAX_SETTINGS)
            return cb_fail(CB_INVALID, "more than %d options", CB_MAX_SETTINGS);
        cb_settings_set(settings, key, value);
        text += length + (text[length] == ',');
    }
    return CB_OK;
}

cb_settings_text cb_settings_to_text(const cb_settings *settings)
{
    cb_settings_text out = {""};
    for (int i = 0, length = 0; i < settings->count; i++)
        length += snprintf(out.text + length, sizeof out.text - length, "%s%s=%s", i ? "," : "", settings->items[i].key,
                           settings->items[i].value);
    return out;
}

bool cb_option_value(const cb_option *option, int index, char value[CB_SETTING_BYTES])
{
    const char *at = option->values;
    for (; at && index > 0; index--) {
        at = strchr(at, '|');
        at = at ? at + 1 : NULL;
    }
    return at && cb_fold_word(at, strcspn(at, "|"), value, CB_SETTING_BYTES);
}

static cb_status check_value(const char *algo_name, const cb_option *option, const char *value)
{
    char legal[CB_SETTING_BYTES];
    for (int i = 0; cb_option_value(option, i, legal); i++)
        if (strcmp(legal, value) == 0)
            return CB_OK;
    if (option->accepts && option->accepts(value))
        return CB_OK;
    return cb_fail(CB_INVALID, "%s has no %s=%s; it takes %s=%s", algo_name, option->name, value, option->name,
                   option->values);
}

static cb_status check_setting(const char *algo_name, const cb_option *options, const char *key, const char *value)
{
    for (const cb_option *option = options; option && option->name; option++)
        if (strcmp(option->name, key) == 0)
            return check_value(algo_name, option, value);
    cb_set_error("%s has no option '%s'; it takes", algo_name, key);
    for (const cb_option *option = options; option && option->name; option++)
        cb_set_error("%s %s,", cb_last_error(), option->name);
    return cb_fail(CB_INVALID, "%s format, dtype, threads, pin and isa", cb_last_error());
}

cb_status cb_settings_check(const cb_settings *settings, const char *algo_name, const cb_option *options)
{
    for (int i = 0; i < settings->count; i++)
        if (check_setting(algo_name, options, settings->items[i].key, settings->items[i].value) != CB_OK)
            return CB_INVALID;
    return CB_OK;
}

bool cb_is_count(const char *value)
{
    int64_t count = 0;
    return cb_parse_int("a count", value, 1, 1 << 20, &count) == CB_OK;
}
