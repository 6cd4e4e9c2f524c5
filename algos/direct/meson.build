library_sources += files('blocking.c', 'dense.c', 'direct.c', 'slide.c', 'window.c')
kernel_sources += files('slide_rows.c')
