bench_sources += files(
  'benchmark_json.c', 'columns.c', 'comparison.c', 'comparison_table.c', 'csv.c', 'file.c', 'grid.c', 'merge.c',
  'opening.c', 'output.c', 'progress.c', 'result.c', 'results_csv.c', 'resume.c', 'rows.c', 'comparison_times.c', 'gate.c', 'slowdown.c', 'statistics.c', 'table.c', 'text.c',
  'totals.c',
)
