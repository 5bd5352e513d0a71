# Write 80 GB of random numbers to one HDF5 file from all ranks, as a test of a file system.
# The values are the same for any number of ranks. For a smaller file:
#
#   slabmill run bigwrite.yaml 'input.generate.shape=[1000, 10000]'
input:
  generate: {distribution: normal, shape: [100000, 100000], dtype: float64, seed: 1}
output:
  path: out/big.h5
  dataset: x
  compressor: none              # or gzip; or zstd or blosc, which h5py reads with hdf5plugin
resources:
  memory: 256MiB                # for each rank, whatever the shape
