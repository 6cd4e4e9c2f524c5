library_sources += files('strassen.c', 'scheme.c', 'view.c')
kernel_sources += files('sums.c')
