library_sources += files('fft.c')
kernel_sources += files('transform.c')
