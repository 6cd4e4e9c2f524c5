library_sources += files('epilogue.c')
kernel_sources += files('finish.c')
bf16_sources += files('finish.c')
