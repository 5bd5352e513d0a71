# Groups and order.
sources += files('coarsen.c', 'groupby.c', 'grouping.c', 'histogram.c', 'quantiles.c', 'resample.c')

sources += files(
  'coordinate.c', 'input.c', 'member.c', 'member_coordinates.c', 'result.c', 'result_attrs.c',
  'multiscale.c', 'packing.c', 'steps.c', 'variable.c', 'variable_align.c', 'variable_concat.c', 'variable_pad.c')

# Windows and filters.
sources += files(
  'differences.c', 'filter_design.c', 'filtering.c', 'filters.c', 'gradient.c', 'rolling.c',
  'smoothing.c', 'spectra.c')

# The lines of `compute`, and the families of functions.
sources += files(
  'arithmetic.c', 'arrays.c', 'convert.c', 'function.c', 'object.c', 'operators.c', 'script.c',
  'assignment.c', 'covariance.c', 'creation.c', 'elementwise.c', 'index.c', 'indexing.c',
  'joining.c', 'masking.c', 'matrices.c', 'properties.c', 'reductions.c', 'shape.c', 'weighted.c')

# Labels and dates, and what is computed along a coordinate.
sources += files(
  'fitting.c', 'interpolation.c', 'labelling.c', 'labels.c', 'selection.c', 'times.c',
  'weighting.c')
