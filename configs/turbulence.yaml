# Snapshots of a channel flow: the mean profile, the Reynolds stress, a plane near the wall, the
# distribution of the velocity and its spectrum along the stream.
#
#   mpirun -n 8 slabmill run configs/turbulence.yaml
inputs:
  u: &field {files: snap_*.h5, dataset: u, dims: [x, y, z], combine: stack, axis: time}
  v: {<<: *field, dataset: v}
  heights: {files: snap_0.h5, dataset: y}
  times: {files: snap_*.h5, attribute: time, combine: stack}
compute: |
  u = u.assign_coords(y=heights, time=times)   # in place of the files' names
  v = v.assign_coords(y=heights, time=times)
  profile = u.mean(["time", "x", "z"])
  stress = xr.cov(u, v, ["time", "x", "z"], ddof=0)
  plane = u[:, ::2, 8, ::2]
  counts, edges = np.histogram(u, bins=100, range=(-10, 30))
  k, power = signal.welch(u.values, nperseg=64, axis=1)
  spectrum = power.mean(axis=(0, 3))
output: {path: channel.h5, arrays: [profile, stress, plane, counts, edges, k, spectrum]}
