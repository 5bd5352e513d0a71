# Convert many .npy files, each to a compressed Zarr store of its own.
# With many files, each rank converts whole ones; with few, the ranks share each.
input:
  files: arrays/*/*.npy
output:
  path: out/{parent}/{stem}.zarr   # arrays/day1/a.npy becomes out/day1/a.zarr
  dataset: /
  compressor: {name: blosc, cname: zstd, level: 3, shuffle: bit}
