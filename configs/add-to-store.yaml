# Analyse an array of a Zarr store, and add the result and its statistics to the same store.
# The store keeps its Zarr version and all else that it holds; consolidated metadata is updated.
input:
  files: experiment.zarr
  dataset: sample_data/sample1
steps:
  - standardize: {axis: 1}      # every row gets mean 0 and standard deviation 1
statistics:
  corrcoef: {axis: 1}           # stored as analysed_data/analysed1_corrcoef
  peak: {op: max, axis: 1}      # and analysed_data/analysed1_peak
output:
  path: experiment.zarr
  dataset: analysed_data/analysed1
