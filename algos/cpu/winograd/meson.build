library_sources += files(
  'axes.c', 'block.c', 'edges.c', 'error.c', 'estimate.c', 'guard.c', 'input.c', 'lookahead.c', 'narrow.c', 'output.c',
  'run.c', 'tiling.c', 'weights.c', 'winograd.c',
)
kernel_sources += files('narrow_tiles.c', 'passes.c')
x86_sources += files('passes_integer.c')
