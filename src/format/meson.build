sources += files(
  'backend.c', 'dtype.c', 'source.c',
  'hdf5/array.c', 'hdf5/attrs.c', 'hdf5/library.c', 'hdf5/outside.c', 'hdf5/pipeline.c',
  'hdf5/read.c', 'hdf5/scales.c', 'hdf5/source.c', 'hdf5/types.c',
  'npy/header.c', 'npy/source.c',
  'zarr/codecs.c', 'zarr/fetch.c', 'zarr/fill.c', 'zarr/json.c', 'zarr/labels.c', 'zarr/locate.c',
  'zarr/metadata.c', 'zarr/shard.c', 'zarr/source.c', 'zarr/text.c')
