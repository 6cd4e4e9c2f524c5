# Files written over vec.h. Each is compiled for every instruction set below.
kernel_sources = files('finish.c', 'peak_loops.c', 'strip_f32.c', 'widen.c')
# Those for avx2 and avx512 only.
x86_sources = []
# Those that use vi_dot, which are also compiled for the extension that makes it one instruction.
dot_sources = []
dot_flags = {}
# Those that are also compiled for AVX-512 BF16.
bf16_sources = files('finish.c')
library_sources += files('cost.c', 'epilogue.c', 'panels.c', 'peak.c', 'repair.c', 'watch.c', 'words.c')

simd_flags = {'generic': []}
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mf16c', '-mtune=haswell']
  simd_flags += {
    'avx2': avx2_flags + '-DCB_SIMD_AVX2',
    'avx512': avx2_flags + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-DCB_SIMD_AVX512'],
  }
  dot_flags += {'vnni': simd_flags['avx512'] + '-mavx512vnni'}
elif host_machine.cpu_family() == 'aarch64'
  simd_flags += {'neon': ['-DCB_SIMD_NEON']}
  dot_flags += {'dotprod': simd_flags['neon'] + '-march=armv8.2-a+dotprod'}
endif

# Builds beyond those: {'suffix': {'sources': [...], 'flags': [...]}}.
extension_builds = {}
