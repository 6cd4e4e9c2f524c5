# Kernels are compiled at run time, so the build needs only the toolkit's headers.
cuda_wanted = get_option('cuda').allowed() or get_option('cudnn').allowed()
cuda_prefix = get_option('nvidia_prefix')
cuda_library_folders = [cuda_prefix / 'lib64', cuda_prefix / 'lib']
cuda_header_folders = [cuda_prefix / 'include']
if is_wheel  # with PyTorch in the environment, pip needs no toolkit; only Triton has the crt/ that cuDNN includes
  packages = wheel_python.get_path('purelib')
  in_wheels = []
  foreach folder : ['cu13', 'cuda_runtime', 'cuda_nvrtc', 'cudnn']
    in_wheels += packages / 'nvidia' / folder / 'include'
  endforeach
  cuda_header_folders = in_wheels + cuda_header_folders + [packages / 'triton/backends/nvidia/include']
endif
cuda_header_args = []
foreach folder : cuda_header_folders
  cuda_header_args += '-isystem' + folder
endforeach
cuda_headers = declare_dependency(compile_args: cuda_header_args)
cuda_required = get_option('cuda').enabled() or get_option('cudnn').enabled()
has_cuda = cuda_wanted
foreach header : ['cuda.h', 'nvrtc.h']
  has_cuda = has_cuda and cc.has_header(header, dependencies: cuda_headers, required: cuda_required)
endforeach
if has_cuda
  cuda_version = cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>', dependencies: cuda_headers).to_int()
  if cuda_version < 12000  # tensor maps and sm_90a came with 12.0
    too_old = 'cuda.* and cudnn need CUDA 12.0 or later, and this toolkit is @0@.@1@; -Dnvidia_prefix=DIR names another'.format(
      cuda_version / 1000, cuda_version % 1000 / 10)
    if cuda_required
      error(too_old)
    endif
    warning('Leaving out the CUDA modules: ' + too_old)
    has_cuda = false
  endif
endif
if not has_cuda
  subdir_done()
endif

# Everything that a kernel includes is embedded too.
cuda_kernel_files = [
  'runtime/activation.cuh', 'runtime/operands.h',
  'runtime/ceilings.cu', 'runtime/convert.cu', 'runtime/epilogue.cuh', 'runtime/numbers.cuh', 'runtime/problem.cuh',
  'runtime/network.cu', 'runtime/timer.cu', 'runtime/warp.cuh', 'runtime/wgmma.cuh',
  'direct/fma.cu', 'direct/mma.cu', 'direct/phases.cuh', 'direct/sums.cuh', 'direct/tile.cuh', 'direct/toeplitz.cu',
  'gemm/fma.cuh', 'gemm/folding.cuh', 'gemm/gather.cu', 'gemm/gather_tile.cuh', 'gemm/hopper.cuh', 'gemm/mma.cuh',
  'gemm/correction.cuh', 'gemm/loudness.cuh', 'gemm/planes.cuh', 'gemm/repair.cu', 'gemm/transpose.cu',
  'gemm/pad.cu', 'gemm/wgmma.cu', 'gemm/wgmma_output.cuh', 'gemm/wgmma_tile.cuh',
  'gemm/wgmma_stage.cuh',
  'pairs/limit.h', 'pairs/notes.cuh', 'pairs/products.cu', 'pairs/selection.cu', 'pairs/transform.cuh',
  'winograd/points.h', 'winograd/transforms.cu',
  'plugin/renewal.cu',
  '../peers/cudnn/pass.cu',
]
cuda_kernel_names = []
foreach file : cuda_kernel_files
  cuda_kernel_names += '"@0@"'.format(('algos/cuda' / file).replace('cuda/../', ''))
endforeach

# The cuda and cudnn modules each hold a copy of the runtime, so that either loads without the other.
cuda_runtime_sources = files(
  'runtime/buffer.c', 'runtime/ceilings.c', 'runtime/compiler.c', 'runtime/design.c', 'runtime/device_plan.c',
  'runtime/driver.c', 'runtime/job.c', 'runtime/launch.c', 'runtime/conversion.c', 'runtime/tensor_map.c',
  'runtime/timer.c', 'runtime/clock.c', 'runtime/library.c', 'runtime/network.c', 'runtime/rates.c',
)
cuda_runtime_needs = [cuda_headers, dependency('threads'), cc.find_library('dl')]
cuda_runtime = declare_dependency(
  link_with: static_library('cuda_runtime',
    cuda_runtime_sources,
    custom_target(input: cuda_kernel_files, output: 'cuda_sources.c', command: embed + ['cb_cuda_sources', '@INPUT@']),
    c_args: [
      '-DCB_CUDA_SOURCE_NAMES=' + ','.join(cuda_kernel_names),
      '-DCB_CUDA_LIBRARY_FOLDERS="@0@"'.format(':'.join(cuda_library_folders)),
    ],
    include_directories: includes,
    dependencies: cuda_runtime_needs,
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: cuda_runtime_needs,
)

cuda_sources = files(
  'module.c',
  'direct/direct.c', 'direct/fma.c', 'direct/mma.c', 'direct/phases.c', 'direct/search.c', 'direct/tile.c',
  'direct/toeplitz.c',
  'gemm/cost.c', 'gemm/folding.c', 'gemm/gather.c', 'gemm/gemm.c', 'gemm/parts.c', 'gemm/tiling.c',
  'gemm/correction.c', 'gemm/wgmma.c', 'gemm/wgmma_layout.c',
  'pairs/filter.c', 'pairs/pairs.c', 'pairs/scheme.c',
  'winograd/winograd.c',
  'auto/auto.c',
  'plugin/guest.c', 'plugin/rehearsal.c',
)
if get_option('cuda').allowed()
  modules += {'cuda': {'sources': cuda_sources, 'dependencies': [cuda_runtime]}}
endif
