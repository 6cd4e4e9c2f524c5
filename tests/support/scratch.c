#include "tests/support/scratch.h"

#include "tests/support/unit.h"
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[PATH_MAX], origin[PATH_MAX], warnings[4 * CB_MESSAGE_BYTES];
static size_t warning_bytes;

static void collect_warning(const char *message)
{
    warning_bytes += snprintf(warnings + warning_bytes, sizeof warnings - warning_bytes, "%s\n", message);
    assert_true(warning_bytes < sizeof warnings);
}

const char *scratch_warnings(void)
{
    warnings[warning_bytes] = '\0';
    warning_bytes = 0;
    return warnings;
}

int scratch_enter(void **state __attribute__((unused)))
{
    warning_bytes = 0;
    cb_set_warning_handler(collect_warning);
    snprintf(folder, sizeof folder, "%s/convbias-XXXXXX", P_tmpdir);
    return getcwd(origin, sizeof origin) && mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

int scratch_leave(void **state __attribute__((unused)))
{
    return chdir(origin) == 0 ? nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) : -1;
}

void scratch_write(const char *path, const char *mode, const char *text)
{
    FILE *stream = fopen(path, mode);
    assert_non_null(stream);
    fputs(text, stream);
    assert_int_equal(fclose(stream), 0);
}

const char *scratch_read(const char *path)
{
    static char text[1 << 16];
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    text[fread(text, 1, sizeof text - 1, stream)] = '\0';
    assert_true(feof(stream));
    fclose(stream);
    return text;
}

int count_occurrences(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}
