#include "reports/store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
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

/* A POSIX lock works over NFS, and is not inherited by a worker that may take long to die. A file system without locks
 * is still written. */
static bool is_locked_by_another(int descriptor)
{
    return fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET}) != 0 &&
           (errno == EAGAIN || errno == EACCES);
}

static bool is_removed(FILE *stream, const char *path)
{
    struct stat opened, named;
    return fstat(fileno(stream), &opened) == 0 && opened.st_nlink == 0 &&
           (stat(path, &named) != 0 || named.st_ino != opened.st_ino);
}

cb_status cb_file_claim(cb_file *file, const char *path)
{
    *file = (cb_file){.path = path};
    struct stat info;
    const bool is_new = stat(path, &info) != 0;
    if (cb_file_is_stdout(path) || (!is_new && S_ISFIFO(info.st_mode))) /* opening a FIFO waits for its reader */
        return CB_OK;
    const bool is_regular = is_new || S_ISREG(info.st_mode);
    FILE *stream = fopen(path, is_regular ? "a+e" : "we");
    if (!stream)
        return fail_to_write(path);
    if (is_regular && is_locked_by_another(fileno(stream))) {
        fclose(stream);
        return cb_fail(CB_FAILED, "cannot write %s: another command is writing it", path);
    }
    if (is_regular && is_removed(stream, path)) {
        fclose(stream); /* the last claim removed it meanwhile */
        return cb_file_claim(file, path);
    }
    *file = (cb_file){.path = path, .stream = stream, .is_regular = is_regular, .is_new = is_new};
    return CB_OK;
}

cb_status cb_file_flush(const cb_file *file)
{
    return fflush(file->stream) != 0 || ferror(file->stream) ? fail_to_write(file->path) : CB_OK;
}

/* Where the file itself lies, if the path is a link. */
static const char *target_of(const char *path, char target[PATH_MAX])
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode) && realpath(path, target) ? target : path;
}

cb_status cb_file_close(cb_file *file, cb_status status)
{
    if (!file->stream)
        return status;
    if (status == CB_OK)
        status = cb_file_flush(file);
    clearerr(file->stream); /* it is told once, though standard output is checked again at exit */
    struct stat info;
    char target[PATH_MAX];
    if (file->is_new && stat(file->path, &info) == 0 && info.st_size == 0)
        unlink(target_of(file->path, target));
    if (file->stream != stdout && fclose(file->stream) != 0 && status == CB_OK)
        status = fail_to_write(file->path);
    file->stream = NULL;
    return status;
}

/* Permissions do not tell the whole story to root, so the file is really opened. */
cb_status cb_file_check_writable(const char *path)
{
    cb_file file;
    if (cb_file_claim(&file, path) != CB_OK)
        return CB_INVALID;
    if (!file.stream && !cb_file_is_stdout(path) && access(path, W_OK) != 0)
        return fail_to_write(path);
    return cb_file_close(&file, CB_OK);
}

static cb_status fail_to_keep(const char *path)
{
    return cb_fail(CB_FAILED, "cannot keep a copy of %s beside it, so it is left as it was: %s", path, strerror(errno));
}

static cb_status check_output(const char *path)
{
    if (cb_file_is_same(path, "/dev/stdout"))
        return cb_fail(CB_INVALID, "standard output also goes to %s; for a report there, give - as its name", path);
    struct stat info;
    char target[PATH_MAX];
    if (!cb_file_is_stdout(path) && stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0 &&
        realpath(path, target) && access(dirname(target), W_OK) != 0)
        return fail_to_keep(path);
    return cb_file_check_writable(path);
}

cb_status cb_file_check_outputs(const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (paths[i] && check_output(paths[i]) != CB_OK)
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

/* As `cp --backup=numbered` names them: no earlier copy is replaced, and *.csv matches none. */
static int create_copy(const char *path, mode_t mode, char *name, size_t name_bytes)
{
    char target[PATH_MAX];
    for (int number = 1;; number++) {
        snprintf(name, name_bytes, "%s.~%d~", target_of(path, target), number);
        const int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & ACCESSPERMS);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

/* A copy and not a new name, so that the file keeps its links, its owner and its lock. */
static cb_status keep_earlier(const cb_file *file)
{
    const int earlier = fileno(file->stream);
    char name[PATH_MAX + sizeof ".~2147483647~"];
    struct stat info;
    const int copy = fstat(earlier, &info) == 0 ? create_copy(file->path, info.st_mode, name, sizeof name) : -1;
    if (copy < 0)
        return fail_to_keep(file->path);
    ssize_t sent = 1;
    for (off_t offset = 0; sent > 0;)
        sent = sendfile(copy, earlier, &offset, INT32_MAX);
    const cb_status status = sent == 0 && fsync(copy) == 0 ? CB_OK : fail_to_keep(file->path);
    futimens(copy, (const struct timespec[]){info.st_atim, info.st_mtim});
    close(copy);
    if (status == CB_OK)
        cb_warn("the earlier %s is kept as %s", file->path, name);
    else
        unlink(name);
    return status;
}

int64_t cb_file_bytes(const cb_file *file)
{
    return lseek(fileno(file->stream), 0, SEEK_END);
}

cb_status cb_file_cut(const cb_file *file, int64_t bytes)
{
    return ftruncate(fileno(file->stream), bytes) == 0 ? CB_OK : fail_to_write(file->path);
}

/* A file that the content starts with is only added to. */
static cb_status fill_regular(const cb_file *file, const char *content, size_t bytes)
{
    size_t alike = 0;
    int c = EOF;
    rewind(file->stream);
    while ((c = getc_unlocked(file->stream)) != EOF && alike < bytes && c == (unsigned char)content[alike])
        alike++;
    if (c != EOF && (keep_earlier(file) != CB_OK || cb_file_cut(file, 0) != CB_OK))
        return CB_FAILED;
    const size_t present = c == EOF ? alike : 0;
    fseek(file->stream, 0, SEEK_END);
    fwrite(content + present, 1, bytes - present, file->stream);
    return cb_file_flush(file);
}

static cb_status append(cb_file *file, cb_file_writer *write, const void *context)
{
    if (!file->stream && !(file->stream = cb_file_is_stdout(file->path) ? stdout : fopen(file->path, "we")))
        return fail_to_write(file->path);
    const cb_status status = write(file->stream, context);
    return status == CB_OK ? cb_file_flush(file) : status;
}

cb_status cb_file_fill(cb_file *file, cb_file_writer *write, const void *context)
{
    if (!file->is_regular)
        return append(file, write, context);
    char *content = NULL;
    size_t bytes = 0;
    cb_file draft = {.path = file->path, .stream = open_memstream(&content, &bytes)};
    cb_status status = draft.stream ? append(&draft, write, context) : fail_to_write(file->path);
    if (status == CB_OK)
        status = fill_regular(file, content, bytes);
    if (draft.stream)
        fclose(draft.stream);
    free(content);
    return status;
}

cb_status cb_file_write(const char *path, cb_file_writer *write, const void *context)
{
    cb_file file;
    return cb_file_claim(&file, path) == CB_OK ? cb_file_close(&file, cb_file_fill(&file, write, context)) : CB_FAILED;
}

cb_status cb_file_overwrite(const char *path, cb_file_writer *write, const void *context)
{
    cb_file file;
    if (cb_file_claim(&file, path) != CB_OK)
        return CB_FAILED;
    return cb_file_close(&file, !file.is_regular || cb_file_cut(&file, 0) == CB_OK ? append(&file, write, context)
                                                                                   : CB_FAILED);
}
