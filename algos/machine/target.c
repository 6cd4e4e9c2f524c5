#include "algos/machine/target.h"

#include "algos/machine/model.h"
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

const char *const cb_isa_names[] = {"generic", "neon", "avx2", "avx512", "amx", NULL};

static const char *const feature_names[CB_FEATURE_COUNT] = {
    [CB_AVX2] = "avx2",
    [CB_AVX_VNNI] = "avx-vnni",
    [CB_AVX512] = "avx512",
    [CB_AVX512_VNNI] = "avx512-vnni",
    [CB_AVX512_BF16] = "avx512-bf16",
    [CB_AMX] = "amx",
    [CB_NEON] = "neon",
    [CB_NEON_DOT] = "dotprod",
    [CB_NEON_FP16] = "fp16",
    [CB_NEON_I8MM] = "i8mm",
    [CB_SVE2] = "sve2",
    [CB_SME2] = "sme2",
};

static bool features[CB_FEATURE_COUNT];
static char features_text[CB_FEATURE_COUNT * 16], cpu_id[48] = "unknown";

static inline bool bit(uint64_t word, int index)
{
    return word >> index & 1;
}

#if defined(__x86_64__)
static void detect_features(void)
{
    enum { ARCH_GET_XCOMP_SUPP = 0x1021, TILE_DATA_STATE = 18 };
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    uint64_t kernel_states = 0;
    __builtin_cpu_init();
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    features[CB_AVX2] = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (ecx & bit_F16C);
    features[CB_AVX512] = features[CB_AVX2] && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq");
    features[CB_AVX512_VNNI] = features[CB_AVX512] && __builtin_cpu_supports("avx512vnni");
    features[CB_AVX512_BF16] = features[CB_AVX512_VNNI] && __builtin_cpu_supports("avx512bf16");
    features[CB_AVX_VNNI] = features[CB_AVX2] && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && bit(eax, 4);
    features[CB_AMX] = features[CB_AVX512_BF16] && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && bit(edx, 22) &&
                       bit(edx, 24) && bit(edx, 25) && /* bf16, tile, int8 */
                       syscall(SYS_arch_prctl, ARCH_GET_XCOMP_SUPP, &kernel_states) == 0 &&
                       bit(kernel_states, TILE_DATA_STATE);
}

static void identify(void)
{
    unsigned vendor[3] = {0}, signature = 0, unused = 0;
    __get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    const unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    const unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    snprintf(cpu_id, sizeof cpu_id, "%.12s-%u-%u-%s", (const char *)vendor, family, model,
             cb_isa_names[cb_isa_capped(CB_ISA_AVX512)]);
}
#elif defined(__aarch64__)
/* The bits are those of Linux's asm/hwcap.h, whose older versions lack the last ones. */
static void detect_features(void)
{
    const uint64_t first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
    features[CB_NEON] = true;
    features[CB_NEON_FP16] = bit(first, 10);
    features[CB_NEON_DOT] = bit(first, 20);
    features[CB_SVE2] = bit(second, 1);
    features[CB_NEON_I8MM] = bit(second, 13);
    features[CB_SME2] = bit(second, 37);
}

static void identify(void)
{
    uint64_t midr = 0;
    if (bit(getauxval(AT_HWCAP), 11)) /* the kernel answers for this register */
        __asm__ volatile("mrs %0, midr_el1" : "=r"(midr));
    snprintf(cpu_id, sizeof cpu_id, "arm-%#x-%#x", (unsigned)(midr >> 24 & 0xff), (unsigned)(midr >> 4 & 0xfff));
}
#else
static void detect_features(void)
{
}

static void identify(void)
{
}
#endif

__attribute__((constructor)) static void describe_cpu(void)
{
    detect_features();
    identify();
    for (int i = 0, length = 0; i < CB_FEATURE_COUNT; i++)
        if (features[i])
            length += snprintf(features_text + length, sizeof features_text - length, "%s%s", length ? " " : "",
                               feature_names[i]);
}

bool cb_cpu_has(cb_feature feature)
{
    return features[feature];
}

const char *cb_cpu_features(void)
{
    return features_text;
}

const char *cb_cpu_id(void)
{
    return cpu_id;
}

bool cb_isa_runs_here(cb_isa isa)
{
    static const cb_feature needs[] = {
        [CB_ISA_NEON] = CB_NEON, [CB_ISA_AVX2] = CB_AVX2, [CB_ISA_AVX512] = CB_AVX512, [CB_ISA_AMX] = CB_AMX};
    return isa == CB_ISA_GENERIC || features[needs[isa]];
}

bool cb_amx_is_granted(void)
{
#if defined(__x86_64__)
    enum { ARCH_REQ_XCOMP_PERM = 0x1023, TILE_DATA_STATE = 18 };
    return syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, TILE_DATA_STATE) == 0;
#else
    return false;
#endif
}

cb_isa cb_isa_capped(cb_isa ceiling)
{
    while (!cb_isa_runs_here(ceiling))
        ceiling--;
    return ceiling;
}

static int64_t cache_bytes(int name, int64_t when_unknown)
{
    const long bytes = sysconf(name);
    return bytes > 0 ? bytes : when_unknown;
}

cb_target cb_target_here(void)
{
    return (cb_target){
        .isa = cb_isa_capped(CB_ISA_AMX),
        .threads = 1,
        .l1_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
        .l2_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10),
        .l3_bytes = cache_bytes(_SC_LEVEL3_CACHE_SIZE, 4 << 20),
        .model = cb_model_for(cpu_id),
        .device = CB_DEFAULT_DEVICE,
    };
}
