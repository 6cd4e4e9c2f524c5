library_sources += files('race.c')
