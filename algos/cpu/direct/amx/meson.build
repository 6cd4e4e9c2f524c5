library_sources += files('amx.c', 'scheme.c')
amx_flags = bf16_flags + ['-mamx-tile', '-mamx-int8', '-mamx-bf16']
extension_builds += {'amx': {'sources': files('tiles.c'), 'flags': amx_flags}}
