library_sources += files(
  'api.c', 'cache.c', 'candidates.c', 'options.c', 'parallel.c', 'plan.c', 'plugin.c', 'registry.c', 'target.c',
  'team.c', 'tuning.c', 'tuning_line.c',
)

foreach family : ['choose', 'naive', 'simd', 'direct', 'lanes', 'dot', 'winograd', 'strassen', 'fft', 'auto']
  subdir(family)
endforeach

# A back end's folder adds {'name': {'sources': [...], 'dependencies': [...]}}, and may give 'c_args' and 'link_args'.
modules = {}
# For a back end whose libraries must be found ahead of the system's.
command_link_args = []
foreach back_end : ['im2col', 'onednn', 'cuda', 'cudnn', 'portable', 'opencl', 'gles']
  subdir(back_end)
endforeach
