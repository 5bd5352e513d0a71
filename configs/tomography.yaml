# Projections in TIFF files to binned sinograms, as an OME-Zarr image for a viewer.
#
#   mpirun -n 8 slabmill run configs/tomography.yaml
inputs:
  data: {files: proj_*.tif, combine: stack}
  flat: {files: scan.h5, dataset: exchange/data_white}
  dark: {files: scan.h5, dataset: exchange/data_dark}
compute: |
  dark = dark.mean(axis=0)
  absorption = -np.log(np.maximum((data - dark) / (np.median(flat, axis=0) - dark), 1e-6))
  binned = xr.DataArray(absorption, dims=["angle", "y", "x"]).coarsen(y=2, x=2).mean()
  sinograms = binned.transpose("y", "angle", "x")
output:
  path: sinograms.ome.zarr
  dataset: /
  dtype: float32
  multiscale: {levels: 4, axes: [y, x], scale: {y: 1.3, x: 1.3}, unit: micrometer}
