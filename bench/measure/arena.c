#include "bench/measure/arena.h"

#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    /* From here on, which cache sets a buffer's small pages happen to get would show in its time. */
    HUGE_FROM_BYTES = 128 << 10,
    LEAST_BAND_BYTES = 16 << 10
};

const char *const cb_region_names[CB_REGIONS] = {"src", "z", "dst", "the workspace"};

static bool is_input(cb_arena_region region)
{
    return region == CB_REGION_SRC || region == CB_REGION_Z;
}

static int guard_byte(cb_arena_region region)
{
    return is_input(region) ? 0xff : 0xa5;
}

static void unmap(struct cb_mapping *mapping)
{
    if (mapping->fences)
        munmap(mapping->fences, mapping->fences_bytes);
    *mapping = (struct cb_mapping){0};
}

cb_status cb_arena_reserve(cb_arena *arena, cb_arena_region region, size_t bytes)
{
    struct cb_mapping *m = &arena->regions[region];
    if (m->buffer && bytes <= m->capacity)
        return CB_OK;

    const int64_t page_bytes = sysconf(_SC_PAGESIZE), band_bytes = cb_round_up(LEAST_BAND_BYTES, page_bytes);
    const int64_t unit_bytes = bytes >= HUGE_FROM_BYTES ? HUGE_PAGE_BYTES : page_bytes;
    struct cb_mapping grown = {.open_bytes = cb_round_up((int64_t)bytes + 2 * band_bytes, unit_bytes)};
    grown.capacity = grown.open_bytes - 2 * band_bytes;
    grown.fences_bytes = grown.open_bytes + 3 * (size_t)HUGE_PAGE_BYTES;
    grown.fences = mmap(NULL, grown.fences_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown.fences != MAP_FAILED) {
        grown.open = grown.fences + 2 * (size_t)HUGE_PAGE_BYTES - (uintptr_t)grown.fences % HUGE_PAGE_BYTES;
        grown.buffer = grown.open + band_bytes;
        if (mprotect(grown.open, grown.open_bytes, PROT_READ | PROT_WRITE) == 0) {
            madvise(grown.open, grown.open_bytes, MADV_HUGEPAGE);
            unmap(m);
            *m = grown;
            return CB_OK;
        }
        unmap(&grown);
    }
    return cb_fail(CB_NO_MEMORY, "no memory for %zu bytes of %s: %s", bytes, cb_region_names[region], strerror(errno));
}

void cb_arena_release(cb_arena *arena)
{
    for (int region = 0; region < CB_REGIONS; region++)
        unmap(&arena->regions[region]);
}

void cb_arena_slide(cb_arena *arena, size_t bytes)
{
    bytes -= bytes % sysconf(_SC_PAGESIZE);
    for (struct cb_mapping *m = arena->regions; m < arena->regions + CB_REGIONS; m++) {
        m->buffer = m->buffer - m->slid_bytes + bytes;
        m->slid_bytes = bytes;
    }
}

void cb_arena_move_to_fence(cb_arena *arena, cb_arena_region region, size_t bytes)
{
    struct cb_mapping *m = &arena->regions[region];
    char *last_place = m->open + m->open_bytes - cb_round_up((int64_t)bytes, CB_ALIGNMENT);
    m->slid_bytes += last_place - m->buffer;
    m->buffer = last_place;
}

void cb_arena_guard(cb_arena *arena, cb_arena_region region, size_t bytes)
{
    const struct cb_mapping *m = &arena->regions[region];
    const size_t before = m->buffer - m->open, after = m->open_bytes - before - bytes;
    memset(m->open, guard_byte(region), before);
    memset(m->buffer + bytes, guard_byte(region), after);
    if (is_input(region)) { /* under AddressSanitizer, even reading these is an error */
        ASAN_POISON_MEMORY_REGION(m->open, before);
        ASAN_POISON_MEMORY_REGION(m->buffer + bytes, after);
    }
}

static bool is_filled(const char *band, size_t bytes, int byte)
{
    return bytes == 0 || ((unsigned char)band[0] == byte && memcmp(band, band + 1, bytes - 1) == 0);
}

cb_status cb_arena_inspect(cb_arena *arena, cb_arena_region region, size_t bytes)
{
    const struct cb_mapping *m = &arena->regions[region];
    const size_t before = m->buffer - m->open;
    size_t after = m->open_bytes - before - bytes;
    ASAN_UNPOISON_MEMORY_REGION(m->open, m->open_bytes);
    if (!is_filled(m->open, before, guard_byte(region)))
        return cb_fail(CB_FAILED, "wrote before the start of %s", cb_region_names[region]);
    if (is_filled(m->buffer + bytes, after, guard_byte(region)))
        return CB_OK;
    while ((unsigned char)m->buffer[bytes + after - 1] == guard_byte(region))
        after--;
    return cb_fail(CB_FAILED, "wrote up to %zu bytes past the end of %s", after, cb_region_names[region]);
}
