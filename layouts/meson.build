library_sources += files(
  'axis.c', 'deduce.c', 'dtype.c', 'fields.c', 'problem.c', 'reorder.c', 'shape.c', 'tensor.c', 'support/base.c',
)
