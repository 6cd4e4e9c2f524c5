bench_sources += files(
  'arena.c', 'cache.c', 'conversion.c', 'entrant.c', 'gbench.cc', 'roofline.c', 'rounds.c', 'sampling.c',
  'shuffle.c', 'statistics.c', 'trial.c',
)
