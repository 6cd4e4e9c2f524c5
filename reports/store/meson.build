bench_sources += files('columns.c', 'csv.c', 'file.c', 'results_csv.c', 'resume.c')
