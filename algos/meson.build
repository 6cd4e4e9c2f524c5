library_sources += files('claims.c', 'device.c', 'options.c', 'plan.c', 'plugin.c', 'registry.c')

# A back end's folder adds {'name': {'sources': [...], 'dependencies': [...]}}, and may give 'c_args' and 'link_args'.
modules = {}
# For a back end whose libraries must be found ahead of the system's.
command_link_args = []
foreach folder : ['api', 'machine', 'choose', 'naive', 'cpu', 'cuda', 'portable', 'peers/onednn', 'peers/cudnn']
  subdir(folder)
endforeach
