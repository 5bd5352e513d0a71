sources += files(
  'blocks.c', 'checksums.c', 'decoder.c', 'encoder.c', 'frame.c', 'streams.c', 'values.c')
