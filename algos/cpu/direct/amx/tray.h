/* Where the AMX kernel's sums wait for their epilogue. */
#ifndef CB_ALGOS_CPU_DIRECT_AMX_TRAY_H
#define CB_ALGOS_CPU_DIRECT_AMX_TRAY_H

#include "algos/cpu/direct/amx/tiles.h"

/* Which sums a tray holds. */
typedef struct {
    const int32_t *pixels;
    int64_t rows, channel;
} cb_tray_label;

/* The core overlaps vector work with the matrix unit only where the two alternate closely. So a pair's sums wait in a
 * tray, and are finished a few rows after each multiplication of a later pair. */
typedef struct {
    _Alignas(CB_ALIGNMENT) float sums[2 * CB_AMX_ROWS][CB_AMX_PANEL];
    cb_tray_label label;
} cb_tray;

typedef struct cb_tray_walk cb_tray_walk;

/* A tray's way through any epilogue. A turn takes four of the kept rows, down one column of vectors and then the other.
 */
struct cb_tray_walk {
    int32_t rows[3 * CB_AMX_ROWS], pixels[3 * CB_AMX_ROWS]; /* the last is repeated to fill its turn */
    int64_t kept, next, lane, lanes;                        /* it has ended once `lane` reaches `lanes` */
    const cb_tray *tray;
    void (*finish)(cb_tray_walk *walk, const cb_amx_args *args, int64_t turns);
};

void cb_tray_walk_start(cb_tray_walk *walk, const cb_amx_args *args, const cb_tray *tray);

#endif
