# A Dask script's lines as they stand: reference and center a recording of channels by samples, take
# its statistics, and whiten it. The results join the store that the recording is in.
inputs:
  data: {files: example.zarr, dataset: sample_data/sample1}
compute: |
  data -= data[2]                             # channel 2 is the reference, and becomes 0
  data -= data.mean(axis=1, keepdims=True)
  std = data.std(axis=1)
  r = da.corrcoef(data)                       # NaN in the reference's row and column
  live = np.delete(data, 2, axis=0)
  w, v = np.linalg.eigh(np.cov(live))         # between two passes, on one rank
  white = v / np.sqrt(w) @ v.T @ live         # tile by tile; `live` is never stored
output:
  path: example.zarr
  dataset: "analysed/{array}"
  arrays: [data, std, r, white]
