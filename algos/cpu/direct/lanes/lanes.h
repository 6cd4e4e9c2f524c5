/* The paths of `direct` for depthwise layers and narrow groups, in which whole groups lie side by side in a vector. */
#ifndef CB_ALGOS_CPU_DIRECT_LANES_LANES_H
#define CB_ALGOS_CPU_DIRECT_LANES_LANES_H

#include "algos/cpu/path.h"

/* For a list of cb_option. */
// clang-format off
#define CB_LANES_OPTIONS                                                                                               \
    {.name = "lanes_tile", .values = "5|7|8|14", .help = "narrow groups: outputs of a row in registers, at most"}, \
    {.name = "lanes_columns", .values = "14|28|56|112", .help = "narrow groups: output columns staged at a time"},   \
    {.name = "lanes_rows", .values = "2|4|8|16|64", .help = "narrow groups: output rows staged at a time"}
// clang-format on

extern const cb_path cb_lanes_path, cb_pixel_path;

#endif
