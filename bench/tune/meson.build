bench_sources += files('search.c', 'tuner.c')
