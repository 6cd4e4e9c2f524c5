library_sources += files('candidates.c', 'race.c', 'ranking.c', 'tuning.c', 'tuning_line.c', 'wrapper.c')
