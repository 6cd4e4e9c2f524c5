egl = dependency('egl', required: get_option('gles'))
glesv2 = dependency('glesv2', required: get_option('gles'))
if egl.found() and glesv2.found()
  gles_kernels = custom_target('gles_kernels',
    input: [portable_sizes, 'dialect.comp', portable_kernels],
    output: 'gles_kernels.c',
    command: embed + ['cb_gpu_sources', '@INPUT@'],
  )
  modules += {'gles': {
    'sources': [files('context.c', 'direct.c', 'kernel.c', 'memory.c'), portable_sources, gles_kernels],
    'dependencies': [egl, glesv2, dependency('threads')],
    'link_args': portable_link_args,
  }}
endif
