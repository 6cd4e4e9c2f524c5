# Only the header is used here: blas.c loads the library, once it knows which kernels to ask for.
openblas = dependency('openblas', required: get_option('openblas'))
if openblas.found()
  kernel_sources += files('finish.c')
  modules += {'im2col': {
    'sources': files('blas.c', 'columns.c', 'im2col.c', 'phases.c', 'run.c'),
    'dependencies': [openblas.partial_dependency(compile_args: true, includes: true).as_system(), cc.find_library('dl')],
  }}
endif
