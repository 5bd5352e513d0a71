sources += files('names.c', 'zarr/ancestors.c')
sources += files(
  'backend.c', 'dtype.c', 'handles.c', 'reader.c', 'source.c', 'spans.c', 'unpack.c', 'walk.c',
  'generated/generate.c', 'hdf5/array.c', 'hdf5/attrs.c', 'hdf5/define.c', 'hdf5/filters.c',
  'hdf5/guard.c', 'hdf5/library.c', 'hdf5/numbers.c', 'hdf5/outside.c', 'hdf5/pipeline.c',
  'hdf5/probe.c', 'hdf5/put_attrs.c', 'hdf5/put_scales.c',
  'hdf5/read.c', 'hdf5/remote.c', 'hdf5/scales.c', 'hdf5/sink.c', 'hdf5/source.c', 'hdf5/types.c', 'npy/header.c',
  'npy/source.c', 'zarr/codecs.c', 'zarr/consolidate.c', 'zarr/define.c', 'zarr/fetch.c',
  'zarr/fill.c', 'zarr/json.c', 'zarr/labels.c', 'zarr/locate.c', 'zarr/metadata.c', 'zarr/node.c',
  'zarr/publish.c', 'zarr/shard.c', 'zarr/sink.c', 'zarr/source.c', 'zarr/text.c')
sources += files(
  'place.c', 'stamps.c', 'hdf5/links.c', 'hdf5/virtual.c', 'zarr/bucket.c', 'zarr/census.c', 'zarr/nczarr.c',
  'zarr/times.c')
sources += files('classic/header.c', 'classic/source.c')
sources += files('funnel.c', 'raw.c', 'sharing.c')
sources += files('hdf5/implied.c')
sources += files('hdf5/grow.c', 'zarr/grow.c', 'zarr/image.c', 'zarr/put_text.c')
if reads_tiff
  sources += files('tiff/directory.c', 'tiff/fetch.c', 'tiff/layout.c', 'tiff/ome.c', 'tiff/page.c',
                   'tiff/source.c', 'tiff/stack.c')
else
  sources += files('tiff/absent.c')
endif
