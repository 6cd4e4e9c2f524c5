library_sources += files('amx.c', 'loud.c', 'scheme.c', 'split.c')
amx_flags = bf16_flags + ['-mamx-tile', '-mamx-int8', '-mamx-bf16']
extension_builds += {'amx': {'sources': files('split_places.c', 'tiles.c', 'tray.c') + amx_sources, 'flags': amx_flags}}
