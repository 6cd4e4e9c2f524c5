library_sources += files('candidates.c', 'race.c', 'tuning.c', 'tuning_line.c')
