# Kernels are compiled at run time, so the build needs the toolkit's headers and NVRTC, and neither nvcc nor a driver.
cuda_wanted = get_option('cuda').allowed() or get_option('cudnn').allowed()
cuda_prefix = get_option('nvidia_prefix')
cuda_library_folders = [cuda_prefix / 'lib64', cuda_prefix / 'lib']
cuda_headers = declare_dependency(compile_args: '-isystem' + cuda_prefix / 'include')
nvrtc = dependency('', required: false)
if cuda_wanted
  nvrtc = cc.find_library('nvrtc',
    dirs: cuda_library_folders,
    has_headers: ['cuda.h', 'nvrtc.h'],
    header_dependencies: cuda_headers,
    required: get_option('cuda').enabled() or get_option('cudnn').enabled(),
  )
endif
if not nvrtc.found()
  subdir_done()
endif

cuda_kernel_files = run_command(lister, 'runtime/operands.h winograd/points.h */*.cu */*.cuh ../cudnn/*.cu', check: true).stdout().split()
cuda_kernel_names = []
foreach file : cuda_kernel_files
  cuda_kernel_names += '"@0@"'.format(('algos/cuda' / file).replace('cuda/../', ''))
endforeach

# The cuda and cudnn modules each hold a copy of the runtime, so that either loads without the other.
cuda_runtime_needs = [nvrtc, cuda_headers, dependency('threads'), cc.find_library('dl')]
cuda_runtime = declare_dependency(
  link_with: static_library('cuda_runtime',
    files(run_command(lister, 'runtime/*.c', check: true).stdout().split()),
    custom_target(input: cuda_kernel_files, output: 'cuda_sources.c', command: embed + ['cb_cuda_sources', '@INPUT@']),
    c_args: '-DCB_CUDA_SOURCE_NAMES=' + ','.join(cuda_kernel_names),
    include_directories: includes,
    dependencies: cuda_runtime_needs,
    gnu_symbol_visibility: 'hidden',
  ),
  link_args: '-Wl,-rpath,' + ':'.join(cuda_library_folders),
  dependencies: cuda_runtime_needs,
)

if get_option('cuda').allowed()
  modules += {'cuda': {
    'sources': files(run_command(lister, '*.c direct/*.c gemm/*.c winograd/*.c auto/*.c', check: true).stdout().split()),
    'dependencies': [cuda_runtime],
  }}
endif
