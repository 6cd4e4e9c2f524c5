bench_sources += files('output.c')
foreach folder : ['record', 'render', 'store']
  subdir(folder)
endforeach
