/* Part of a vector, for instruction sets with no byte masks. Included by their headers. */
#ifndef CB_ALGOS_CPU_SIMD_VEC_BYTES_H
#define CB_ALGOS_CPU_SIMD_VEC_BYTES_H

/* Fewer bytes than a vector's, in pieces of fixed size: a call to memcpy would spill every vector register. */
VEC_INLINE void vec_copy_bytes(char *to, const char *from, int bytes)
{
    UNROLL
    for (int piece = sizeof(vf) / 2; piece; piece /= 2) {
        if (bytes & piece) {
            memcpy(to, from, piece);
            to += piece;
            from += piece;
        }
    }
}

VEC_INLINE vf vf_load_bytes(const void *from, int bytes)
{
    vf value = {0};
    vec_copy_bytes((char *)&value, from, bytes);
    return value;
}

VEC_INLINE void vf_store_bytes(void *to, vf value, int bytes)
{
    vec_copy_bytes(to, (const char *)&value, bytes);
}

#endif
