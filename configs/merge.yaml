# Join many Zarr image stacks, each of shape (n, 64, 64, 3) with its own n, into one array.
input:
  files: stacks/*.zarr          # each store holds one array, so no dataset is named
  combine: concat
  axis: 0
output:
  path: out/images.zarr
  dataset: /                    # the store is the array: zarr.open("out/images.zarr")
  chunks: [10000, -1, -1, -1]   # -1 is the whole axis; a chunk is 123 MB of uint8
resources:
  memory: 512MiB                # for each rank: a chunk, its compressed copy and little else
