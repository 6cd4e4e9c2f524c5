library_sources += files('estimate.c', 'input.c', 'lookahead.c', 'output.c', 'run.c', 'tiling.c', 'weights.c', 'winograd.c')
kernel_sources += files('passes.c')
x86_sources += files('passes_integer.c')
