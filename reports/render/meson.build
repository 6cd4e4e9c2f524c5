bench_sources += files(
  'benchmark_json.c', 'comparison_table.c', 'grid.c', 'heading.c', 'progress.c', 'table.c', 'text.c',
)
