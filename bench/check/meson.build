bench_sources += files('data.c', 'errors.c', 'explore.c', 'oracle.c', 'random.c', 'sample.c', 'scramble.c', 'simplify.c', 'spots.c')
