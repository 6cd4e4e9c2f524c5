project('convbias', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
fs = import('fs')
embed = [find_program('python3'), files('scripts/embed.py'), '@OUTPUT@']  # then a symbol and '@INPUT@'
python = find_program('python3')
add_project_arguments('-D_GNU_SOURCE', '-DCB_VERSION="@0@"'.format(meson.project_version()), language: 'c')
add_project_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', language: 'c')
includes = include_directories('.', 'include')

libm = cc.find_library('m')
openmp = dependency('openmp', language: 'c')
jansson = dependency('jansson')
lister = ['sh', '-c', 'for f in $0; do [ ! -e "$f" ] || echo "$f"; done']

library_sources = files(run_command(lister, 'layouts/*.c algos/*.c algos/naive/*.c', check: true).stdout().split())
# A back end's folder adds {'name': {'sources': [...], 'dependencies': [...]}}, and may give 'c_args' and 'link_args'.
modules = {}
# For a back end whose libraries must be found ahead of the system's.
command_link_args = []
foreach folder : ['algos/simd', 'algos/direct', 'algos/lanes', 'algos/dot', 'algos/winograd', 'algos/strassen', 'algos/fft', 'algos/auto', 'algos/im2col', 'algos/onednn', 'algos/cuda', 'algos/cudnn', 'algos/portable', 'algos/opencl', 'algos/gles']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

kernel_builds = extension_builds
foreach isa, flags : simd_flags
  kernel_builds += {isa: {'sources': kernel_sources + dot_sources + (isa.startswith('avx') ? x86_sources : []), 'flags': flags}}
endforeach
foreach extension, flags : dot_flags
  kernel_builds += {extension: {'sources': dot_sources, 'flags': flags}}
endforeach
# With its default regions, GCC's allocator shuffles and spills the sums of a full register tile between loops.
kernel_flags = ['-ffp-contract=fast'] + cc.get_supported_arguments('-fira-region=one', '-frename-registers')
kernel_libraries = []
foreach suffix, kernels : kernel_builds
  kernel_libraries += static_library('kernels-' + suffix, kernels['sources'],
    c_args: kernels['flags'] + kernel_flags + ['-DCB_SIMD=' + suffix],
    include_directories: includes,
    pic: true,
  )
endforeach

libconvbias = shared_library('convbias', library_sources,
  include_directories: includes,
  dependencies: [libm, openmp, jansson, cc.find_library('dl')],
  link_whole: kernel_libraries,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'include/convbias.map',
  link_depends: 'include/convbias.map',
  version: meson.project_version(),
  install: true,
)
convbias = declare_dependency(include_directories: includes, link_with: libconvbias, dependencies: [libm, openmp])
install_subdir('include/convbias', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'convbias',
  description: 'Convolution kernels with fused bias and activation',
  libraries: ['-L${libdir}', '-lconvbias', '-Wl,-rpath,${libdir}'],
)

# Modules lie beside the library, built or installed, which is where the registry looks.
built_modules = []
foreach name, module : modules
  built_modules += shared_module('convbias-' + name,
    kwargs: module + {'dependencies': module['dependencies'] + [convbias]},
    override_options: ['b_lundef=' + (get_option('b_sanitize') == 'none').to_string()],
    install: true,
    install_rpath: '$ORIGIN',
  )
endforeach

if get_option('bench')
  bench_sources = files(run_command(lister, 'reports/*.c bench/*.c bench/*.cc bench/cases/*.c bench/measure/*.c bench/measure/*.cc bench/check/*.c bench/contrast/*.c bench/tune/*.c bench/topology/*.c bench/worker/*.c', check: true).stdout().split())
  bench_dependencies = [convbias, jansson, dependency('hwloc'), dependency('benchmark'), cc.find_library('csv')]
  foreach folder : ['bench/suites', 'scripts']
    if fs.exists(folder / 'meson.build')
      subdir(folder)
    endif
  endforeach
  bench = declare_dependency(
    link_with: static_library('bench', bench_sources, dependencies: bench_dependencies),
    dependencies: bench_dependencies,
  )
  if fs.exists('bench/cli/main.c')
  bench_convbias = executable('bench_convbias', files(run_command(lister, 'bench/cli/*.c', check: true).stdout().split()),
    dependencies: bench,
    link_args: command_link_args,
    install: true,
    install_rpath: '$ORIGIN/..' / get_option('libdir'),
  )
  alias_target('command', bench_convbias, built_modules)
  subdir('docs')
  endif
endif

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found() and get_option('bench')
  foreach path : run_command(lister, 'tests/*/test_*.c tests/*/*/test_*.c', check: true).stdout().split()
    name = path.substring(6, -2).underscorify()
    support = files(run_command(lister, 'tests/support/*.c', check: true).stdout().split())
    test(name, executable(name, path, support, dependencies: [bench, cmocka], link_args: command_link_args),
      workdir: meson.project_source_root(), timeout: 600)
  endforeach
  foreach path : run_command(lister, 'tests/*/meson.build tests/*/*/meson.build', check: true).stdout().split()
    subdir(fs.parent(path))
  endforeach
endif
