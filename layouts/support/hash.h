/* Random numbers that depend only on a seed and a position, so that any thread can draw any of them. */
#ifndef CB_LAYOUTS_SUPPORT_HASH_H
#define CB_LAYOUTS_SUPPORT_HASH_H

#include <stdint.h>

/* Number `index` of the SplitMix64 sequence that starts at `seed`. */
static inline uint64_t cb_hash(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

#endif
