# One strided plane of three variables from each of a simulation's snapshots, as one array.
# Only the rows or chunks that the plane touches are read, however large the snapshots are.
input:
  files: snapshots/snap_*.h5
  dataset: [Base/u, Base/v, Base/w]
  dims: [x, y, z]               # names for the stored axes
  select: {x: "::4", y: 17}     # u[::4, 17, :] in every file
  transpose: true               # (x, z) becomes (z, x)
  stack_datasets: variable      # without this line, u, v and w stay three arrays
  combine: stack
  axis: time                    # a new first axis: (time, variable, z, x)
output:
  path: out/planes.h5
  dataset: velocity
