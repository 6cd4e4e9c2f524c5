#include "reports/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static cb_status fail_to_write(const char *path)
{
    return cb_fail(CB_FAILED, "cannot write %s: %s", cb_file_is_stdout(path) ? "standard output" : path,
                   strerror(errno));
}

bool cb_file_is_stdout(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static bool is_same_node(const char *a, const char *b, mode_t type)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && (first.st_mode & S_IFMT) == type &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* For files that do not exist yet. */
static bool is_same_place(const char *a, const char *b)
{
    char first[PATH_MAX], second[PATH_MAX];
    snprintf(first, sizeof first, "%s", a);
    snprintf(second, sizeof second, "%s", b);
    return access(a, F_OK) != 0 && strcmp(basename(first), basename(second)) == 0 &&
           is_same_node(dirname(first), dirname(second), S_IFDIR);
}

bool cb_file_is_same(const char *a, const char *b)
{
    if (!a || !b || cb_file_is_stdout(a) || cb_file_is_stdout(b))
        return false;
    return is_same_node(a, b, S_IFREG) || is_same_place(a, b);
}

/* Permissions do not tell the whole story to root, so the file is really opened, and removed again if it is new. */
static cb_status check_writable(const char *path)
{
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    if (exists && S_ISFIFO(info.st_mode)) /* its reader would take a close for the end */
        return access(path, W_OK) == 0 ? CB_OK : fail_to_write(path);
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | (exists ? 0 : O_CREAT), 0666);
    if (descriptor < 0)
        return fail_to_write(path);
    close(descriptor);
    char target[PATH_MAX];
    if (!exists && realpath(path, target))
        unlink(target);
    return CB_OK;
}

cb_status cb_file_check_outputs(const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (paths[i] && !cb_file_is_stdout(paths[i]) && check_writable(paths[i]) != CB_OK)
            return CB_INVALID;
        for (size_t j = 0; j < i; j++) {
            if (cb_file_is_stdout(paths[i]) && cb_file_is_stdout(paths[j]))
                return cb_fail(CB_INVALID, "only one report can go to standard output");
            if (cb_file_is_same(paths[i], paths[j]))
                return cb_fail(CB_INVALID, "two reports would go to the same file, %s", paths[i]);
        }
    }
    return CB_OK;
}

FILE *cb_file_open(const char *path, const char *mode)
{
    FILE *stream = cb_file_is_stdout(path) ? stdout : fopen(path, mode);
    if (!stream)
        fail_to_write(path);
    return stream;
}

cb_status cb_file_flush(FILE *stream, const char *path)
{
    return fflush(stream) != 0 || ferror(stream) ? fail_to_write(path) : CB_OK;
}

cb_status cb_file_close(FILE *stream, const char *path)
{
    const cb_status status = cb_file_flush(stream, path);
    clearerr(stream); /* it is told once, though standard output is checked again at exit */
    if (stream != stdout && fclose(stream) != 0 && status == CB_OK)
        return fail_to_write(path);
    return status;
}

static cb_status write_and_close(FILE *stream, const char *path, cb_file_writer *write, const void *context)
{
    const cb_status written = write(stream, context);
    const cb_status closed = cb_file_close(stream, path);
    return written != CB_OK ? written : closed;
}

cb_status cb_file_write(const char *path, cb_file_writer *write, const void *context)
{
    FILE *stream = cb_file_open(path, "we");
    return stream ? write_and_close(stream, path, write, context) : CB_FAILED;
}

cb_status cb_file_replace(const char *path, cb_file_writer *write, const void *context)
{
    struct stat info;
    char target[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    if (stat(path, &info) != 0 || !realpath(path, target))
        return fail_to_write(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", target);
    const int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return fail_to_write(draft);
    FILE *stream = fchmod(descriptor, info.st_mode & ACCESSPERMS) == 0 ? fdopen(descriptor, "w") : NULL;
    cb_status status = stream ? write_and_close(stream, path, write, context) : fail_to_write(path);
    if (!stream)
        close(descriptor);
    if (status == CB_OK && rename(draft, target) != 0)
        status = fail_to_write(path);
    if (status != CB_OK)
        unlink(draft);
    return status;
}
