library_sources += files('blocking.c', 'columns.c', 'dense.c', 'dense_run.c', 'direct.c', 'merged_phases.c', 'packs.c',
  'planar.c', 'slide.c')
kernel_sources += files('columns_tiles.c', 'packs_tiles.c', 'planar_tiles.c', 'slide_rows.c')
subdir('lanes')
if host_machine.cpu_family() == 'x86_64'
  library_sources += files('rows.c')
  x86_sources += files('rows_tiles.c')
  subdir('amx')
endif
