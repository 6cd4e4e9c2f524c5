cudnn = dependency('', required: false)
if nvrtc.found()
  cudnn = cc.find_library('cudnn',
    dirs: cuda_library_folders,
    has_headers: 'cudnn_graph.h',  # since cuDNN 9
    header_dependencies: cuda_headers,
    required: get_option('cudnn'),
  )
endif

if cudnn.found()
  modules += {'cudnn': {
    'sources': files('backend.c', 'call.c', 'cudnn.c', 'engines.c', 'graph.c', 'route.c', 'search.c', 'setup.c'),
    'dependencies': [cuda_runtime, cudnn],
  }}
endif
