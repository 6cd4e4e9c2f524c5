# Files written over vec.h. Each is compiled for every instruction set of simd_flags.
kernel_sources = []
# Those for avx2 and avx512 only.
x86_sources = []
# Those that use vi_dot, which are also compiled for the extension that makes it one instruction.
integer_sources = []
# Of these, those that are also compiled for AVX2's byte instruction, which is exact on weights of 7 bits.
int7_sources = []
# Those that are also compiled for AVX-512 BF16.
bf16_sources = []
# Those for AMX only.
amx_sources = []
# Builds beyond those: {'suffix': {'sources': [...], 'flags': [...]}}.
extension_builds = {}

foreach folder : ['simd', 'epilogue', 'gemm', 'outliers', 'direct', 'im2col', 'winograd', 'strassen', 'fft', 'auto', 'peak']
  subdir(folder)
endforeach

if host_machine.cpu_family() == 'x86_64'
  extension_builds += {'int7': {'sources': int7_sources, 'flags': simd_flags['avx2'] + '-DCB_SIMD_INT7'}}
  extension_builds += {'bf16': {'sources': bf16_sources, 'flags': bf16_flags}}
endif
