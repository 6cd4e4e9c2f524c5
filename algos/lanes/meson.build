library_sources += files('lanes.c', 'scheme.c', 'tables.c')
kernel_sources += files('real.c')
dot_sources += files('integer.c')
