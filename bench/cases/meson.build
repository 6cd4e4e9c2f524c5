bench_sources += files(
  'autotvm.c', 'autotvm_workload.c', 'benchdnn.c', 'benchdnn_line.c', 'benchdnn_options.c', 'cases.c', 'descriptor.c',
  'file.c', 'import.c', 'input.c', 'miopen.c', 'onednn_attributes.c', 'onednn_verbose.c', 'shell.c', 'suites.c',
  'table.c',
)
