library_sources += files('blocking.c', 'dense.c', 'direct.c', 'window.c')
