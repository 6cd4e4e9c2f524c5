library_sources += files('disk_cache.c', 'model.c', 'parallel.c', 'target.c', 'team.c')
