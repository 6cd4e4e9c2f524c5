bench_sources += files('check.c', 'data.c', 'errors.c', 'explore.c', 'oracle.c', 'random.c', 'sample.c', 'scramble.c', 'spots.c')
