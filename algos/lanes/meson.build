library_sources += files('lanes.c', 'scheme.c', 'tables.c')
kernel_sources += files('halves.c', 'real.c')
bf16_sources += files('halves.c')
dot_sources += files('integer.c')
