# The main job: join a recording's files, subtract a reference channel, center every channel, and
# save the result with the channels' deviations and correlations.
#
# jobs/local.sh without arguments makes sample files and runs this job on them.
input:
  files: samples/rec_*.h5   # in natural order: rec_2 comes before rec_10
  dataset: x                # channels by samples
  combine: concat
  axis: 1
steps:
  - subtract_reference: {index: 2, axis: 0}   # x - x[2]
  - center: {axis: 1}                         # x - x.mean(axis=1, keepdims=True)
statistics:
  std: {axis: 1}
  corrcoef: {axis: 1}       # the reference channel is now constant, so its correlations are NaN
output:
  path: out/result.zarr     # or result.h5, or result.nc
  dataset: analysed/centered   # and beside it centered_std and centered_corrcoef
  compressor: {name: blosc, cname: zstd, level: 3, shuffle: bit}
resources:
  memory: 1GiB              # for each rank
