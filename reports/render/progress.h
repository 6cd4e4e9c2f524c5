/* A progress bar on one line of a terminal. */
#ifndef CB_REPORTS_RENDER_PROGRESS_H
#define CB_REPORTS_RENDER_PROGRESS_H

#include "layouts/support/base.h"
#include <stdio.h>

typedef struct {
    int64_t done, total;
    double seconds_left; /* NaN when not known */
    const char *label;
} cb_progress;

/* Stays inside `columns`, because a line that has wrapped cannot be drawn over. */
void cb_progress_draw(FILE *stream, int columns, const cb_progress *progress);
void cb_progress_erase(FILE *stream);

#endif
