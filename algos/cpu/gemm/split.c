#include "algos/cpu/gemm/split.h"

#include "algos/machine/model.h"
#include <float.h>
#include <math.h>
#include <string.h>

enum { LANES = 16, MOST_WIDTH = 2 * LANES };

const cb_strip_kernel *cb_split_kernel(const cb_request *request)
{
    const cb_settings *settings = &request->settings;
    const bool is_allowed = !cb_setting_is(settings, "math", "f32") &&
                            (!cb_setting(settings, "products") || cb_setting_is(settings, "products", "split"));
    if (!is_allowed || request->target.isa != CB_ISA_AMX || cb_dtype_is_integer(request->problem.dtype))
        return NULL;
#if defined(__x86_64__)
    return &cb_strip_split;
#else
    return NULL;
#endif
}

int64_t cb_split_chunks(int64_t words)
{
    static const int64_t best_first[] = {4, 3, 5, 6, 2, CB_SPLIT_MOST_STEPS, 1}; /* four steps of src fill half of L1 */
    const int64_t steps = words / CB_SPLIT_STEP_WORDS, *each = best_first;
    while (steps % *each)
        each++;
    return steps / *each;
}

/* Brings each channel's largest weight near 1, as far as what undoes that and src's scale stays a normal float. */
static void scale_channels(const float *plain, int64_t width, int64_t words, float *scaled, float *undoes_scale)
{
    float largest[MOST_WIDTH] = {0}, scales[MOST_WIDTH];
    for (int64_t word = 0; word < words; word++)
        for (int64_t c = 0; c < width; c++)
            largest[c] = fabsf(plain[word * width + c]) > largest[c] ? fabsf(plain[word * width + c]) : largest[c];
    for (int64_t c = 0; c < width; c++) {
        const int exponent = (int)cb_clamp(ilogbf(largest[c]), FLT_MIN_EXP + CB_SPLIT_SRC_EXPONENT, -FLT_MIN_EXP);
        scales[c] = ldexpf(1, -exponent);
        undoes_scale[c] = ldexpf(1, exponent - CB_SPLIT_SRC_EXPONENT);
    }
    for (int64_t word = 0; word < words; word++)
        for (int64_t c = 0; c < width; c++)
            scaled[word * width + c] = plain[word * width + c] * scales[c];
}

/* Takes the nearest bf16 from `rest`, and returns it as the bits of an f32. */
static uint32_t take_part(float *rest)
{
    uint32_t bits = 0;
    float part = 0;
    memcpy(&bits, rest, sizeof bits);
    bits = (bits + 0x8000U) & 0xffff0000U;
    memcpy(&part, &bits, sizeof part);
    *rest -= part;
    return bits;
}

void cb_split_panel(const float *plain, int vectors, int64_t words, float *to)
{
    const int64_t width = vectors * LANES;
    float scaled[CB_SPLIT_MOST_STEPS * CB_SPLIT_STEP_WORDS * MOST_WIDTH] = {0}, undoes_scale[MOST_WIDTH];
    scale_channels(plain, width, words, scaled, undoes_scale);
    for (float *step = scaled; step < scaled + words * width; step += CB_SPLIT_STEP_WORDS * width) {
        for (int tile = 0; tile < CB_SPLIT_PARTS * vectors; tile++) {
            for (int row = 0; row < LANES; row++, to += LANES) {
                float *first = step + row * width + tile % vectors * LANES;
                uint32_t pairs[LANES];
                for (int c = 0; c < LANES; c++)
                    pairs[c] = take_part(first + c) >> 16 | take_part(first + LANES * width + c);
                memcpy(to, pairs, sizeof pairs);
            }
        }
    }
    memcpy(to, undoes_scale, width * sizeof(float));
}

double cb_split_strip_cycles(const cb_target *target, int64_t pixels, int64_t words, int64_t channels)
{
    const cb_model *m = target->model;
    const int64_t tiles = cb_div_up(pixels, LANES), steps = words / CB_SPLIT_STEP_WORDS;
    /* AMX takes up to four times as long beside a busy sibling thread, which a team on a virtual machine often has. */
    const double sharing = target->threads > 1 ? m->parts_team_factor : 1;
    /* A lone tile, of pixels or of channels, loads more for each product. */
    const double pairs = (double)tiles / 2 + 0.1 * (double)(tiles % 2);
    const double panels = fmax((double)cb_div_up(channels, LANES) / 2, 0.7);
    const double pair_cycles = sharing * ((double)steps * m->parts_step_cycles + m->parts_finish_cycles);
    return pairs * panels * pair_cycles + (double)(pixels * steps) * m->parts_src_cycles + m->parts_call_cycles +
           (double)(words * channels * CB_SPLIT_PARTS * 2) * m->parts_weight_byte_cycles;
}
