#include "algos/claims.h"

#include "layouts/fields.h"
#include <stdio.h>
#include <string.h>

enum { WORD_BYTES = 256 };

/* act_alpha comes with the activation that has it. */
static const char taken_by_all[] = "n ic ih iw oc kh kw groups stride_h stride_w pad_top pad_left pad_bottom pad_right "
                                   "dilation_h dilation_w act_alpha";

static const struct {
    const char *word, *claims;
} shorthands[] = {
    {"depth", "id kd stride_d dilation_d pad_front pad_back"},
    {"transposed", "transposed=yes output_pad_d output_pad_h output_pad_w"},
};

/* Whether `item` is one of those that `separators` part in `list`. */
static bool has_item(const char *list, const char *separators, const char *item)
{
    for (const char *at = strstr(list, item); at; at = strstr(at + 1, item))
        if ((at == list || strchr(separators, at[-1])) && strchr(separators, at[strlen(item)]))
            return true;
    return false;
}

/* Appends "|A|B" for each FIELD=A|B. */
static void gather_values(const char *claims, const char *name, char values[WORD_BYTES])
{
    for (const char *at = strstr(claims, name); at; at = strstr(at + 1, name)) {
        const char *list = at + strlen(name);
        const size_t used = strlen(values);
        if ((at == claims || at[-1] == ' ') && *list++ == '=')
            snprintf(values + used, WORD_BYTES - used, "|%.*s", (int)strcspn(list, " "), list);
    }
}

/* True if any value is claimed. Otherwise `values` gains those that are. */
static bool claims_any(const char *claims, const char *name, char values[WORD_BYTES])
{
    gather_values(claims, name, values);
    bool is_any = has_item(claims, " ", name);
    for (size_t i = 0; i < CB_COUNT(shorthands); i++)
        if (has_item(claims, " ", shorthands[i].word))
            is_any |= claims_any(shorthands[i].claims, name, values);
    return is_any;
}

static const char *needs(const char *name, char *values)
{
    static _Thread_local char reason[2 * WORD_BYTES];
    const char *distinct[WORD_BYTES / 2];
    int count = 0;
    for (char *rest = NULL, *value = strtok_r(values, "|", &rest); value; value = strtok_r(NULL, "|", &rest)) {
        int i = 0;
        while (i < count && strcmp(distinct[i], value) != 0)
            i++;
        distinct[i] = value;
        count += i == count;
    }
    snprintf(reason, sizeof reason, "needs %s", name);
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(reason);
        snprintf(reason + used, sizeof reason - used, "%s %s", i == 0 ? "" : i + 1 < count ? "," : " or", distinct[i]);
    }
    return reason;
}

const char *cb_unclaimed(const char *claims, const cb_problem *problem)
{
    cb_problem usual = CB_PROBLEM_INIT;
    for (int field = 0; field < CB_FIELD_COUNT; field++) {
        const char *name = cb_field_name(field);
        const bool is_dtype = field == CB_FIELD_DTYPE;
        char claimed[WORD_BYTES] = "", values[WORD_BYTES + CB_FIELD_BYTES];
        if ((!is_dtype && cb_field_is_default(problem, field)) || has_item(taken_by_all, " ", name) ||
            claims_any(claims ? claims : "", name, claimed))
            continue;
        snprintf(values, sizeof values, "%s%s", is_dtype && *claimed ? "" : cb_field_get(&usual, field).text, claimed);
        if (!has_item(values, "|", cb_field_get(problem, field).text))
            return needs(name, values);
        if (is_dtype)
            usual.dtype = problem->dtype; /* dst_dtype's default */
    }
    return NULL;
}

static cb_status check_word(char *word)
{
    for (size_t i = 0; i < CB_COUNT(shorthands); i++)
        if (strcmp(word, shorthands[i].word) == 0)
            return CB_OK;
    char *values = strchr(word, '=');
    if (values)
        *values++ = '\0';
    const int field = cb_field_find(word);
    if (field < 0 || strcmp(word, cb_field_name(field)) != 0)
        return cb_fail(CB_INVALID, "'%s' is not depth, transposed or a field's name in lower case", word);
    cb_problem problem = CB_PROBLEM_INIT;
    if (!values || !*values)
        return !values && cb_field_set(&problem, field, "2") == CB_OK
                   ? CB_OK
                   : cb_fail(CB_INVALID, "%s needs its values, as %s=A|B", word, word);
    for (char *rest = NULL, *value = strtok_r(values, "|", &rest); value; value = strtok_r(NULL, "|", &rest)) {
        if (cb_field_set(&problem, field, value) != CB_OK)
            return CB_INVALID;
        if (strcmp(value, cb_field_get(&problem, field).text) != 0)
            return cb_fail(CB_INVALID, "write %s=%s as %s", word, value, cb_field_get(&problem, field).text);
    }
    return CB_OK;
}

cb_status cb_claims_check(const char *claims)
{
    for (claims += strspn(claims, " "); *claims; claims += strspn(claims, " ")) {
        char word[WORD_BYTES];
        const size_t length = strcspn(claims, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, claims);
        if (check_word(word) != CB_OK)
            return CB_INVALID;
        claims += length;
    }
    return CB_OK;
}
