opencl = dependency('OpenCL', required: get_option('opencl'))
if opencl.found()
  opencl_kernels = custom_target('opencl_kernels',
    input: [portable_sizes, 'dialect.cl', portable_kernels, 'gemm.cl'],
    output: 'opencl_kernels.c',
    command: embed + ['cb_gpu_sources', '@INPUT@'],
  )
  modules += {'opencl': {
    'sources': [files('context.c', 'direct.c', 'gemm.c', 'kernel.c', 'memory.c', 'module.c'), portable_sources, opencl_kernels],
    'dependencies': [opencl, dependency('threads')],
    'link_args': portable_link_args,
  }}
endif
