bench_sources += files('supervisor.c', 'watch.c', 'worker.c')
