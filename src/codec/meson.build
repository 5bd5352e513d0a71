sources += files('blocks.c', 'checksums.c', 'decoder.c', 'streams.c', 'values.c')
