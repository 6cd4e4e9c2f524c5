/* The AMX kernels on a software model of the tile instructions. Linked into the kernel tests, they replace the
 * library's, so that any CPU with AVX-512 BF16 tests them. It aborts where the real hardware would fault: on
 * shapes that do not fit each other. */
#include "algos/cpu/direct/amx/amx.h"
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 16, MOST_ROW_BYTES = 64, ROW_BYTES_AT = 16, ROWS_AT = 48 /* in a configuration */ };

typedef struct {
    _Alignas(MOST_ROW_BYTES) char data[MOST_ROWS][MOST_ROW_BYTES];
    int rows, row_bytes;
} model_tile;

static _Thread_local model_tile model_tiles[8];

static void model_configure(const uint8_t *config)
{
    for (size_t i = 0; i < CB_COUNT(model_tiles); i++)
        model_tiles[i] = (model_tile){.rows = config[ROWS_AT + i], .row_bytes = config[ROW_BYTES_AT + 2 * i]};
}

static model_tile *configured(int tile)
{
    model_tile *t = &model_tiles[tile];
    if (!t->rows || t->rows > MOST_ROWS || !t->row_bytes || t->row_bytes > MOST_ROW_BYTES)
        abort();
    return t;
}

static void model_load(model_tile *t, const char *from, int64_t stride_bytes)
{
    for (int row = 0; row < t->rows; row++)
        memcpy(t->data[row], from + row * stride_bytes, t->row_bytes);
}

/* Its hint is for the caches alone. */
static void model_stream_load(model_tile *t, const char *from, int64_t stride_bytes)
{
    model_load(t, from, stride_bytes);
}

static void model_store(const model_tile *t, char *to, int64_t stride_bytes)
{
    for (int row = 0; row < t->rows; row++)
        memcpy(to + row * stride_bytes, t->data[row], t->row_bytes);
}

static __m512i add_products(cb_dtype dtype, __m512i sums, __m512i pixel, __m512i weights)
{
    if (dtype == CB_U8)
        return _mm512_dpbusd_epi32(sums, pixel, weights);
    const __m512i offset = _mm512_set1_epi8(-128);
    return _mm512_sub_epi32(_mm512_dpbusd_epi32(sums, pixel ^ offset, weights),
                            _mm512_dpbusd_epi32(_mm512_setzero_si512(), offset, weights));
}

/* As Intel's manual has it: the even and the odd products are summed apart, from zero, and only then added. */
static __m512i add_bf16_row(__m512i sums, const char *pixel, const model_tile *weights)
{
    __m512 halves[2] = {_mm512_setzero_ps(), _mm512_setzero_ps()};
    for (int word = 0; word < weights->rows; word++) {
        for (int half = 0; half < 2; half++) {
            const __m512i mask = _mm512_set1_epi32(half ? -0x10000 : 0xffff);
            const __m512i inputs = _mm512_broadcastd_epi32(_mm_loadu_si32(pixel + 4 * word)) & mask;
            const __m512i factors = _mm512_load_si512(weights->data[word]) & mask;
            halves[half] = _mm512_dpbf16_ps(halves[half], (__m512bh)inputs, (__m512bh)factors);
        }
    }
    return (__m512i)((__m512)sums + (halves[0] + halves[1]));
}

static void model_multiply(cb_dtype dtype, model_tile *sums, const model_tile *pixels, const model_tile *weights)
{
    if (sums->rows != pixels->rows || sums->row_bytes != weights->row_bytes || pixels->row_bytes != 4 * weights->rows)
        abort();
    for (int row = 0; row < sums->rows; row++) {
        __m512i sum = _mm512_load_si512(sums->data[row]);
        if (dtype == CB_BF16)
            sum = add_bf16_row(sum, pixels->data[row], weights);
        for (int word = 0; word < weights->rows && dtype != CB_BF16; word++)
            sum = add_products(dtype, sum, _mm512_broadcastd_epi32(_mm_loadu_si32(pixels->data[row] + 4 * word)),
                               _mm512_load_si512(weights->data[word]));
        _mm512_store_si512(sums->data[row], sum);
    }
}

#undef _tile_loadd
#undef _tile_stream_loadd
#undef _tile_stored
#undef _tile_zero
#undef _tile_dpbf16ps
#undef _tile_dpbssd
#undef _tile_dpbusd

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-suspicious-include): the kernel's source is the subject
#define _tile_loadconfig(config) model_configure((const uint8_t *)(config))
#define _tile_release() memset(model_tiles, 0, sizeof model_tiles)
#define _tile_loadd(tile, from, stride) model_load(configured(tile), (const char *)(from), stride)
#define _tile_stream_loadd(tile, from, stride) model_stream_load(configured(tile), (const char *)(from), stride)
#define _tile_stored(tile, to, stride) model_store(configured(tile), (char *)(to), stride)
#define _tile_zero(tile) memset(configured(tile)->data, 0, sizeof model_tiles->data)
#define _tile_dpbf16ps(sums, a, b) model_multiply(CB_BF16, configured(sums), configured(a), configured(b))
#define _tile_dpbssd(sums, a, b) model_multiply(CB_S8, configured(sums), configured(a), configured(b))
#define _tile_dpbusd(sums, a, b) model_multiply(CB_U8, configured(sums), configured(a), configured(b))

#include "algos/cpu/direct/amx/tiles.c"
#include "algos/cpu/gemm/strip_split.c"
// NOLINTEND(bugprone-reserved-identifier, bugprone-suspicious-include)

__attribute__((constructor, target("no-avx"))) static void skip_on_other_cpus(void)
{
    enum { SKIPPED = 77 };
    if (cb_cpu_has(CB_AVX512_BF16))
        return;
    puts("The model of AMX needs AVX-512 BF16");
    exit(SKIPPED);
}

bool cb_isa_runs_here(cb_isa isa)
{
    return isa != CB_ISA_NEON;
}

bool cb_amx_is_granted(void)
{
    return true;
}
