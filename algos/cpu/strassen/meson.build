library_sources += files('strassen.c', 'scheme.c')
kernel_sources += files('sums.c')
