/* Implicit GEMM: rows are output pixels, columns are a group's output channels, and the windows of src are gathered
 * as they are loaded. A work-group computes BLOCK_M x BLOCK_N outputs, and each of its items TILE_M x TILE_N.
 * Slices of BLOCK_K products pass through local memory, and the next is fetched while this one is multiplied. */

#define ITEMS_M (BLOCK_M / TILE_M)
#define ITEMS_N (BLOCK_N / TILE_N)
#define TILE_PACKS (TILE_N / 4)
#define SLICE_STEPS (BLOCK_K / 4)

/* Neighbouring items share their pixels, and every other one its channels: local memory serves such pairs at once. */
#define PAIR (ITEMS_N > 1 ? 2 : 1)

/* A slice of lhs is fetched as [step][pixel] texels of four input channels, and one of rhs as [step][pack][lane] texels
 * of four output channels, both in rounds of one texel an item. */
#define LHS_TEXELS (SLICE_STEPS * BLOCK_M)
#define RHS_TEXELS (SLICE_STEPS * BLOCK_N)
#define LHS_ROUNDS ((LHS_TEXELS + GROUP_ITEMS - 1) / GROUP_ITEMS)
#define RHS_ROUNDS ((RHS_TEXELS + GROUP_ITEMS - 1) / GROUP_ITEMS)

typedef struct {
    int group, channel_block, first_pixel, first_pack; /* the pack counts within the group */
} block_origin;

real4 fetch_lhs(PARAMETERS, int group, int3 corner, int step)
{
#if POINTWISE
    const int pack = step;
    const int3 pixel = corner;
    const bool exists = step < s.steps;
#else
    const int pack = quotient(step, s.taps), tap = step - pack * s.taps.value;
    const int ky = quotient(tap, s.kw), kx = tap - ky * s.kw.value;
    const int3 pixel = corner + INT3(kx * s.dilation_w, ky * s.dilation_h, 0);
    const bool exists = step < s.steps && is_in_src(s, pixel);
#endif
    if (!exists)
        return 0;
    const real4 texel = LOAD_SRC(SRC_PLACE(pixel, group * s.group_src_packs + pack));
#if INTEGER
    return texel - s.src_zero_point;
#else
    return texel;
#endif
}

real4 fetch_rhs(PARAMETERS, block_origin origin, int step, uint texel)
{
#if RESHAPED
    return step < s.steps ? LOAD_WEIGHTS(origin.channel_block, step, texel) : 0;
#else
    const int pack = origin.first_pack + texel / 4, lane = texel % 4;
    const int src_pack = POINTWISE ? step : quotient(step, s.taps);
    const int ic = src_pack * 4 + lane, tap = step - src_pack * s.taps.value;
    real four[4];
    UNROLLED
    for (int i = 0; i < 4; i++) {
        const int oc = pack * 4 + i;
        four[i] = 0;
        if (oc < s.group_oc && ic < s.group_ic) {
            const int row = origin.group * s.group_oc + oc;
            four[i] = JOIN(load_one_, WEIGHTS_TYPE)(weights, (row * s.group_ic + ic) * s.taps.value + tap);
        }
    }
    return REAL4(four[0], four[1], four[2], four[3]);
#endif
}

void fetch_slice(PARAMETERS, block_origin origin, const int3 *corners, int first_step, real4 *lhs, real4 *rhs)
{
    UNROLLED
    for (int round = 0; round < LHS_ROUNDS; round++) {
        const uint i = LOCAL_ID + round * GROUP_ITEMS;
        lhs[round] = fetch_lhs(ARGUMENTS, origin.group, corners[round], first_step + i / BLOCK_M);
    }
    UNROLLED
    for (int round = 0; round < RHS_ROUNDS; round++) {
        const uint i = LOCAL_ID + round * GROUP_ITEMS;
        rhs[round] = fetch_rhs(ARGUMENTS, origin, first_step + i / BLOCK_N, i % BLOCK_N);
    }
}

/* Local memory holds lhs as [product][quad], where a quad is four pixels that lie RUN apart. Then neighbouring items
 * write different banks, read neighbouring quads, and store neighbouring texels of dst. */
#define QUADS (BLOCK_M / 4)
#define RUN (QUADS < 8 ? QUADS : 8)

uint pixel_of(uint quad, uint lane)
{
    return (quad / RUN * 4 + lane) * RUN + quad % RUN;
}

void share_slice(const real4 *fetched_lhs, const real4 *fetched_rhs, local real4 *lhs, local real4 *rhs)
{
    UNROLLED
    for (int round = 0; round < LHS_ROUNDS; round++) {
        const uint i = LOCAL_ID + round * GROUP_ITEMS, pixel = i % BLOCK_M;
        const uint quad = pixel / (4 * RUN) * RUN + pixel % RUN, lane = pixel / RUN % 4;
        if (i < LHS_TEXELS) {
            local real *to = (local real *)&lhs[i / BLOCK_M * 4 * QUADS + quad] + lane;
            const real4 texel = fetched_lhs[round];
            to[0] = texel.x, to[BLOCK_M] = texel.y, to[2 * BLOCK_M] = texel.z, to[3 * BLOCK_M] = texel.w;
        }
    }
    UNROLLED
    for (int round = 0; round < RHS_ROUNDS; round++) {
        if (LOCAL_ID + round * GROUP_ITEMS < RHS_TEXELS)
            rhs[LOCAL_ID + round * GROUP_ITEMS] = fetched_rhs[round];
    }
}

/* An item's quads lie ITEMS_M apart and its packs ITEMS_N. One outer product at a time lets a compiler keep the
 * operands of a multiply-add in different register banks. */
void multiply_slice(local const real4 *lhs, local const real4 *rhs, real4 *sums)
{
    UNROLLED
    for (int k = 0; k < BLOCK_K; k++) {
        UNROLLED
        for (int p = 0; p < TILE_M; p++) {
            const real4 quad = lhs[k * QUADS + p / 4 * ITEMS_M];
            const real input = p % 4 == 0 ? quad.x : p % 4 == 1 ? quad.y : p % 4 == 2 ? quad.z : quad.w;
            UNROLLED
            for (int v = 0; v < TILE_PACKS; v++)
                sums[v * TILE_M + p] += input * rhs[k / 4 * BLOCK_N + v * ITEMS_N * 4 + k % 4];
        }
    }
}

#if INTEGER
int4 finish(PARAMETERS, int3 pixel, int pack, int4 sums)
{
#if FULL_BIAS
    sums += LOAD_BIAS(DST_INDEX(pixel, pack));
#endif
    const int4 addend = HAS_Z ? LOAD_Z(DST_PLACE(pixel, pack)) - s.dst_zero_point : 0;
#if !REQUANTISES
#ifdef ACT_relu
    return Z_AFTER ? add_sat(max(sums, 0), addend) : max(add_sat(sums, addend), 0);
#else
    return add_sat(sums, addend);
#endif
#else
    const float4 sum = convert_float4(sums) * scales[pack], real_z = convert_float4(addend) * s.dst_scale;
    const float4 value = Z_AFTER ? activate(s, sum) + real_z : activate(s, sum + real_z);
    const float4 steps = rint(value / s.dst_scale) + (float)s.dst_zero_point;
    return convert_int4(JOIN(JOIN(convert_, DST_TYPE), 4_sat)(steps));
#endif
}
#endif

void store_tile(PARAMETERS, block_origin origin, int first_quad, int first_pack, const real4 *sums)
{
    UNROLLED
    for (int p = 0; p < TILE_M; p++) {
        const int index = origin.first_pixel + pixel_of(first_quad + p / 4 * ITEMS_M, p % 4);
        const int3 pixel = tile_position(s, index);
        UNROLLED
        for (int v = 0; v < TILE_PACKS; v++) {
            const int group_pack = first_pack + v * ITEMS_N, pack = origin.group * s.group_dst_packs + group_pack;
            if (index < s.pixel_tiles && group_pack < s.group_dst_packs)
                STORE_DST(DST_PLACE(pixel, pack), finish(ARGUMENTS, pixel, pack, sums[v * TILE_M + p]));
        }
    }
}

KERNEL
{
    /* Two of each, so that one barrier a slice is enough. */
    local real4 lhs[2][LHS_TEXELS], rhs[2][RHS_TEXELS];

    const int pixel_block = quotient(GROUP_ID, s.channel_blocks);
    const int channel_block = GROUP_ID - pixel_block * s.channel_blocks.value;
    const int group = quotient(channel_block, s.group_tiles);
    const block_origin origin = {group, channel_block, pixel_block * BLOCK_M,
                                 (channel_block - group * s.group_tiles.value) * (BLOCK_N / 4)};
    const int item_quad = LOCAL_ID / PAIR % ITEMS_M, item_pack = LOCAL_ID / (PAIR * ITEMS_M) * PAIR + LOCAL_ID % PAIR;

    int3 corners[LHS_ROUNDS];
    UNROLLED
    for (int round = 0; round < LHS_ROUNDS; round++)
        corners[round] =
            first_tap(s, tile_position(s, origin.first_pixel + (LOCAL_ID + round * GROUP_ITEMS) % BLOCK_M));

    const int first_pack = origin.first_pack + item_pack;
    real4 sums[TILE_PACKS * TILE_M], next_lhs[LHS_ROUNDS], next_rhs[RHS_ROUNDS];
    UNROLLED
    for (int i = 0; i < TILE_PACKS * TILE_M; i++)
        sums[i] = starting_sums(ARGUMENTS, group * s.group_dst_packs + first_pack + i / TILE_M * ITEMS_N);

    fetch_slice(ARGUMENTS, origin, corners, 0, next_lhs, next_rhs);
    ROLLED
    for (int step = 0, side = 0; step < s.steps; step += SLICE_STEPS, side ^= 1) {
        share_slice(next_lhs, next_rhs, lhs[side], rhs[side]);
        fetch_slice(ARGUMENTS, origin, corners, step + SLICE_STEPS, next_lhs, next_rhs);
        BARRIER; /* after the fetch, or compilers save registers by putting that off until it is needed */
        multiply_slice(lhs[side] + item_quad, rhs[side] + item_pack * 4, sums);
    }
    store_tile(ARGUMENTS, origin, item_quad, first_pack, sums);
}
