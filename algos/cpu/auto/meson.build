library_sources += files('auto.c')
