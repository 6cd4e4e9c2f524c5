/* What the kernels on Intel's matrix unit share. Tiles 0 to 3 hold sums, 4 and 5 pixels, and 6 and 7 weights. */
#ifndef CB_ALGOS_CPU_SIMD_AMX_H
#define CB_ALGOS_CPU_SIMD_AMX_H

#include "algos/cpu/simd/vec.h"

enum { AMX_ROW_BYTES = 64 };

/* GCC's intrinsics do not tell the compiler which memory they use. */
VEC_INLINE void amx_memory_barrier(const void *memory)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

/* For tiles of `rows` pixels, and steps of `step_words` words of 32 bits. */
static inline void amx_configure(int rows, int step_words)
{
    enum { TILES = 8 };
    struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } config = {.palette = 1};
    for (int tile = 0; tile < TILES; tile++) {
        config.rows[tile] = (uint8_t)(tile < 6 ? rows : step_words);
        config.row_bytes[tile] = (uint16_t)(tile == 4 || tile == 5 ? step_words * sizeof(float) : AMX_ROW_BYTES);
    }
    amx_memory_barrier(&config);
    _tile_loadconfig(&config);
}

#endif
