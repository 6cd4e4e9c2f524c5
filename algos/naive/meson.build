library_sources += files('naive.c', 'reference.c')
