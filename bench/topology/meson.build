bench_sources += files('limits.c', 'location.c', 'machine.c', 'placement.c')
