library_sources += files('outliers.c', 'repair.c', 'sample.c')
