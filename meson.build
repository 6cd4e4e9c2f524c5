project('convbias', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
fs = import('fs')
python = find_program('python3')
embed = [python, files('scripts/build/embed.py'), '@OUTPUT@']  # then a symbol and '@INPUT@'
add_project_arguments('-D_GNU_SOURCE', '-DCB_VERSION="@0@"'.format(meson.project_version()), language: 'c')
add_project_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wswitch-enum', language: 'c')
includes = include_directories('.', 'include')

libm = cc.find_library('m')
openmp = dependency('openmp', language: 'c')
needs = {'Jansson': dependency('jansson', required: false)}
if get_option('bench')
  needs += {
    'hwloc': dependency('hwloc', required: false),
    'Google Benchmark': dependency('benchmark', required: false),
    'libcsv': cc.find_library('csv', has_headers: 'csv.h', required: false),
  }
endif
missing = []
foreach name, library : needs
  missing += library.found() ? [] : [name]
endforeach
if missing.length() > 0
  error('The build needs the headers of @0@. On Debian or Ubuntu, install them all, and the CPU peers, with\n\n  @1@\n'.format(
    ', '.join(missing),
    'sudo apt install g++ pkg-config libbenchmark-dev libcsv-dev libhwloc-dev libjansson-dev libdnnl-dev libopenblas-dev',
  ))
endif
jansson = needs['Jansson']

# In a wheel, all that is compiled lies in one folder, and pip writes a launcher for the command.
is_wheel = get_option('wheel')
if is_wheel
  wheel_python = import('python').find_installation()
  package_dir = wheel_python.get_install_dir(pure: true) / 'convbias'
else
  package_dir = get_option('bindir') / '../share/convbias/convbias'  # where the scripts look, from wherever they are
endif

# Folders list the sources. The targets are all here, so that they are built side by side, as they are installed.
library_sources = []
subdir('layouts')
subdir('algos')

kernel_builds = extension_builds
foreach isa, flags : simd_flags
  sources = kernel_sources + integer_sources + (isa.startswith('avx') ? x86_sources : [])
  kernel_builds += {isa: {'sources': sources, 'flags': flags}}
endforeach
foreach extension, flags : integer_flags
  kernel_builds += {extension: {'sources': integer_sources, 'flags': flags}}
endforeach
# With its default regions, GCC's allocator shuffles and spills the sums of a full register tile between loops.
kernel_flags = ['-ffp-contract=fast'] + cc.get_supported_arguments('-fira-region=one', '-frename-registers')
if get_option('b_sanitize').contains('address')  # unrolled tiles compile sooner without inline checks
  kernel_flags += cc.get_supported_arguments('--param=asan-instrumentation-with-call-threshold=0')
endif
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
  kwargs: is_wheel ? {'soversion': '0'} : {'version': meson.project_version()},  # a wheel holds no links
  install: true,
)
convbias = declare_dependency(include_directories: includes, link_with: libconvbias, dependencies: [libm, openmp])
install_subdir('include/convbias', install_dir: is_wheel ? package_dir / 'include' : get_option('includedir'))
if not is_wheel
  import('pkgconfig').generate(
    name: 'convbias',
    description: 'Convolution kernels with fused bias and activation',
    libraries: ['-L${libdir}', '-lconvbias', '-Wl,-rpath,${libdir}'],
  )
endif

# Modules lie beside the library, built or installed, which is where the registry looks.
built_modules = []
foreach name, module : modules
  built_modules += shared_module('convbias-' + name,
    kwargs: module + {'dependencies': module['dependencies'] + [convbias]},
    override_options: ['b_lundef=' + (get_option('b_sanitize') == 'none').to_string()],
    install: true,
    install_dir: get_option('libdir') / '.',  # meson-python takes the default folder to mean a Python extension
    install_rpath: '$ORIGIN',
  )
endforeach

if not get_option('bench')
  subdir_done()
endif

bench_sources = []
subdir('reports')
subdir('bench')
bench = declare_dependency(
  link_with: static_library('bench', bench_sources, dependencies: bench_dependencies),
  dependencies: bench_dependencies,
)
command = static_library('command', command_sources, dependencies: bench_dependencies)
# The same program, for Python to load.
built_modules += shared_library('convbias-bench',
  link_whole: command,
  dependencies: bench,
  link_args: command_link_args + ['-Wl,-Bsymbolic-functions'],
  install: true,
  install_rpath: '$ORIGIN',
)
bench_convbias = executable('bench_convbias',
  link_whole: command,
  dependencies: bench,
  link_args: command_link_args,
  install: true,
  install_dir: get_option(is_wheel ? 'libdir' : 'bindir'),
  install_rpath: is_wheel ? '$ORIGIN' : '$ORIGIN/..' / get_option('libdir'),
)
alias_target('command', bench_convbias, built_modules)
subdir('python')
executable('in_order', 'scripts/studies/in_order.c', dependencies: bench, link_args: command_link_args)
subdir('scripts')
if is_wheel
  subdir_done()
endif
subdir('docs')
executable('estimate', 'scripts/studies/estimate.c', dependencies: bench, link_args: command_link_args)
if 'cuda' in modules
  executable('cuda_model', 'scripts/studies/cuda_model.c', cuda_sources,
    dependencies: [bench, cuda_runtime],
    link_args: command_link_args,
  )
endif

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
  foreach name, sources : test_sources
    test(name, executable(name, sources, dependencies: [bench, cmocka], link_args: command_link_args),
      depends: built_modules,
      env: {'OMP_WAIT_POLICY': 'passive'},  # tests run side by side, and with more threads than cores
      workdir: meson.project_source_root(),
      timeout: 600,
    )
  endforeach
  if 'amx' in kernel_builds
    amx_model = static_library('amx-model', amx_model_sources,
      c_args: kernel_builds['amx']['flags'] + ['-DCB_SIMD=amx'],
      include_directories: includes,
    )
    foreach name, args : {'algos_test_kernels': ['direct on amx'], 'algos_cpu_test_narrow': [], 'algos_cpu_test_split': []}
      test(name + '_amx_model',
        executable(name + '_amx_model', test_sources[name],
          dependencies: [bench, cmocka],
          link_whole: amx_model,
          link_args: command_link_args,
        ),
        args: args,
        depends: built_modules,
        env: {'OMP_WAIT_POLICY': 'passive'},
        timeout: 600,
      )
    endforeach
  endif
endif
