/* The path of `direct` for depthwise layers and narrow groups, in which whole groups lie side by side in a vector. */
#ifndef CB_ALGOS_LANES_LANES_H
#define CB_ALGOS_LANES_LANES_H

#include "algos/algo.h"

/* For a list of cb_option. */
// clang-format off
#define CB_LANES_OPTIONS                                                                                               \
    {.name = "lanes_tile", .values = "5|7|8|14", .help = "narrow groups: the most outputs of a row held in registers"}, \
    {.name = "lanes_rows", .values = "2|4|8|16|64", .help = "narrow groups: the most output rows staged at a time"}
// clang-format on

extern const cb_algo cb_lanes_path;

#endif
