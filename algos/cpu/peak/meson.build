library_sources += files('peak.c')
kernel_sources += files('peak_loops.c')
