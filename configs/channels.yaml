# The job of preprocess.yaml as lines of NumPy, which can be changed into anything that
# docs/functions.md lists. It takes the same two passes over the files.
#
# jobs/local.sh without arguments makes sample files that it runs on.
inputs:
  data:
    files: samples/rec_*.h5   # in natural order: rec_2 comes before rec_10
    dataset: x                # channels by samples; its axes have no names, so it is an ndarray
    combine: concat
    axis: 1
compute: |
  data -= data[2]                             # channel 2 is the reference
  data -= data.mean(axis=1, keepdims=True)
  std = data.std(axis=1)
  r = da.corrcoef(data)                       # NaN for the reference, which is now constant
output:
  path: out/channels.zarr     # or channels.h5, or channels.nc
  arrays: [data, std, r]      # the names to store; without this key, those of the last line
resources:
  memory: 1GiB                # for each rank
