library_sources += files('blocking.c', 'dense.c', 'dense_run.c', 'direct.c', 'planar.c', 'slide.c', 'window.c')
kernel_sources += files('planar_tiles.c', 'slide_rows.c')
