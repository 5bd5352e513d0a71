# Join a series of netCDF files along time, and save each cell's anomalies from its own time mean
# and its standard deviation. The result opens in xarray with its coordinates and attributes.
#
#   mpirun -n 8 slabmill run configs/anomalies.yaml
input:
  files: climate/*.nc       # in natural order; a warning tells if time then runs backwards
  dataset: tas              # unpacked file by file, with NaN where a value is missing
  combine: concat
  axis: time                # times are converted to the first file's units
steps:
  - center: {axis: time, skipna: true}   # tas - tas.mean("time")
statistics:
  std: {axis: time, skipna: true}        # tas.std("time"), stored as tas_std
output:
  path: out/anomalies.nc    # or anomalies.zarr, or anomalies.h5
