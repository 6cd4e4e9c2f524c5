library_sources += files('base.c', 'deduce.c', 'dtype.c', 'fields.c', 'problem.c', 'reorder.c', 'shape.c', 'tensor.c')
