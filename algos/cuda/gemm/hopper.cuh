/* Hopper's barriers, bulk copies and clusters. Shared memory goes by its 32-bit address throughout. */
#pragma once

#include "algos/cuda/runtime/problem.cuh"

struct alignas(64) TensorMap {
    unsigned char opaque[128];
};

constexpr unsigned short BOTH_BLOCKS = 3; /* the multicast mask of a cluster of two */

/* True in one lane of the warp. Unlike a test of the lane's number, it tells the compiler that one lane is left. */
DEVICE bool elect_lane()
{
    unsigned elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

DEVICE void sync_threads(int id, int threads)
{
    asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

DEVICE void signal_threads(int id, int threads)
{
    asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

DEVICE void cluster_arrive()
{
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

DEVICE void cluster_wait()
{
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

/* The same place in the shared memory of block `rank` of the cluster. */
DEVICE unsigned in_block(unsigned address, int rank)
{
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

DEVICE void barrier_init(unsigned barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

DEVICE void publish_barriers()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

DEVICE void barrier_expect(unsigned barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

DEVICE void barrier_arrive(unsigned barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

DEVICE void barrier_arrive_in(unsigned barrier, int rank)
{
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier, rank)) : "memory");
}

DEVICE void barrier_wait(unsigned barrier, unsigned parity)
{
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

/* One thread's copy of 4, 8 or 16 bytes, or zeros unless `is_real`. */
template <int BYTES> DEVICE void load_run(unsigned target, const void *source, bool is_real)
{
    const unsigned bytes = is_real ? BYTES : 0;
    if constexpr (BYTES == 16)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(target), "l"(source), "r"(bytes));
    else
        asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], %3, %2;" ::"r"(target), "l"(source), "r"(bytes),
                     "n"(BYTES));
}

/* Arrives once this thread's runs have landed. */
DEVICE void barrier_arrive_after_runs(unsigned barrier)
{
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

DEVICE void wait_for_runs()
{
    asm volatile("cp.async.wait_all;" ::: "memory");
}

DEVICE void prefetch_map(const TensorMap &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/* Each load counts its bytes on `barrier`. With MULTICAST it lands, and counts, in both blocks of a pair. */
template <bool MULTICAST> DEVICE void load_bytes(unsigned target, const void *source, int bytes, unsigned barrier)
{
#define COPY "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
#define OPERANDS "r"(target), "l"(source), "r"(bytes), "r"(barrier)
    if constexpr (MULTICAST)
        asm volatile(COPY ".multicast::cluster [%0], [%1], %2, [%3], %4;" ::OPERANDS, "h"(BOTH_BLOCKS) : "memory");
    else
        asm volatile(COPY " [%0], [%1], %2, [%3];" ::OPERANDS : "memory");
#undef OPERANDS
#undef COPY
}

template <bool MULTICAST> DEVICE void load_box(unsigned target, const TensorMap &map, int c, int row, unsigned barrier)
{
#define COPY "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
#define OPERANDS "r"(target), "l"(&map), "r"(c), "r"(row), "r"(barrier)
    if constexpr (MULTICAST)
        asm volatile(COPY ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::OPERANDS, "h"(BOTH_BLOCKS)
                     : "memory");
    else
        asm volatile(COPY " [%0], [%1, {%2, %3}], [%4];" ::OPERANDS : "memory");
#undef OPERANDS
#undef COPY
}

/* Into the L2. */
DEVICE void prefetch_box(const TensorMap &map, int c, int row)
{
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map), "r"(c), "r"(row));
}

/* The first tap of an output's window, in src. */
struct Window {
    int x, y, z, n;
};

/* One tap, (dx, dy, dz) into the window, of consecutive windows from `first` on. The map has only the first AXES. */
template <int AXES, bool MULTICAST>
DEVICE void load_taps(unsigned target, const TensorMap &map, int c, Window first, unsigned short dx, unsigned short dy,
                      unsigned short dz, unsigned barrier)
{
#define COPY(rank, multicast, places, taps)                                                                            \
    asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.im2col.mbarrier::complete_tx::bytes" multicast  \
                 " [%0], [%1, {%2, " places ", %6}], [%7], " taps ";" ::"r"(target),                                   \
                 "l"(&map), "r"(c), "r"(first.x), "r"(first.y), "r"(first.z), "r"(first.n), "r"(barrier), "h"(dx),     \
                 "h"(dy), "h"(dz), "h"(BOTH_BLOCKS)                                                                    \
                 : "memory")
#define COPY_IN(rank, places, taps)                                                                                    \
    if constexpr (MULTICAST)                                                                                           \
        COPY(rank, ".multicast::cluster", places, taps ", %11");                                                       \
    else                                                                                                               \
        COPY(rank, "", places, taps)
    if constexpr (AXES == 1) {
        COPY_IN("3d", "%3", "{%8}");
    } else if constexpr (AXES == 2) {
        COPY_IN("4d", "%3, %4", "{%8, %9}");
    } else {
        COPY_IN("5d", "%3, %4, %5", "{%8, %9, %10}");
    }
#undef COPY_IN
#undef COPY
}

/* Each thread that wrote shared memory calls this before the barrier that precedes store_box or a product. */
DEVICE void publish_to_bulk_copies()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

DEVICE void store_box(const TensorMap &map, unsigned source, int c, int row)
{
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];\n"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(source), "r"(c), "r"(row)
                 : "memory");
}

/* To consecutive pixels from `first` on, through an im2col map of one axis. */
DEVICE void store_pixels(const TensorMap &map, unsigned source, int c, Window first)
{
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.im2col_no_offs.bulk_group [%0, {%2, %3, %4}], [%1];\n"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(source), "r"(c), "r"(first.x), "r"(first.n)
                 : "memory");
}

/* Until this thread's stores have read all of their shared memory. */
DEVICE void wait_for_store_reads()
{
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

/* Four 8 x 8 matrices of 16-bit units, transposed. Lane l gives the address of row l % 8 of matrix l / 8. */
DEVICE void store_transposed(unsigned row_address, const unsigned (&matrices)[4])
{
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row_address),
                 "r"(matrices[0]), "r"(matrices[1]), "r"(matrices[2]), "r"(matrices[3])
                 : "memory");
}

DEVICE void load_transposed(unsigned row_address, unsigned (&matrices)[4])
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                 : "r"(row_address)
                 : "memory");
}

constexpr bool HAS_ASYNC_STORES = __CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ > 0;

/* Writes 16 bytes to block `rank`, and counts them on its barrier. Without async stores, the caller counts them. */
DEVICE void send_to_block(int rank, unsigned target, uint4 words, unsigned barrier)
{
    if constexpr (!HAS_ASYNC_STORES)
        asm volatile("st.shared::cluster.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(in_block(target, rank)), "r"(words.x),
                     "r"(words.y), "r"(words.z), "r"(words.w)
                     : "memory");
    else
        asm volatile(
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
                in_block(target, rank)),
            "r"(in_block(barrier, rank)), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
            : "memory");
}

DEVICE void publish_to_cluster()
{
    asm volatile("fence.acq_rel.cluster;" ::: "memory");
}

DEVICE void count_in_block(int rank, int bytes, unsigned barrier)
{
    asm volatile("mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%0], %1;" ::"r"(in_block(barrier, rank)),
                 "r"(bytes)
                 : "memory");
}
