# The interpreter, and what its builders share.
sources += files(
  'arithmetic.c', 'arrays.c', 'convert.c', 'coordinate.c', 'function.c', 'input.c', 'object.c',
  'operators.c', 'script.c', 'variable.c', 'variable_align.c', 'variable_concat.c',
  'variable_pad.c')

# From variables or steps to the arrays that are stored.
sources += files(
  'member.c', 'member_coordinates.c', 'multiscale.c', 'packing.c', 'result.c', 'result_attrs.c',
  'steps.c')

# NumPy's functions.
sources += files(
  'assignment.c', 'covariance.c', 'creation.c', 'elementwise.c', 'index.c', 'indexing.c',
  'joining.c', 'masking.c', 'matrices.c', 'properties.c', 'reductions.c', 'shape.c', 'weighted.c')

# Groups and order.
sources += files('coarsen.c', 'groupby.c', 'grouping.c', 'histogram.c', 'quantiles.c', 'resample.c')

# Windows and filters.
sources += files(
  'differences.c', 'filter_design.c', 'filtering.c', 'filters.c', 'gradient.c', 'rolling.c',
  'smoothing.c', 'spectra.c')

# Labels and dates, and what is computed along a coordinate.
sources += files(
  'fitting.c', 'interpolation.c', 'labelling.c', 'labels.c', 'selection.c', 'times.c',
  'weighting.c')
