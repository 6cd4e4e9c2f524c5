#include "reports/render/progress.h"

#include "reports/render/text.h"
#include <inttypes.h>
#include <string.h>

enum { BAR_COLUMNS = 24 };

void cb_progress_erase(FILE *stream)
{
    fputs("\r\033[K", stream);
}

void cb_progress_draw(FILE *stream, int columns, const cb_progress *progress)
{
    char bar[BAR_COLUMNS + 1] = "", time_left[48] = "", line[512];
    memset(bar, '#', cb_min(BAR_COLUMNS, BAR_COLUMNS * progress->done / cb_max(1, progress->total)));
    if (progress->seconds_left >= 0) {
        const int64_t seconds = (int64_t)(progress->seconds_left + 0.5);
        snprintf(time_left, sizeof time_left, ", %" PRId64 ":%02" PRId64 " left", seconds / 60, seconds % 60);
    }
    snprintf(line, sizeof line, "[%-*s] %" PRId64 "/%" PRId64 "%s  %s", BAR_COLUMNS, bar, progress->done,
             progress->total, time_left, progress->label);
    cb_progress_erase(stream);
    cb_write_text_within(stream, line, columns - 1);
    fflush(stream);
}
