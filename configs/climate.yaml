# Thirty years of daily fields, in any calendar: the anomalies of tropical land, their mean and
# trend, their correlation with an index, and the wind that is passed on one day in twenty.
#
#   mpirun -n 8 slabmill run configs/climate.yaml
inputs:
  tas: &daily {files: day_*.nc, dataset: tas, combine: concat, axis: time}
  u: {<<: *daily, dataset: uas}
  v: {<<: *daily, dataset: vas}
  land: {files: sftlf.nc}     # in percent
  nino: {files: nino34.nc}    # on the first of each month from 1991 to 2020
compute: |
  t = tas.where(land > 50).sel(time=slice("1991", "2020"), lat=slice(-30, 30))
  t = (t - 273.15).assign_attrs(units="degC")
  climatology = t.groupby("time.month").mean()
  anomaly = t.groupby("time.month") - climatology
  annual = anomaly.groupby("time.year").mean()
  area_mean = annual.weighted(np.cos(np.deg2rad(t.lat))).mean(["lat", "lon"])
  trend = annual.polyfit("year", 1).polyfit_coefficients.sel(degree=1) * 10   # for a decade
  r = xr.corr(anomaly.resample(time="MS").mean(), nino, "time")
  wind95 = np.hypot(u, v).sel(lat=slice(-30, 30)).quantile(0.95, "time")
output: {path: tropics.zarr, arrays: [climatology, anomaly, area_mean, trend, r, wind95]}
