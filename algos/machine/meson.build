library_sources += files('disk_cache.c', 'parallel.c', 'target.c', 'team.c')
