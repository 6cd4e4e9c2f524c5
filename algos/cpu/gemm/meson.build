library_sources += files(
  'cost.c', 'crossed.c', 'multiplier.c', 'panels.c', 'phases.c', 'shares.c', 'split.c', 'stage.c', 'window.c',
)
kernel_sources += files('copy.c', 'strip_f32.c', 'widen.c')
x86_sources += files('strip_crossed.c')
integer_sources += files('strip_integer.c')
int7_sources += files('strip_integer.c')
bf16_sources += files('strip_bf16.c')
amx_sources += files('strip_split.c')

if host_machine.cpu_family() == 'x86_64'
  extension_builds += {'s16': {'sources': files('strip_s16.c'), 'flags': integer_flags['vnni']}}
elif host_machine.cpu_family() == 'aarch64'
  extension_builds += {'fp16': {'sources': files('strip_f16.c'), 'flags': simd_flags['neon'] + '-march=armv8.2-a+fp16'}}
endif
