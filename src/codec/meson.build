sources += files(
  'blocks.c', 'checksums.c', 'decoder.c', 'echo.c', 'encoder.c', 'frame.c', 'noise.c', 'packer.c',
  'streams.c', 'values.c')
