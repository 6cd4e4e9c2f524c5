library_sources += files(
  'axes.c', 'block.c', 'error.c', 'estimate.c', 'guard.c', 'input.c', 'lookahead.c', 'output.c', 'run.c',
  'tiling.c', 'weights.c', 'winograd.c',
)
kernel_sources += files('passes.c')
x86_sources += files('passes_integer.c')
