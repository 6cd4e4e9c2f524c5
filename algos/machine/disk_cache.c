#include "algos/machine/disk_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HASH_START UINT64_C(0xcbf29ce484222325) /* FNV-1a */
#define HASH_PRIME UINT64_C(0x100000001b3)
enum { ENTRY_VERSION = 1, MAX_ENTRY_BYTES = 1 << 30 };

typedef struct {
    uint64_t version, bytes, checksum;
} entry_header;

static uint64_t hash(uint64_t state, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        state = (state ^ ((const unsigned char *)data)[i]) * HASH_PRIME;
    return state;
}

static bool entry_path(const char *const *key, char path[PATH_MAX])
{
    static const struct {
        const char *variable, *below;
    } homes[] = {{"CONVBIAS_CACHE", ""}, {"XDG_CACHE_HOME", "/convbias"}, {"HOME", "/.cache/convbias"}};
    uint64_t name = HASH_START;
    for (; *key; key++)
        name = hash(name, *key, strlen(*key) + 1);
    for (size_t i = 0; i < CB_COUNT(homes); i++) {
        const char *home = getenv(homes[i].variable);
        if (home && *home)
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64, home, homes[i].below, name) < PATH_MAX;
    }
    return false;
}

void *cb_cache_load(const char *const *key, size_t *bytes)
{
    char path[PATH_MAX];
    FILE *file = entry_path(key, path) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    entry_header header;
    const bool known = fread(&header, sizeof header, 1, file) == 1 && header.version == ENTRY_VERSION &&
                       header.bytes <= MAX_ENTRY_BYTES;
    void *data = known ? cb_alloc(header.bytes + 1) : NULL;
    if (data && fread(data, 1, header.bytes, file) == header.bytes &&
        hash(HASH_START, data, header.bytes) == header.checksum) {
        *bytes = header.bytes;
    } else {
        free(data);
        data = NULL;
    }
    fclose(file);
    return data;
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

void cb_cache_store(const char *const *key, const void *data, size_t bytes)
{
    char path[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    if (!entry_path(key, path))
        return;
    make_parents(path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    const int file = mkstemp(draft);
    if (file < 0)
        return;
    const entry_header header = {.version = ENTRY_VERSION, .bytes = bytes, .checksum = hash(HASH_START, data, bytes)};
    const bool written =
        write(file, &header, sizeof header) == sizeof header && write(file, data, bytes) == (ssize_t)bytes;
    if (close(file) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}
