#include "algos/tuning.h"

#include "algos/tuning_line.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 16384 }; /* ours are under 1000 */

struct cb_tuning {
    char *path;
    json_t *entries; /* by key, then by device: the whole line */
    json_t *warned;  /* the warnings already given */
};

static cb_status fail_on_file(const cb_tuning *tuning, cb_status status)
{
    return cb_fail(status, "tuning file %s: %s", tuning->path, strerror(errno));
}

static cb_status remember(cb_tuning *tuning, const cb_tuning_line *line, json_t *json)
{
    const cb_tuning_key key = cb_tuning_key_of(line->algo, &line->request);
    if (!json_object_get(tuning->entries, key.text))
        json_object_set_new(tuning->entries, key.text, json_object());
    if (json_object_set(json_object_get(tuning->entries, key.text), line->device, json) != 0)
        return cb_fail(CB_NO_MEMORY, "out of memory");
    return CB_OK;
}

/* An interrupted append leaves the start of a line. The next append ends it, so it may be anywhere in the file. */
static bool is_cut_off(const char *text, const json_error_t *error)
{
    return text[0] == '{' && (size_t)error->position + strlen("\\u000") >= strlen(text);
}

static cb_status read_line(cb_tuning *tuning, char *text, long number)
{
    text[strcspn(text, "\r\n")] = '\0';
    if (text[strspn(text, " \t")] == '\0')
        return CB_OK;
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);
    if (!json && is_cut_off(text, &error)) {
        cb_warn("%s:%ld: the entry is cut off, and is ignored", tuning->path, number);
        return CB_OK;
    }
    cb_tuning_line line;
    cb_status status = json ? cb_tuning_line_parse(json, &line) : cb_fail(CB_INVALID, "not JSON: %s", error.text);
    if (status == CB_OK)
        status = remember(tuning, &line, json);
    json_decref(json);
    if (status == CB_DECLINED)
        cb_warn("%s:%ld: the entry is ignored: %s", tuning->path, number, cb_last_error());
    else if (status != CB_OK)
        return cb_fail(status, "%s:%ld: %s", tuning->path, number, cb_last_error());
    return CB_OK;
}

static cb_status read_lines(cb_tuning *tuning, FILE *stream)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char text[MAX_LINE_BYTES];
    cb_status status = CB_OK;
    for (long number = 1; status == CB_OK && fgets(text, sizeof text, stream); number++) {
        if (!strchr(text, '\n') && !feof(stream))
            return cb_fail(CB_INVALID, "%s:%ld: not a line of text under %d bytes", tuning->path, number,
                           MAX_LINE_BYTES);
        const bool has_mark = strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0;
        status = read_line(tuning, text + (has_mark ? strlen(byte_order_mark) : 0), number);
    }
    return ferror(stream) ? fail_on_file(tuning, CB_INVALID) : status;
}

static cb_status read_file(cb_tuning *tuning, bool writable)
{
    FILE *stream = fopen(tuning->path, writable ? "r+e" : "re");
    if (!stream && writable && errno == ENOENT && *tuning->path) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s", tuning->path);
        return access(dirname(folder), W_OK) == 0 ? CB_OK : fail_on_file(tuning, CB_INVALID);
    }
    if (!stream)
        return fail_on_file(tuning, CB_INVALID);
    const cb_status status = read_lines(tuning, stream);
    fclose(stream);
    return status;
}

cb_status cb_tuning_open(const char *path, bool writable, cb_tuning **tuning)
{
    cb_tuning *opened = *tuning = cb_alloc(sizeof *opened);
    if (!opened)
        return CB_NO_MEMORY;
    *opened = (cb_tuning){.path = strdup(path), .entries = json_object(), .warned = json_object()};
    const cb_status status = opened->path && opened->entries && opened->warned ? read_file(opened, writable)
                                                                               : cb_fail(CB_NO_MEMORY, "out of memory");
    if (status != CB_OK) {
        cb_tuning_close(opened);
        *tuning = NULL;
    }
    return status;
}

void cb_tuning_close(cb_tuning *tuning)
{
    if (!tuning)
        return;
    json_decref(tuning->entries);
    json_decref(tuning->warned);
    free(tuning->path);
    free(tuning);
}

/* Arm kernels give no model name, only the maker's part number. */
static void name_cpu(char device[CB_NAME_BYTES])
{
    struct utsname system = {0};
    uname(&system);
    snprintf(device, CB_NAME_BYTES, "%s", system.machine);
    FILE *stream = fopen("/proc/cpuinfo", "re");
    if (!stream)
        return;
    char text[CB_NAME_BYTES], part[CB_SETTING_BYTES];
    while (fgets(text, sizeof text, stream) && sscanf(text, "model name : %191[^\n]", device) != 1) {
        if (sscanf(text, "CPU part : %31s", part) == 1) {
            snprintf(device, CB_NAME_BYTES, "%s part %s", system.machine, part);
            break;
        }
    }
    fclose(stream);
}

cb_status cb_tuning_device(const cb_algo *algo, const cb_request *request, char device[CB_NAME_BYTES])
{
    if (!algo->device) {
        name_cpu(device);
        return CB_OK;
    }
    cb_device_info info = {0};
    const cb_status status = algo->device->describe(request->target.device, &info);
    memcpy(device, info.name, CB_NAME_BYTES);
    return status;
}

/* Gives cb_last_error() as a warning. A suite would otherwise repeat it for every layer. */
static void warn_once(cb_tuning *tuning)
{
    if (json_object_get(tuning->warned, cb_last_error()))
        return;
    json_object_set_new_nocheck(tuning->warned, cb_last_error(), json_true());
    cb_warn("%s: %s", tuning->path, cb_last_error());
}

bool cb_tuning_find(cb_tuning *tuning, const cb_algo *algo, const char *device, const cb_request *request,
                    cb_tuning_entry *entry)
{
    json_t *by_device = tuning ? json_object_get(tuning->entries, cb_tuning_key_of(algo->name, request).text) : NULL;
    if (!by_device)
        return false;
    json_t *json = json_object_get(by_device, device);
    cb_tuning_line line;
    if (!json) {
        cb_set_error("entries for another device are ignored: they are for %s, and this is %s",
                     json_object_iter_key(json_object_iter(by_device)), device);
    } else if (cb_tuning_line_parse(json, &line) != CB_OK ||
               cb_settings_check(&line.entry.settings, algo->name, algo->options) != CB_OK) {
        cb_set_error("entries with options no longer known are ignored: %s", cb_last_error());
    } else {
        *entry = line.entry;
        cb_settings_fill(&entry->settings, &request->settings);
        return true;
    }
    warn_once(tuning);
    return false;
}

static bool ends_inside_line(FILE *stream)
{
    const bool unended = fseek(stream, -1, SEEK_END) == 0 && fgetc(stream) != '\n';
    fseek(stream, 0, SEEK_END); /* C asks for a seek between reading and writing */
    return unended;
}

static cb_status append_line(const cb_tuning *tuning, const json_t *json)
{
    FILE *stream = fopen(tuning->path, "a+e");
    if (!stream)
        return fail_on_file(tuning, CB_FAILED);
    flock(fileno(stream), LOCK_EX); /* until the close. A file system without locks still appends whole lines */
    if (ends_inside_line(stream))
        fputc('\n', stream);
    const bool written = json_dumpf(json, stream, JSON_REAL_PRECISION(7)) == 0 && fputc('\n', stream) != EOF;
    return fclose(stream) == 0 && written ? CB_OK : fail_on_file(tuning, CB_FAILED);
}

cb_status cb_tuning_append(cb_tuning *tuning, const char *algo_name, const char *device, const cb_request *request,
                           const cb_tuning_entry *entry)
{
    const cb_tuning_line line = {.algo = algo_name, .device = device, .request = *request, .entry = *entry};
    json_t *json = cb_tuning_line_to_json(&line);
    cb_status status = json ? append_line(tuning, json) : CB_FAILED;
    if (status == CB_OK)
        status = remember(tuning, &line, json);
    json_decref(json);
    return status;
}
