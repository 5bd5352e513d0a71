sources += files(
  'blocks.c', 'checksums.c', 'decoder.c', 'encoder.c', 'streams.c', 'values.c')
