bench_sources += files(
  'autotvm.c', 'autotvm_workload.c', 'benchdnn.c', 'cases.c', 'descriptor.c', 'file.c', 'import.c', 'input.c',
  'miopen.c', 'onednn_verbose.c', 'suites.c', 'table.c',
)
