bench_sources += files('search.c')
