# Compiled into both the opencl and the gles module, against that module's side of gpu.h.
portable_sources = files('device_ops.c', 'devices.c', 'direct.c', 'pipeline.c', 'probes.c', 'program.c', 'ranking.c', 'texels.c')
# A module embeds these on either side of its dialect, in the order that gpu.h promises.
portable_sizes = files('sizes.h')
portable_kernels = files('common.kernel', 'convert.kernel', 'direct.kernel', 'probe.kernel')
# The two modules define the same names, and each must bind to its own.
portable_link_args = ['-Wl,-Bsymbolic']

subdir('opencl')
subdir('gles')
