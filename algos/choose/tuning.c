#include "algos/choose/tuning.h"

#include "algos/choose/tuning_line.h"
#include "algos/device.h"
#include "algos/plan.h"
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
    bool writable;
    json_t *entries; /* by algorithm, device and key: the whole line */
    json_t *warned;  /* the warnings already given */
};

static cb_status fail_on_file(const cb_tuning *tuning, cb_status status)
{
    return cb_fail(status, "tuning file %s: %s", tuning->path, strerror(errno));
}

/* Made when first asked for. NULL when out of memory. */
static json_t *branch(json_t *parent, const char *name)
{
    if (!json_object_get(parent, name))
        json_object_set_new(parent, name, json_object());
    return json_object_get(parent, name);
}

static cb_status remember(cb_tuning *tuning, const cb_tuning_line *line, json_t *json)
{
    json_t *by_key = branch(branch(tuning->entries, line->algo), line->device);
    if (json_object_set(by_key, cb_tuning_key_of(&line->request).text, json) != 0)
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

static cb_status read_file(cb_tuning *tuning)
{
    FILE *stream = fopen(tuning->path, tuning->writable ? "r+e" : "re");
    if (!stream && tuning->writable && errno == ENOENT && *tuning->path) {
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
    *opened =
        (cb_tuning){.path = strdup(path), .writable = writable, .entries = json_object(), .warned = json_object()};
    const cb_status status =
        opened->path && opened->entries && opened->warned ? read_file(opened) : cb_fail(CB_NO_MEMORY, "out of memory");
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

static void warn_of_other_devices(cb_tuning *tuning, json_t *by_device, const char *device)
{
    const char *other;
    json_t *by_key;
    json_object_foreach (by_device, other, by_key) {
        if (strcmp(other, device) != 0) {
            cb_set_error("entries for another device are ignored: they are for %s, and this is %s", other, device);
            warn_once(tuning);
        }
    }
}

static cb_status take_entry(json_t *json, const cb_algo *algo, const cb_request *request, cb_tuning_entry *entry)
{
    cb_tuning_line line;
    cb_status status = cb_tuning_line_parse(json, &line);
    if (status != CB_OK)
        return status;
    cb_request tuned = *request; /* what the user has set stays, whatever the file says */
    cb_settings_fill(&tuned.settings, &line.entry.settings);
    if ((status = cb_request_check(algo, &tuned)) != CB_OK)
        return status;
    *entry = line.entry;
    entry->settings = tuned.settings;
    return CB_OK;
}

bool cb_tuning_find(cb_tuning *tuning, const cb_algo *algo, const char *device, const cb_request *request,
                    cb_tuning_entry *entry)
{
    if (!tuning)
        return false;
    json_t *by_device = json_object_get(tuning->entries, algo->name);
    warn_of_other_devices(tuning, by_device, device);
    const json_t *by_key = json_object_get(by_device, device);
    if (!by_key || cb_request_check(algo, request) != CB_OK)
        return false;
    json_t *json = json_object_get(by_key, cb_tuning_key_of(request).text);
    if (json && take_entry(json, algo, request, entry) == CB_OK)
        return true;
    if (json)
        cb_set_error("entries with options that %s no longer takes are ignored: %s", algo->name, cb_last_error());
    else
        cb_set_error("some layers have no entry for %s with isa=%s, threads=%d and this format and options, and run "
                     "untuned",
                     algo->name, cb_isa_names[request->target.isa], request->target.threads);
    if (json || !tuning->writable) /* a tuner is about to make the entry */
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
