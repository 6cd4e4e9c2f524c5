library_sources += files('unit.c')
kernel_sources += files('copy.c')
dot_sources += files('strip_integer.c')

if host_machine.cpu_family() == 'x86_64'
  library_sources += files('amx.c', 'amx_scheme.c')
  bf16_flags = dot_flags['vnni'] + '-mavx512bf16'
  extension_builds += {
    'bf16': {'sources': bf16_sources + pair_sources + files('strip_bf16.c'), 'flags': bf16_flags},
    's16': {'sources': files('strip_s16.c'), 'flags': dot_flags['vnni']},
    'amx': {'sources': files('amx_tiles.c'), 'flags': bf16_flags + ['-mamx-tile', '-mamx-int8', '-mamx-bf16']},
  }
elif host_machine.cpu_family() == 'aarch64'
  extension_builds += {
    'fp16': {'sources': files('strip_f16.c'), 'flags': simd_flags['neon'] + '-march=armv8.2-a+fp16'},
  }
endif
